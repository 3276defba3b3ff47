package typed

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// Put returns the edit that gives those fields of a row, or with nil all of
// them, the record's values. It creates the row if need be.
func (t *Table) Put(r layout.Record, fields []*layout.Field) (Edit, error) {
	if fields == nil {
		fields = t.layout.Fields
	}
	given := t.layout.Mask(fields...)
	kept := make([]bool, len(given))
	for i, f := range t.layout.Fields {
		// A family that mirrors another is not emptied by leaving it out.
		given[i] = f.Family == nil || given[i] && (r[i] != nil || !f.Dynamic() || f.Family.MirrorOf == "")
		kept[i] = !given[i]
	}
	key, err := t.layout.RowKey(r)
	return Edit{key, func(row cell.Row, _ int64) ([]cell.Cell, error) {
		merged, err := t.layout.DecodeFields(row, kept)
		if err != nil {
			return nil, err
		}
		if merged == nil {
			merged = t.layout.NewRecord()
		}
		for i := range merged {
			if given[i] {
				merged[i] = r[i]
			}
		}
		return t.difference(row, merged, given, expiring)
	}}, err
}

// Insert returns the edit that creates a row, or fails with [ErrExists].
func (t *Table) Insert(r layout.Record) (Edit, error) {
	return t.Update(r, func(old layout.Record) (layout.Record, error) {
		if old != nil {
			return nil, fmt.Errorf("table %q, row (%s): %w", t.name, t.layout.Recipe.Describe(r), ErrExists)
		}
		return r, nil
	})
}

// Update returns the edit that replaces a record with what change makes of it,
// writing only the cells that differ. A nil record is a missing row.
func (t *Table) Update(key []any, change func(old layout.Record) (layout.Record, error)) (Edit, error) {
	if t.layout.Plain {
		return Edit{}, fmt.Errorf(`table %q has "bookkeeping: false", so it takes puts and deletes but no conditional write: %w`, t.name, store.ErrUnsupported)
	}
	rowKey, err := t.layout.RowKey(key)
	return Edit{rowKey, func(row cell.Row, _ int64) ([]cell.Cell, error) {
		old, err := t.layout.Decode(row)
		if err != nil {
			return nil, err
		}
		r, err := change(old.Clone())
		if err != nil || r == nil {
			return erase(row), err
		}
		if newKey, err := t.layout.RowKey(r); err != nil || !bytes.Equal(newKey, rowKey) {
			return nil, store.Invalidf("table %q: an update cannot change the key; insert a new row and delete this one", t.name)
		}
		changed := make([]bool, len(r))
		for i := range r {
			changed[i] = old == nil || !reflect.DeepEqual(old[i], r[i])
		}
		return t.difference(row, r, changed, func(*layout.Family) bool { return false })
	}}, err
}

// Delete returns the edit that removes a row, if it exists.
func (t *Table) Delete(key []any) (Edit, error) {
	rowKey, err := t.layout.RowKey(key)
	return Edit{rowKey, func(row cell.Row, _ int64) ([]cell.Cell, error) { return erase(row), nil }}, err
}

// expiring makes a put start its cells' time to live afresh, changed or not.
func expiring(f *layout.Family) bool { return f == nil || f.TTL > 0 }

// difference returns the cells that make the masked fields of a row equal r's.
// An unchanged value gets no new version, unless its family is to be renewed.
func (t *Table) difference(row cell.Row, r layout.Record, mask []bool, renew func(*layout.Family) bool) (cells []cell.Cell, _ error) {
	wanted, err := t.layout.Row(r, cell.Latest)
	if err != nil {
		return nil, err
	}
	managed := func(c *cell.Cell) bool {
		f := t.layout.FieldOf(c)
		return f != nil && mask[f.Position] || columnOf(*c) == column{layout.Reserved, layout.PresenceQualifier}
	}
	stored := newestCells(row.Cells)
	for _, c := range wanted.Cells {
		old, found := stored[columnOf(c)]
		delete(stored, columnOf(c))
		if managed(&c) && (!found || !bytes.Equal(old.Value, c.Value) || renew(t.layout.Family(c.Family))) {
			cells = append(cells, c)
		}
	}
	for _, c := range stored {
		if managed(&c) {
			cells = append(cells, marker(cell.DeleteColumn, c.Family, c.Qualifier))
		}
	}
	return cells, nil
}

func marker(kind cell.Kind, family string, qualifier []byte) cell.Cell {
	return cell.Cell{Family: family, Qualifier: qualifier, Timestamp: cell.Latest, Kind: kind}
}

// erase returns the markers that remove all of a row but its revision and intents.
func erase(row cell.Row) (markers []cell.Cell) {
	for _, c := range row.Cells {
		if c.Family != layout.Reserved {
			markers = append(markers, marker(cell.DeleteFamily, c.Family, nil))
		} else if _, _, intent := layout.Subject(layout.IntentPrefix, &c); !intent && !bytes.Equal(c.Qualifier, revisionQualifier) {
			markers = append(markers, marker(cell.DeleteColumn, c.Family, c.Qualifier))
		}
	}
	return slices.CompactFunc(markers, func(a, b cell.Cell) bool { return cell.Compare(a, b) == 0 })
}
