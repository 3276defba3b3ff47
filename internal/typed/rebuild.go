package typed

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// grace is longer than any write stays in flight. Bookkeeping older than this
// can go without fencing off its writer.
const grace = 24 * time.Hour

// Rebuild mends the table's indexes while writes go on, and then lets queries
// use them. It reports what it found; duplicates and unreadable rows it cannot
// mend, so they leave an index stale. It also finishes mirrors, and sweeps out
// bookkeeping that has served its time.
func (t *Table) Rebuild(ctx context.Context, o Observer) (Tally, error) {
	v, err := t.reload(ctx, nil)
	if err != nil {
		return Tally{}, err
	}
	for _, x := range v.Indexes {
		if err := x.CheckExpiry(v.descriptor); err != nil {
			return Tally{}, store.Invalidf("table %q, index %q: %w; drop the index or the family's TTL", t.name, x.Name, err)
		}
	}
	building := fmt.Sprintf("building %x", newToken())
	pending, err := t.beginBuild(ctx, v, building)
	if err != nil {
		return Tally{}, err
	}
	var broken []*layout.Index
	var first Fault
	in := &inspection{Table: t, v: v, repair: t.repair, Observer: o}
	in.Fault = func(f Fault) {
		if f.Problem == Duplicate || f.Problem == Unreadable {
			if broken == nil {
				first = f
			}
			broken = slices.DeleteFunc(slices.Clone(v.Indexes), func(x *layout.Index) bool {
				return f.Problem == Duplicate && !x.Unique && !slices.Contains(broken, x)
			})
		}
		if o.Fault != nil {
			o.Fault(f)
		}
	}
	if err := in.run(ctx); err != nil {
		return in.tally, err
	}
	if err := setState(ctx, t.st, t.name, broken, staleState); err != nil {
		return in.tally, err
	}
	for _, x := range pending {
		if !slices.Contains(broken, x) {
			if err := t.endBuild(ctx, v, x, building); err != nil {
				return in.tally, err
			}
		}
	}
	if len(broken) > 0 {
		return in.tally, fmt.Errorf("row %q: %s; change or delete such rows, and until then the %w", first.Row, first.Detail, ErrStale)
	}
	return in.tally, in.sweep(ctx)
}

// beginBuild returns the indexes that are not ready, once every writer keeps them.
func (t *Table) beginBuild(ctx context.Context, v *view, state string) ([]*layout.Index, error) {
	ready, err := t.ready(ctx, v)
	pending := slices.DeleteFunc(slices.Clone(v.Indexes), func(x *layout.Index) bool { return ready[x.Name] })
	if err != nil || len(pending) == 0 {
		return nil, err
	}
	if err := ensureIndexTable(ctx, t.st, v); err != nil {
		return nil, err
	}
	if err := setState(ctx, t.st, t.name, pending, state); err != nil {
		return nil, err
	}
	return pending, sleep(ctx, lease+lease/10)
}

func (t *Table) endBuild(ctx context.Context, v *view, x *layout.Index, state string) error {
	outcomes, err := t.st.Apply(ctx, layout.IndexTable(t.name), store.Change{
		If:        &store.Condition{Family: layout.IndexFamily, Qualifier: x.ID, Value: []byte(state)},
		Mutations: []store.Mutation{store.Put(stateRow).Set(layout.IndexFamily, x.ID, []byte(readyState(v)))},
	})
	if err != nil || outcomes[0].Applied {
		return err
	}
	if ready, err := t.ready(ctx, v); err != nil || ready[x.Name] {
		return err
	}
	return fmt.Errorf("table %q was written around its indexes, or is being rebuilt by someone else, while %q was built: %w", t.name, x.Name, ErrStale)
}

// repair mends each fault as its row's writer.
func (t *Table) repair(ctx context.Context, faults []Fault) ([]Fault, error) {
	var jobs []*job
	var expired []store.Mutation
	byRow := map[string]*job{}
	for _, f := range faults {
		if f.Problem == Stray && time.Since(time.UnixMilli(f.stamp)) > grace {
			expired = append(expired, store.Delete(f.key).DeleteColumn(layout.IndexFamily, nil, f.stamp))
			continue
		}
		j := byRow[string(f.Row)]
		if j == nil {
			j = reindexJob(f.Row)
			byRow[string(f.Row)], jobs = j, append(jobs, j)
		}
		if f.Problem == Stray {
			j.leftovers, j.floor = append(j.leftovers, f.key), max(j.floor, f.stamp)
		}
	}
	_ = t.run(ctx, EditOptions{}, jobs) // each job has its own error
	var duplicates []*job
	for i, f := range faults {
		j := byRow[string(f.Row)]
		if j == nil || j.err == nil {
			continue
		}
		if faults[i].Problem, faults[i].Detail = problemOf(j.err), j.err.Error(); faults[i].Problem == "" {
			return nil, j.err
		}
		if faults[i].Problem == Duplicate { // the row still belongs in the other indexes
			again := reindexJob(f.Row)
			again.unclaimed, duplicates = true, append(duplicates, again)
		}
	}
	if len(expired) > 0 {
		if _, err := t.st.Batch(ctx, layout.IndexTable(t.name), expired); err != nil {
			return nil, err
		}
	}
	return faults, t.run(ctx, EditOptions{}, duplicates)
}

// sweep finishes mirrors, and removes old claims that nobody holds and the old
// revisions of deleted rows.
func (in *inspection) sweep(ctx context.Context) error {
	if err := in.FinishMirrors(ctx); err != nil || in.v.Plain {
		return err
	}
	old := store.Before(time.Now().Add(-grace).UnixMilli())
	for _, x := range in.v.Indexes {
		scan := store.Prefix(x.Prefix(layout.ClaimKind))
		scan.Time = old
		err := in.sweepTable(ctx, layout.IndexTable(in.name), scan, func(claims []cell.Row) (deletes []store.Mutation, _ error) {
			faults, err := in.checkOwners(ctx, x, claims)
			for _, f := range faults {
				deletes = append(deletes, store.Delete(f.key).DeleteColumn(layout.IndexFamily, nil, f.stamp))
			}
			return deletes, err
		})
		if err != nil {
			return err
		}
	}
	scan := store.Scan{Select: store.Select{Filter: valuesOnlyOf(in.v.Table, in.v.Mask())}}
	return in.sweepTable(ctx, in.name, scan, func(rows []cell.Row) (deletes []store.Mutation, _ error) {
		for _, row := range rows {
			if r := revisionOf(row); len(row.Cells) == 1 && r.stamp > 0 && old.Contains(r.stamp) {
				deletes = append(deletes, store.Delete(row.Key).DeleteColumn(layout.Reserved, revisionQualifier, r.stamp))
			}
		}
		return deletes, nil
	})
}

func (t *Table) sweepTable(ctx context.Context, table string, scan store.Scan, pick func([]cell.Row) ([]store.Mutation, error)) error {
	for rows, err := range batches(t.st.Scan(ctx, table, scan), batchSize) {
		var deletes []store.Mutation
		if err == nil {
			deletes, err = pick(rows)
		}
		if err == nil && len(deletes) > 0 {
			_, err = t.st.Batch(ctx, table, deletes)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// dropIndexes removes the rows of indexes that the schema no longer has. Readers
// that still know them see that they are stale.
func (t *Table) dropIndexes(ctx context.Context, indexes []*layout.Index) error {
	if err := setState(ctx, t.st, t.name, indexes, staleState); errors.Is(err, store.ErrNoTable) {
		return nil
	} else if err != nil {
		return err
	}
	for _, x := range indexes {
		for _, kind := range []byte{layout.EntryKind, layout.ClaimKind} {
			err := t.sweepTable(ctx, layout.IndexTable(t.name), store.Prefix(x.Prefix(kind)), func(rows []cell.Row) (deletes []store.Mutation, _ error) {
				for _, row := range rows {
					deletes = append(deletes, store.Delete(row.Key).DeleteColumn(layout.IndexFamily, nil, row.Cells[0].Timestamp))
				}
				return deletes, nil
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}
