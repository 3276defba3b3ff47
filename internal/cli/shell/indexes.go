package shell

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// markTimeout bounds the marking of indexes after a statement that was interrupted.
const markTimeout = time.Minute

func hasMirror(schema *layout.Table) bool {
	return schema.Mirrored() || slices.ContainsFunc(schema.Families, func(f *layout.Family) bool { return f.MirrorOf != "" })
}

// apply makes mutations of one kind. On a table with indexes or a mirror it
// keeps those up to date if the typed layer can express the change, and marks
// the indexes stale if not.
func (s *Session) apply(ctx context.Context, table string, ms ...store.Mutation) ([]cell.Row, error) {
	schema, err := s.schemaOf(ctx, table)
	if err != nil {
		return nil, err
	}
	if schema != nil && (len(schema.Indexes) > 0 || hasMirror(schema)) {
		if err := s.checkWritable(ctx, table, ms[0]); err != nil {
			return nil, err
		}
		if kept, err := s.applyTyped(ctx, table, ms); kept || err != nil {
			return nil, err
		}
	}
	if err := s.bypassSchema(ctx, table); err != nil {
		return nil, err
	}
	if len(ms) > 1 {
		return s.store.Batch(ctx, table, ms)
	}
	row, err := s.store.Mutate(ctx, table, ms[0])
	return []cell.Row{row}, err
}

// checkWritable keeps a slip of the hand from costing the indexes.
func (s *Session) checkWritable(ctx context.Context, table string, m store.Mutation) error {
	probe := store.Get{Row: m.Row, Select: store.Select{Filter: keysOnly}}
	if family := m.Cells[0].Family; family != "" {
		probe.Families = []string{family}
	}
	_, err := s.store.Get(ctx, table, probe)
	return err
}

// applyTyped reports false if the mutations still have to be made. Only deletes
// come several at a time, and repeating one of those does no harm.
func (s *Session) applyTyped(ctx context.Context, name string, ms []store.Mutation) (kept bool, _ error) {
	table, err := typed.Open(ctx, s.store, name)
	if err != nil {
		return false, err
	}
	edits := make([]typed.Edit, len(ms))
	for i, m := range ms {
		if edits[i], kept = editFor(table, m); !kept {
			return false, nil
		}
	}
	switch err := table.Edit(ctx, typed.EditOptions{}, edits...); {
	case errors.Is(err, layout.ErrMismatch), errors.Is(err, store.ErrInvalid) && !errors.Is(err, typed.ErrDuplicate):
		return false, nil
	case err != nil:
		return false, err
	}
	if !s.keptFor[name] {
		s.keptFor[name] = true
		s.out.Notef("NOTE: put and deleteall keep the indexes and mirrors of %q up to date", name)
	}
	return true, nil
}

// editFor translates a put or a delete of all versions that the server would stamp.
func editFor(table *typed.Table, m store.Mutation) (typed.Edit, bool) {
	c := m.Cells[0]
	isPut, isDelete := m.Action == store.ActionPut, c.Kind == cell.DeleteColumn || c.Kind == cell.DeleteFamily
	if !isPut && !isDelete || m.TTL != 0 || c.Timestamp != cell.Latest || c.Family == layout.Reserved {
		return typed.Edit{}, false
	}
	recipe := table.Layout().Recipe
	key := make([]any, len(recipe.Fields))
	if recipe.Decode(key, m.Row) != nil {
		return typed.Edit{}, false
	}
	if c.Family == "" && isDelete {
		edit, err := table.Delete(key)
		return edit, err == nil
	}
	return typed.Edit{Key: m.Row, Change: func(cell.Row, int64) ([]cell.Cell, error) { return m.Cells, nil }}, true
}

// bypassSchema comes before a change that a table's indexes and mirror will not
// follow. It marks the indexes stale now, in case the process dies, and
// [Session.endStatement] does so again, in case they were rebuilt meanwhile.
func (s *Session) bypassSchema(ctx context.Context, table string) error {
	schema, err := s.schemaOf(ctx, table)
	if err != nil || schema == nil || s.bypassed[table] {
		return err
	}
	if hasMirror(schema) {
		s.warnf("%q has a mirror in another table, which does not follow this change", table)
	}
	if len(schema.Indexes) == 0 {
		return nil
	}
	if err := typed.MarkStale(ctx, s.store, table); err != nil {
		return err
	}
	s.bypassed[table] = true
	s.warnf("the indexes of %q are marked stale, and queries will not use them until: widerow index rebuild %[1]s", table)
	return nil
}

// endStatement also forgets what is known only for the length of a statement.
func (s *Session) endStatement(ctx context.Context) (err error) {
	for table := range s.bypassed {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTimeout)
		if marking := typed.MarkStale(ctx, s.store, table); !errors.Is(marking, store.ErrNoTable) {
			err = errors.Join(err, marking)
		}
		cancel()
	}
	clear(s.bypassed)
	clear(s.schemas)
	clear(s.warned)
	return err
}

// dropTable also drops the table that holds its indexes.
func (s *Session) dropTable(ctx context.Context, name string) error {
	enabled, err := s.store.TableEnabled(ctx, name)
	if err != nil {
		return err
	}
	// A schema that cannot be read must not keep a table from being dropped.
	schema, _ := s.schemaOf(ctx, name)
	if enabled || schema == nil || len(schema.Indexes) == 0 {
		return s.store.DropTable(ctx, name)
	}
	// The indexes go first: without their table they count as stale.
	indexes := layout.IndexTable(schema.Name)
	if err = s.disableTable(ctx, indexes); err == nil {
		err = s.store.DropTable(ctx, indexes)
	}
	if err == nil {
		s.out.Notef("NOTE: %q, which held the indexes of %q, is dropped too", indexes, name)
	} else if !errors.Is(err, store.ErrNoTable) {
		return err
	}
	return s.store.DropTable(ctx, name)
}

// restoreSnapshot marks the indexes of the schema before and of the one after,
// which may differ.
func (s *Session) restoreSnapshot(ctx context.Context, name string) error {
	snapshots, err := s.store.Snapshots(ctx)
	i := slices.IndexFunc(snapshots, func(snapshot store.Snapshot) bool { return snapshot.Name == name })
	if err != nil || i < 0 {
		return s.store.RestoreSnapshot(ctx, name)
	}
	table := snapshots[i].Table
	if enabled, err := s.store.TableEnabled(ctx, table); err == nil && !enabled {
		if err := s.bypassSchema(ctx, table); err != nil {
			return err
		}
	}
	if err := s.store.RestoreSnapshot(ctx, name); err != nil {
		return err
	}
	return s.replaced(ctx, table)
}

// replaced follows a command that gave a table other rows and perhaps another schema.
func (s *Session) replaced(ctx context.Context, table string) error {
	clear(s.schemas)
	return s.bypassSchema(ctx, table)
}
