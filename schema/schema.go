package schema

import (
	"context"
	"errors"

	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// Errors about rows. A value or a condition that breaks a rule is [store.ErrInvalid].
var (
	// ErrNotFound reports that no row has the key.
	ErrNotFound = errors.New("no such row")
	// ErrExists reports an insert whose key is taken.
	ErrExists = typed.ErrExists
	// ErrDuplicate reports a write whose value of a unique index is taken.
	ErrDuplicate = typed.ErrDuplicate
	// ErrUnfinished reports a write that is stored, but whose mirror could not be
	// written. Do not repeat it: the row's next get or write finishes it.
	ErrUnfinished = typed.ErrUnfinished
)

// Errors about schemas.
var (
	// ErrNoSchema reports a table that no schema has been applied to.
	ErrNoSchema = layout.ErrNoSchema
	// ErrRefused reports a schema that would lose or misread stored data.
	ErrRefused = typed.ErrRefused
	// ErrMismatch reports a stored key or cell that the schema cannot decode.
	ErrMismatch = layout.ErrMismatch
	// ErrStale reports an index that is needed but awaits [Table.Rebuild].
	ErrStale = typed.ErrStale
)

// Apply creates or alters the tables of a schema file, and builds their new and
// stale indexes. If all is as the file says it changes nothing, so a program can
// call it at every start.
func Apply(ctx context.Context, db store.Store, file []byte) error {
	parsed, err := layout.Parse(file)
	if err != nil {
		return err
	}
	return typed.Apply(ctx, db, parsed)
}

// MarkStale keeps queries, in every process, from using a table's indexes until
// they are rebuilt. Call it after writing the table's cells directly. It does
// nothing for a table without indexes.
func MarkStale(ctx context.Context, db store.Store, table string) error {
	return typed.MarkStale(ctx, db, table)
}
