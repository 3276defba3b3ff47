package write

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// ErrExists reports an insert whose key is taken.
var ErrExists = errors.New("a row with this key already exists")

// Put returns the edit that gives those fields of a row, or with nil all of
// them, the record's values. It creates the row if need be, with the defaults of the
// other fields, and of those that are not among named, if that lists any.
func Put(t *layout.Table, r layout.Record, fields []*layout.Field, named ...*layout.Field) (Edit, error) {
	if fields == nil {
		fields = t.Fields
	}
	if named == nil {
		named = fields
	}
	given := t.Mask(fields...)
	for i, f := range t.Fields {
		// A family that mirrors another is not emptied by leaving it out.
		given[i] = f.Family == nil || given[i] && (r[i] != nil || !f.Dynamic() || f.Family.MirrorOf == "")
	}
	// A put starts its cells' time to live afresh, changed or not.
	expiring := func(c *cell.Cell) bool { return c.Family == layout.Reserved || t.Family(c.Family).TTL > 0 }
	key, err := t.RowKey(r)
	return Edit{key, func(row cell.Row) ([]cell.Cell, error) {
		filled, err := t.WithDefaults(row, r, t.Mask(named...), time.Now())
		if err != nil {
			return nil, err
		}
		mask := slices.Clone(given)
		for i := range mask {
			mask[i] = mask[i] || filled[i] != nil && r[i] == nil
		}
		return t.Overwrite(row, filled, mask, expiring)
	}}, err
}

// Insert returns the edit that creates a row, or fails with [ErrExists]. If it names
// the fields that r gives, the others get their defaults.
func Insert(t *layout.Table, r layout.Record, fields ...*layout.Field) (Edit, error) {
	return Update(t, r, func(old layout.Record) (layout.Record, error) {
		if old != nil {
			return nil, fmt.Errorf("table %q, row (%s): %w", t.Name, t.Recipe.Describe(r), ErrExists)
		}
		if fields == nil {
			return r, nil
		}
		return t.WithDefaults(cell.Row{}, r, t.Mask(fields...), time.Now())
	})
}

// Update returns the edit that replaces a record with what change makes of it,
// writing only the cells that differ. A nil record is a missing row.
func Update(t *layout.Table, key []any, change func(old layout.Record) (layout.Record, error)) (Edit, error) {
	if t.Plain {
		return Edit{}, fmt.Errorf(`table %q has "bookkeeping: false", so it takes puts and deletes but no conditional write: %w`, t.Name, store.ErrUnsupported)
	}
	rowKey, err := t.RowKey(key)
	return Edit{rowKey, func(row cell.Row) ([]cell.Cell, error) {
		old, err := t.Decode(row)
		if err != nil {
			return nil, err
		}
		r, err := change(old.Clone())
		if err != nil || r == nil {
			return layout.Erase(row), err
		}
		if newKey, err := t.RowKey(r); err != nil || !bytes.Equal(newKey, rowKey) {
			return nil, store.Invalidf("table %q: an update cannot change the key; insert a new row and delete this one", t.Name)
		}
		changed := make([]bool, len(r))
		for i := range r {
			changed[i] = old == nil || !reflect.DeepEqual(old[i], r[i])
		}
		return t.Difference(row, r, changed, nil)
	}}, err
}

// Delete returns the edit that removes a row, if it exists.
func Delete(t *layout.Table, key []any) (Edit, error) {
	rowKey, err := t.RowKey(key)
	return Edit{rowKey, func(row cell.Row) ([]cell.Cell, error) { return layout.Erase(row), nil }}, err
}
