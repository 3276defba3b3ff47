// Package model is a table as a sorted slice of cells and a few plain rules. It
// shares no code with a real store, so that property tests can compare the two.
//
// It knows only the filters that amount to predicates, and nothing of regions.
package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// Model is one table. It ignores the table names that it is given, and is not safe
// for concurrent use.
type Model struct {
	table   store.Table
	entries []entry
}

var _ store.Data = (*Model)(nil)

type entry struct {
	row string
	cell.Cell
}

// New returns an empty table.
func New(table store.Table) *Model { return &Model{table: table.Clone()} }

func compare(a, b entry) int {
	return cmp.Or(strings.Compare(a.row, b.row), cell.Compare(a.Cell, b.Cell))
}

func sameColumn(a, b cell.Cell) bool {
	return a.Family == b.Family && bytes.Equal(a.Qualifier, b.Qualifier)
}

func now() int64 { return time.Now().UnixMilli() }

// stored returns all that a row holds of a family, markers included.
func (m *Model) stored(row, family string) (cells []cell.Cell) {
	i, _ := slices.BinarySearchFunc(m.entries, row, func(e entry, row string) int { return strings.Compare(e.row, row) })
	for ; i < len(m.entries) && m.entries[i].row == row; i++ {
		if m.entries[i].Family == family {
			cells = append(cells, m.entries[i].Cell)
		}
	}
	return cells
}

func (m *Model) insert(e entry) {
	if i, found := slices.BinarySearchFunc(m.entries, e, compare); found {
		m.entries[i] = e
	} else {
		m.entries = slices.Insert(m.entries, i, e)
	}
}

func (m *Model) checkFamily(name string) error {
	if _, ok := m.table.Family(name); !ok {
		return store.ErrNoFamily
	}
	return nil
}

// Mutate implements [store.Data].
func (m *Model) Mutate(_ context.Context, _ string, mutation store.Mutation) (cell.Row, error) {
	outcome, err := m.apply(store.Change{Mutations: []store.Mutation{mutation}})
	return outcome.Row, err
}

// Batch implements [store.Data].
func (m *Model) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	return each(ms, func(mutation store.Mutation) (cell.Row, error) { return m.Mutate(ctx, table, mutation) })
}

// Apply implements [store.Data].
func (m *Model) Apply(_ context.Context, _ string, changes ...store.Change) ([]store.Outcome, error) {
	return each(changes, m.apply)
}

func each[In, Out any](items []In, do func(In) (Out, error)) ([]Out, error) {
	results, errs := make([]Out, len(items)), make([]error, len(items))
	for i, item := range items {
		results[i], errs[i] = do(item)
	}
	return results, store.NewBatchError(errs)
}

// apply works out every cell against the row as it was, and only then stores them.
func (m *Model) apply(change store.Change) (store.Outcome, error) {
	row := change.Mutations[0].Row
	for _, mutation := range change.Mutations {
		for _, c := range mutation.Cells {
			if err := m.checkFamily(c.Family); err != nil && c.Family != "" {
				return store.Outcome{}, err
			}
		}
	}
	if holds, err := m.holds(row, change.If); !holds {
		return store.Outcome{}, err
	}
	outcome := store.Outcome{Applied: true, Row: cell.Row{Key: row}}
	var written []cell.Cell
	for _, mutation := range change.Mutations {
		cells, err := m.resolve(mutation, now())
		if err != nil {
			return store.Outcome{}, err
		}
		if written = append(written, cells...); mutation.Action >= store.ActionIncrement {
			outcome.Row.Cells = append(outcome.Row.Cells, cells...)
		}
	}
	for _, c := range written {
		m.insert(entry{string(row), c})
	}
	return outcome, nil
}

func (m *Model) holds(row []byte, c *store.Condition) (bool, error) {
	if c == nil {
		return true, nil
	}
	q := store.Select{Time: c.Time, Filter: c.Filter}
	if c.Filter == nil {
		q.Columns = []store.Column{{Family: c.Family, Qualifier: c.Qualifier}}
	}
	found, err := m.get(store.Get{Row: row, Select: q})
	switch value := found.Value(c.Family, c.Qualifier); {
	case err != nil || c.Filter != nil:
		return !found.Empty(), err
	case len(c.Value) == 0 && c.Op == filter.NotEqual:
		return len(value) > 0, nil
	case len(c.Value) == 0:
		return len(value) == 0, nil
	default:
		return !found.Empty() && c.Op.Holds(bytes.Compare(c.Value, value)), nil
	}
}

// versions returns up to n visible versions of the cell's column.
func (m *Model) versions(row []byte, c cell.Cell, n int) []cell.Cell {
	return m.read(string(row), store.Scan{Select: store.Select{Columns: []store.Column{{Family: c.Family, Qualifier: c.Qualifier}}, Versions: n}})
}

func (m *Model) resolve(mutation store.Mutation, now int64) (cells []cell.Cell, err error) {
	given := mutation.Cells
	if len(given) == 0 {
		given = store.DeleteUpTo(nil, now).Cells
	}
	for i, c := range given {
		c.TTL = mutation.TTL
		if c.Kind == cell.DeleteVersion && c.Timestamp == cell.Latest {
			nth := len(slices.DeleteFunc(slices.Clone(given[:i+1]), func(o cell.Cell) bool { return cell.Compare(o, c) != 0 }))
			if versions := m.versions(mutation.Row, c, nth); len(versions) == nth {
				c.Timestamp = versions[nth-1].Timestamp
			}
		}
		if c.Timestamp == cell.Latest {
			c.Timestamp = now
		}
		if mutation.Action >= store.ActionIncrement {
			if c.Value, err = m.updated(mutation, c); err != nil {
				return nil, err
			}
		}
		for _, f := range m.table.Families {
			if given[i].Family == f.Name || given[i].Family == "" {
				c.Family = f.Name
				cells = append(cells, c)
			}
		}
	}
	return cells, nil
}

// updated returns the value that one cell of an increment or append leaves.
func (m *Model) updated(mutation store.Mutation, c cell.Cell) ([]byte, error) {
	old := m.versions(mutation.Row, c, 1)
	switch {
	case len(old) == 0:
		return c.Value, nil
	case mutation.Action == store.ActionAppend:
		return slices.Concat(old[0].Value, c.Value), nil
	case len(old[0].Value) != 8:
		return nil, store.ErrInvalid
	}
	return binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(old[0].Value)+binary.BigEndian.Uint64(c.Value)), nil
}
