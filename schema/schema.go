package schema

import (
	"context"
	"errors"

	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/internal/typed/write"
	"github.com/widerow/widerow/store"
)

// Errors about rows. A value or a condition that breaks a rule is [store.ErrInvalid].
var (
	// ErrNotFound reports that no row has the key.
	ErrNotFound = errors.New("no such row")
	// ErrExists reports an insert whose key is taken.
	ErrExists = write.ErrExists
	// ErrDuplicate reports a write whose value of a unique index is taken.
	ErrDuplicate = store.ErrDuplicate
	// ErrUnfinished reports a write that is stored on Apache HBase, but whose mirror
	// could not be written. Do not repeat it: the row's next get or write finishes it.
	ErrUnfinished = upkeep.ErrUnfinished
)

// Errors about schemas.
var (
	// ErrNoSchema reports a table that no schema has been applied to.
	ErrNoSchema = layout.ErrNoSchema
	// ErrRefused reports a schema that would lose or misread stored data.
	ErrRefused = alter.ErrRefused
	// ErrMismatch reports a stored key or cell that the schema cannot decode.
	ErrMismatch = layout.ErrMismatch
	// ErrStale reports an index that is needed but awaits [Table.Rebuild].
	ErrStale = audit.ErrStale
)

// Apply creates or alters the tables of a schema file, and builds their new and
// stale indexes. If all is as the file says it changes nothing, so a program can
// call it at every start.
func Apply(ctx context.Context, db store.Store, file []byte) error {
	parsed, err := layout.Parse(file)
	if err != nil {
		return err
	}
	return alter.Apply(ctx, db, parsed)
}

// MarkStale keeps queries, in every process, from using a table's indexes until
// they are rebuilt. Call it before a program that dials Apache HBase itself writes
// cells with old timestamps. It does nothing for a table without indexes.
func MarkStale(ctx context.Context, db store.Store, table string) error {
	return audit.MarkStale(ctx, upkeep.Wrap(db), table)
}
