package typed

import (
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// indexAttribute marks an index table as ours, and gives its format.
const indexAttribute, indexFormat = "widerow.index", "1"

// staleState is one of the many states, a missing one included, that are not
// [readyState]. A rebuild sets a state of its own and replaces it only if it
// still stands, so a mark made meanwhile is not lost.
const staleState = "stale"

var stateRow = []byte(layout.StateRow)

// readyState names the lifetime, since entries written for another have expired
// at the wrong time.
func readyState(v *view) string { return fmt.Sprintf("ready %d", int64(v.lifetime.Seconds())) }

// MarkStale keeps queries from using a table's indexes until they are rebuilt.
// It does nothing for a table that has none.
func MarkStale(ctx context.Context, st store.Store, table string) error {
	t, err := Open(ctx, st, table)
	if errors.Is(err, layout.ErrNoSchema) {
		return nil
	}
	if err != nil {
		return err
	}
	if err := setState(ctx, st, t.name, t.layout.Indexes, staleState); !errors.Is(err, store.ErrNoTable) {
		return err
	}
	return nil
}

func setState(ctx context.Context, st store.Store, table string, indexes []*layout.Index, state string) error {
	if len(indexes) == 0 {
		return nil
	}
	put := store.Put(stateRow)
	for _, x := range indexes {
		put = put.Set(layout.IndexFamily, x.ID, []byte(state))
	}
	_, err := st.Mutate(ctx, layout.IndexTable(table), put)
	return err
}

// IndexReady says for each index, by name, whether queries may use it.
func (t *Table) IndexReady(ctx context.Context) (map[string]bool, error) {
	v, err := t.view(ctx)
	if err != nil {
		return nil, err
	}
	return t.ready(ctx, v)
}

func (t *Table) ready(ctx context.Context, v *view) (map[string]bool, error) {
	ready := map[string]bool{}
	if len(v.Indexes) == 0 {
		return ready, nil
	}
	row, err := t.st.Get(ctx, layout.IndexTable(t.name), store.Get{Row: stateRow})
	if err != nil && !errors.Is(err, store.ErrNoTable) && !errors.Is(err, store.ErrTableDisabled) {
		return nil, err
	}
	for _, x := range v.Indexes {
		ready[x.Name] = string(row.Value(layout.IndexFamily, x.ID)) == readyState(v) && x.CheckExpiry(v.descriptor) == nil
	}
	return ready, nil
}

// findIndexTable returns the descriptor of a table's index table, if it has one.
func findIndexTable(ctx context.Context, st store.Store, table string) (d store.Table, found bool, err error) {
	d, err = st.Table(ctx, layout.IndexTable(table))
	switch {
	case errors.Is(err, store.ErrNoTable):
		return d, false, nil
	case err == nil && d.Attributes[indexAttribute] != indexFormat:
		err = fmt.Errorf("%w: table %q is in the way of the indexes of %q, or a newer widerow made it; rename or drop it", ErrRefused, d.Name, table)
	}
	return d, err == nil, err
}

// ensureIndexTable creates the index table, or brings its lifetime up to date.
func ensureIndexTable(ctx context.Context, st store.Store, v *view) error {
	d, found, err := findIndexTable(ctx, st, v.Name)
	if err != nil {
		return err
	}
	family, _ := d.Family(layout.IndexFamily)
	if found && family.TTL() == v.lifetime {
		return nil
	}
	family.Name = layout.IndexFamily
	d.Name = layout.IndexTable(v.Name)
	d = d.With(indexAttribute, indexFormat).WithFamily(family.WithTTL(v.lifetime))
	if found {
		return st.AlterTable(ctx, d)
	}
	if err := st.CreateTable(ctx, d); !errors.Is(err, store.ErrTableExists) {
		return err
	}
	return nil
}
