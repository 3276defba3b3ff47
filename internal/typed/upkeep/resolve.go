package upkeep

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/mutate"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// resolveChange works out the stamped cells of a client's change, or ends the job if its
// condition fails. What the result rests on, it guards against direct writers too.
func (t *table) resolveChange(ctx context.Context, s *schema, j *job, row cell.Row) error {
	if holds, err := t.test(ctx, j, row); err != nil || !holds {
		j.done = true
		return err
	}
	j.outcome = store.Outcome{Applied: true}
	taken := map[[2]string]int{} // versions, by deletes that name none
	for _, m := range j.change.Mutations {
		cells := m.Cells
		if m.Action == store.ActionDelete && len(cells) == 0 {
			cells = store.DeleteUpTo(m.Row, cell.Latest).Cells
		}
		for _, c := range cells {
			if c.TTL = m.TTL; c.Kind != cell.Put {
				c.TTL, c.Value = 0, nil
			}
			switch versions := versionsOf(row, c); {
			case mutate.Accumulates(&m):
				var err error
				if c, err = j.accumulate(m, c, versions); err != nil {
					return err
				}
			case c.Kind == cell.DeleteVersion && c.Timestamp == cell.Latest:
				column := [2]string{c.Family, string(c.Qualifier)}
				if taken[column]++; taken[column] <= len(versions) {
					c.Timestamp = versions[taken[column]-1].Timestamp
				}
			}
			if c.Family != "" || c.Kind != cell.DeleteFamily {
				j.cells = append(j.cells, c)
				continue
			}
			for _, f := range s.Descriptor.Families {
				c.Family = f.Name
				j.cells = append(j.cells, c)
			}
		}
	}
	return nil
}

func versionsOf(row cell.Row, column cell.Cell) []cell.Cell {
	from, _ := slices.BinarySearchFunc(row.Cells, column, cell.CompareColumns)
	to := from
	for to < len(row.Cells) && cell.CompareColumns(row.Cells[to], column) == 0 {
		to++
	}
	return row.Cells[from:to]
}

func (t *table) test(ctx context.Context, j *job, row cell.Row) (bool, error) {
	c := j.change.If
	switch {
	case c == nil:
		return true, nil
	case derive.IsUnchanged(c):
		j.guardWritten(row)
		return derive.StillHolds(c, row), nil
	case c.Filter == nil && c.Time == store.TimeRange{}:
		versions := versionsOf(row, cell.Cell{Family: c.Family, Qualifier: c.Qualifier})
		j.guard(c.Family, c.Qualifier, versions)
		return mutate.Holds(c, versions), nil
	}
	found, err := t.Get(ctx, t.name, mutate.Read(c, j.key))
	return mutate.Holds(c, found.Cells), err
}

// guard makes the commit depend on a column's newest version, or on its having none.
func (j *job) guard(family string, qualifier []byte, versions []cell.Cell) {
	test := filter.SingleColumnValue{Family: family, Qualifier: qualifier, Op: filter.Less, Comparator: filter.Binary{}}
	if len(versions) > 0 {
		test.Op, test.Comparator, test.DropIfMissing = filter.Equal, filter.Binary{Value: versions[0].Value}, true
	}
	j.guards = append(j.guards, test)
}

// guardWritten keeps a typed write from undoing one that advances no revision. It stops
// where a condition would cost more than the write: at a new row, and at many or long values.
func (j *job) guardWritten(row cell.Row) {
	const mostColumns, longestValue = 32, 1 << 10
	for _, m := range j.change.Mutations {
		for _, c := range m.Cells {
			versions := versionsOf(row, c)
			if !row.Empty() && len(j.guards) < mostColumns && c.Kind != cell.DeleteFamily && (len(versions) == 0 || len(versions[0].Value) <= longestValue) {
				j.guard(c.Family, c.Qualifier, versions)
			}
		}
	}
}

// accumulate turns a cell of an increment or an append into a put.
func (j *job) accumulate(m store.Mutation, c cell.Cell, versions []cell.Cell) (_ cell.Cell, err error) {
	j.guard(c.Family, c.Qualifier, versions)
	if i := slices.IndexFunc(versions, func(old cell.Cell) bool { return m.Time.Contains(old.Timestamp) }); i >= 0 {
		c.TTL = cmp.Or(c.TTL, versions[i].TTL)
		c.Value, err = mutate.Combine(&m, &versions[i], c.Value)
	}
	c.Timestamp = j.stamp
	j.outcome.Row.Key, j.outcome.Row.Cells = j.key, append(j.outcome.Row.Cells, c)
	slices.SortStableFunc(j.outcome.Row.Cells, cell.Compare)
	return c, err
}

// readBack answers a repeated change with what its counters hold now.
func (j *job) readBack(row cell.Row) {
	j.outcome = store.Outcome{Applied: true}
	for c := range layout.Pairs(row.Cells, nil) {
		if slices.ContainsFunc(j.change.Mutations, func(m store.Mutation) bool {
			return mutate.Accumulates(&m) && slices.ContainsFunc(m.Cells, func(own cell.Cell) bool { return cell.CompareColumns(own, *c) == 0 })
		}) {
			j.outcome.Row.Key, j.outcome.Row.Cells = j.key, append(j.outcome.Row.Cells, *c)
		}
	}
}

// stampCells gives the job's cells their stamps, and raises its own above any marker
// that could hide the revision.
func (j *job) stampCells() error {
	for _, c := range j.cells {
		if c.Timestamp != cell.Latest && c.Kind != cell.Put && c.Family == layout.Reserved {
			j.stamp = max(j.stamp, c.Timestamp+1)
		}
	}
	own := j.stamp
	for i := range j.cells {
		switch c := &j.cells[i]; {
		case c.Timestamp != cell.Latest:
			j.stamp = max(j.stamp, c.Timestamp)
		case c.Family == layout.Reserved && c.Kind != cell.Put && (len(c.Qualifier) == 0 || bytes.Equal(c.Qualifier, revisionQualifier)):
			c.Timestamp = own - 1 // above every stored cell all the same
		default:
			c.Timestamp = own
		}
	}
	if j.stamp < 0 || j.stamp == cell.Latest {
		return store.Invalidf("row %q has a timestamp so high that no write can follow it; delete that version directly on the cluster", j.key)
	}
	return nil
}
