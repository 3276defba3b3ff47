package upkeep

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// A table and its index table change in separate steps here. Each change first takes
// away the states that it will make untrue, so a kill leaves a stale index, never a wrong one.

// Tables leaves out index tables, which come and go with their own.
func (k *keeper) Tables(ctx context.Context) ([]store.Table, error) {
	tables, err := k.Store.Tables(ctx)
	listed := map[string]bool{}
	for _, d := range tables {
		listed[layout.IndexTable(d.Name)] = true
	}
	return slices.DeleteFunc(tables, func(d store.Table) bool { return derive.IsIndexTable(d) && listed[d.Name] }), err
}

// compile returns nil for a descriptor that has no schema that this release can read.
func (k *keeper) compile(ctx context.Context, d store.Table) (*derive.Rules, error) {
	d.Name = store.CanonicalName(d.Name)
	var failure error
	r, err := derive.Compile(d, func(name string) (other store.Table, err error) {
		if other, err = k.Table(ctx, name); !errors.Is(err, store.ErrNoTable) {
			failure = cmp.Or(failure, err)
		}
		return other, err
	})
	if err != nil {
		return nil, failure
	}
	return r, nil
}

// stored is [keeper.compile] for a table as it is now, which may be missing.
func (k *keeper) stored(ctx context.Context, name string) (*derive.Rules, error) {
	d, err := k.Table(ctx, name)
	if errors.Is(err, store.ErrNoTable) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return k.compile(ctx, d)
}

// ensureIndexTable creates the index table in that format, or brings its families up to date.
func (k *keeper) ensureIndexTable(ctx context.Context, r *derive.Rules, format string) (store.Table, error) {
	old, err := k.Table(ctx, layout.IndexTable(r.Name))
	if errors.Is(err, store.ErrNoTable) {
		d := r.DescribeIndexTable(store.Table{}).With(derive.FormatAttribute, format)
		if err := k.Store.CreateTable(ctx, d); !errors.Is(err, store.ErrTableExists) {
			return d, err
		}
		old, err = k.Table(ctx, d.Name)
	}
	if err = cmp.Or(err, r.CheckIndexTable(old)); err != nil || r.SuitsIndexTable(old) {
		return old, err
	}
	d := r.DescribeIndexTable(old)
	return d, k.Store.AlterTable(ctx, d)
}

func (k *keeper) dropIndexTable(ctx context.Context, table string) error {
	name := layout.IndexTable(store.CanonicalName(table))
	d, err := k.Table(ctx, name)
	if err == nil && derive.IsIndexTable(d) {
		if err = k.DisableTable(ctx, name); err == nil || errors.Is(err, store.ErrTableDisabled) {
			err = k.Store.DropTable(ctx, name)
		}
	}
	if errors.Is(err, store.ErrNoTable) {
		return nil
	}
	return err
}

// unbuild takes away the states of some parts of a table.
func (k *keeper) unbuild(ctx context.Context, table string, ids ...[]byte) error {
	states, err := audit.States(ctx, k.Store, table)
	put := store.Put([]byte(derive.StateRow))
	for _, c := range states.Cells {
		// An empty value, unlike a marker, cannot hide a state set in the same millisecond.
		if c.Family == derive.StateFamily && slices.ContainsFunc(ids, func(id []byte) bool { return slices.Equal(id, c.Qualifier) }) {
			put = put.Set(c.Family, c.Qualifier, nil)
		}
	}
	if err == nil && len(put.Cells) > 0 {
		_, err = k.Store.Mutate(ctx, layout.IndexTable(table), put)
	}
	return err
}

// unbuildSources takes away the states of mirrors that lead into a table.
func (k *keeper) unbuildSources(ctx context.Context, mirrors []*derive.Mirror) (err error) {
	for i := 0; i < len(mirrors) && err == nil; i++ {
		err = k.unbuild(ctx, mirrors[i].Source(), mirrors[i].ID)
	}
	return err
}

func (k *keeper) CreateTable(ctx context.Context, d store.Table, splits ...[]byte) error {
	defer k.forget()
	r, err := k.compile(ctx, d)
	if err != nil {
		return err
	}
	if _, err := k.Table(ctx, d.Name); r == nil || !errors.Is(err, store.ErrNoTable) {
		return k.Store.CreateTable(ctx, d, splits...)
	}
	if err := k.unbuildSources(ctx, r.Sources); err != nil {
		return err
	}
	if !r.Derives() {
		return k.Store.CreateTable(ctx, d, splits...)
	}
	// An index table with states is left from a table that was dropped directly. One
	// without may be that of another process, which is creating the same table.
	states, err := audit.States(ctx, k.Store, r.Name)
	if _, missing := k.Table(ctx, d.Name); err == nil && !states.Empty() && missing != nil {
		err = k.dropIndexTable(ctx, r.Name)
	}
	if err == nil {
		_, err = k.ensureIndexTable(ctx, r, derive.Format)
	}
	if err == nil {
		err = k.Store.CreateTable(ctx, d, splits...)
	}
	if err != nil {
		return err
	}
	return audit.SetState(ctx, k.Store, r.Name, r.Parts(), "")
}

func (k *keeper) AlterTable(ctx context.Context, d store.Table) error {
	defer k.forget()
	old, err := k.stored(ctx, d.Name)
	if err != nil {
		return err
	}
	next, err := k.compile(ctx, d)
	if err != nil {
		return err
	}
	if old != nil {
		if err := k.table(d.Name).upgraded(ctx, old); err != nil {
			return err
		}
	}
	if old != nil || next != nil {
		if err := k.unbuild(ctx, store.CanonicalName(d.Name), derive.Outdated(old, next, false)...); err != nil {
			return err
		}
		if err := k.unbuildSources(ctx, derive.OutdatedSources(old, next, false)); err != nil {
			return err
		}
	}
	if next != nil && next.Derives() {
		if _, err := k.Table(ctx, d.Name); err != nil {
			return err
		}
		if _, err := k.ensureIndexTable(ctx, next, derive.Format); err != nil {
			return err
		}
	}
	if err := k.Store.AlterTable(ctx, d); err != nil || old == nil || !old.Derives() || next != nil && next.Derives() {
		return err
	}
	return k.dropIndexTable(ctx, d.Name)
}

// replacing runs a change that gives a table, which must not be enabled, other rows or none.
// The change gets the rules of the table as it was, if its index table has been dropped.
func (k *keeper) replacing(ctx context.Context, name string, change func(old *derive.Rules) error) error {
	defer k.forget()
	if enabled, err := k.TableEnabled(ctx, name); enabled {
		return change(nil) // which HBase refuses in its own words
	} else if err != nil && !errors.Is(err, store.ErrNoTable) {
		return err
	}
	old, err := k.stored(ctx, name)
	if err != nil {
		return err
	}
	if err := k.unbuildSources(ctx, derive.OutdatedSources(old, nil, true)); err != nil {
		return err
	}
	if err := k.dropIndexTable(ctx, name); err != nil {
		return err
	}
	err = change(old)
	k.tables.Delete(store.CanonicalName(name))
	k.forget()
	next, unread := k.stored(ctx, name)
	if err = cmp.Or(err, unread); err == nil {
		err = k.unbuildSources(ctx, derive.OutdatedSources(nil, next, true))
	}
	if err == nil && (next == nil || !next.Derives()) {
		err = k.dropIndexTable(ctx, name)
	}
	return cmp.Or(err, k.settleAround(ctx, name, old)) // a change that failed has lost its indexes all the same
}

// refilling is [keeper.replacing] for a table that stays. It has an index table again
// before it changes, since one that is missing after a kill would be taken for an
// earlier release's, whose mirrors keep what their source lacks.
func (k *keeper) refilling(ctx context.Context, name string, change func() error) error {
	return k.replacing(ctx, name, func(old *derive.Rules) error {
		if old != nil && old.Derives() {
			if _, err := k.ensureIndexTable(ctx, old, derive.Format); err != nil {
				return err
			}
		}
		return change()
	})
}

// settleAround builds what is missing of a table's indexes and mirrors, and of the
// mirrors that lead into it now or did before.
func (k *keeper) settleAround(ctx context.Context, name string, old *derive.Rules) error {
	r, err := k.stored(ctx, name)
	if err != nil || r == nil {
		return err
	}
	if r.Derives() {
		if _, err := k.ensureIndexTable(ctx, r, derive.Format); err != nil {
			return err
		}
	}
	names := append([]string{r.Name}, r.SourceNames()...)
	if old != nil {
		names = append(names, old.SourceNames()...)
	}
	for _, name := range names {
		if err := cmp.Or(k.inner, k).settle(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (k *keeper) EnableTable(ctx context.Context, name string) error {
	if err := k.Store.EnableTable(ctx, name); err != nil {
		return err
	}
	r, err := k.stored(ctx, name)
	if err != nil || r == nil {
		return err
	}
	// A drop or a truncate that was killed may have disabled the index table.
	if enabled, err := k.TableEnabled(ctx, layout.IndexTable(r.Name)); err == nil && !enabled && r.Derives() {
		if err := k.Store.EnableTable(ctx, layout.IndexTable(r.Name)); err != nil {
			return err
		}
	}
	if err := k.table(name).upgraded(ctx, r); err != nil {
		return err
	}
	return k.settleAround(ctx, name, nil)
}

func (k *keeper) DropTable(ctx context.Context, name string) error {
	return k.replacing(ctx, name, func(*derive.Rules) error { return k.Store.DropTable(ctx, name) })
}

func (k *keeper) TruncateTable(ctx context.Context, name string, splits store.Splits) error {
	return k.refilling(ctx, name, func() error { return k.Store.TruncateTable(ctx, name, splits) })
}

func (k *keeper) CloneSnapshot(ctx context.Context, snapshot, name string) error {
	if _, err := k.Table(ctx, name); !errors.Is(err, store.ErrNoTable) {
		return k.Store.CloneSnapshot(ctx, snapshot, name)
	}
	return k.replacing(ctx, name, func(*derive.Rules) error { return k.Store.CloneSnapshot(ctx, snapshot, name) })
}

func (k *keeper) RestoreSnapshot(ctx context.Context, snapshot string) error {
	snapshots, err := k.Snapshots(ctx)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(snapshots, func(s store.Snapshot) bool { return s.Name == snapshot })
	if i < 0 {
		return k.Store.RestoreSnapshot(ctx, snapshot)
	}
	return k.refilling(ctx, snapshots[i].Table, func() error { return k.Store.RestoreSnapshot(ctx, snapshot) })
}
