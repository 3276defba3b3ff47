package rewrite

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// row converts a row with all its versions, for a table that is described by to.
// The result is empty if the row holds nothing that lasts.
func (c *conversion) row(old cell.Row, to store.Table) (row cell.Row, err error) {
	old.Cells = slices.DeleteFunc(old.Cells, layout.Transient)
	record, err := c.keyValues(old)
	if record == nil {
		return row, err
	}
	defer func() {
		if err != nil {
			err = fmt.Errorf("table %q, row (%s): %w", c.old.Name, c.old.Recipe.Describe(record), err)
		}
	}()
	if row.Key, err = c.rowKey(record); err != nil {
		return row, err
	}
	var newest int64
	origins := map[[2]string]*cell.Cell{} // of each new column
	for i := range old.Cells {
		was := &old.Cells[i]
		newest = max(newest, was.Timestamp)
		converted, keep, err := c.cell(*was)
		if err != nil {
			return row, fmt.Errorf("column %q at timestamp %d: %w", columnName(was), was.Timestamp, err)
		}
		if !keep {
			continue
		}
		place := [2]string{converted.Family, string(converted.Qualifier)}
		if other := origins[place]; other != nil && cell.CompareColumns(*other, *was) != 0 {
			return row, fmt.Errorf("columns %q and %q would both become %q", columnName(other), columnName(was), columnName(&converted))
		}
		origins[place], row.Cells = was, append(row.Cells, converted)
	}
	if !layout.Exists(old.Cells) {
		return trimmed(row, to), nil
	}
	for _, k := range c.fromKey {
		if origins[[2]string{k.family, string(k.column.Stored)}] == nil {
			content, err := encode(record[k.from.Field.Position], k.from.Type, k.column)
			if err != nil {
				return row, fmt.Errorf("%s: %w", k.column.Name, err)
			}
			row.Cells = append(row.Cells, cell.Cell{Family: k.family, Qualifier: k.column.Stored, Timestamp: newest, Kind: cell.Put, Value: content})
		}
	}
	if !layout.Exists(row.Cells) {
		if c.next.Plain {
			return row, errors.New(`it would have no cell, so it needs bookkeeping; remove "bookkeeping: false"`)
		}
		row.Cells = append(row.Cells, cell.Cell{Family: layout.Reserved, Qualifier: []byte(layout.PresenceQualifier), Timestamp: newest, Kind: cell.Put})
	}
	row = trimmed(row, to)
	_, err = c.next.Decode(row) // the cells that only the new schema lists
	return row, err
}

func columnName(c *cell.Cell) string { return c.Family + ":" + string(c.Qualifier) }

// keyValues returns a record with the fields of both keys, or nil.
func (c *conversion) keyValues(old cell.Row) (layout.Record, error) {
	if layout.Exists(old.Cells) {
		wanted := c.old.Mask()
		for _, from := range c.key {
			wanted[from.Field.Position] = true
		}
		return c.old.DecodeFields(old, wanted)
	}
	// Marks outlive their row only by accident, and move if the key alone says where to.
	record := c.old.NewRecord()
	if old.Empty() || c.old.Recipe.Decode(record, old.Key) != nil ||
		slices.ContainsFunc(c.key, func(from *layout.Column) bool { return from.Field.Family != nil }) {
		return nil, nil
	}
	return record, nil
}

func (c *conversion) rowKey(old layout.Record) (key []byte, err error) {
	values := make([]any, len(c.key))
	for i, from := range c.key {
		if values[i], err = convertValue(old[from.Field.Position], from.Type, c.next.KeyFields[i].Type); err != nil {
			return nil, fmt.Errorf("%s: %w", from.Name, err)
		}
	}
	if key, err = c.next.Recipe.Append(nil, values); err != nil {
		return nil, err
	}
	return key, store.CheckRowKey(key)
}

// cell converts one version. What either schema does not list stays as it is.
func (c *conversion) cell(was cell.Cell) (_ cell.Cell, keep bool, err error) {
	if was.Family == layout.Reserved {
		return c.mark(was)
	}
	f, g := c.old.Family(was.Family), c.next.Family(was.Family)
	if f == nil {
		return was, true, nil
	}
	from := f.Column(was.Qualifier)
	switch {
	case from != nil && c.absorbed(f.Name, from):
		return was, false, nil
	case g == nil:
		return was, true, nil
	case from == nil && f.Field != nil && g.Field != nil && g.Column(was.Qualifier) == nil:
		converted, err := c.dynamic(f, g, was.Qualifier, was)
		return converted, true, err
	case from == nil:
		from = f.Value
	}
	to := g.Column(was.Qualifier)
	if to == nil && g.Field != nil {
		if _, err := g.Label(was.Qualifier); err != nil {
			return was, false, errors.New("it is left out, and would be taken for a dynamic column; list it, or delete its cells")
		}
		to = g.Value
	}
	if from != nil && to != nil {
		was.Value, err = recode(was.Value, from, to)
	}
	return was, true, err
}

// mark converts the bookkeeping that names a dynamic column.
func (c *conversion) mark(was cell.Cell) (_ cell.Cell, keep bool, err error) {
	if name, qualifier, ok := layout.Subject(layout.NullPrefix, &was); ok && c.qualifiers[name] != nil {
		converted, err := c.dynamic(c.old.Family(name), c.next.Family(name), qualifier, was)
		return converted, true, err
	}
	if name, qualifier, ok := layout.Subject(layout.ChildKeyPrefix, &was); ok && c.qualifiers[name] != nil {
		qualifier, err = c.qualifier(c.old.Family(name), c.next.Family(name), qualifier)
		was.Qualifier = layout.About(layout.ChildKeyPrefix, name, qualifier)
	}
	return was, true, err
}

// dynamic converts a version of a dynamic column, or its mark for NULL.
func (c *conversion) dynamic(f, g *layout.Family, qualifier []byte, was cell.Cell) (converted cell.Cell, err error) {
	if qualifier, err = c.qualifier(f, g, qualifier); err != nil {
		return converted, err
	}
	if g.Column(qualifier) != nil {
		return converted, fmt.Errorf("it would become the named column %q", qualifier)
	}
	converted = was
	converted.Family, converted.Qualifier = g.Name, qualifier
	switch null := was.Family == layout.Reserved || f.Value == nil; {
	case g.Value == nil && f.Value != nil:
		converted.Value = nil
	case g.Value == nil:
	case null && c.next.Plain:
		err = errors.New(`its value is NULL, so it needs bookkeeping; remove "bookkeeping: false"`)
	case null:
		converted.Family, converted.Qualifier, converted.Value = layout.Reserved, layout.About(layout.NullPrefix, g.Name, qualifier), nil
	default:
		converted.Value, err = recode(was.Value, f.Value, g.Value)
	}
	return converted, err
}

func (c *conversion) qualifier(f, g *layout.Family, qualifier []byte) (_ []byte, err error) {
	old, values := make([]any, len(f.QualifierFields)), make([]any, len(g.QualifierFields))
	if err := f.Recipe.Decode(old, qualifier); err != nil {
		return nil, err
	}
	for i, from := range c.qualifiers[g.Name] {
		if values[i], err = convertValue(old[from], f.QualifierFields[from].Type, g.QualifierFields[i].Type); err != nil {
			return nil, err
		}
	}
	return g.Recipe.Append(nil, values)
}

func recode(content []byte, from, to *layout.Column) ([]byte, error) {
	if from.Type == to.Type && from.Codec.Encoding == to.Codec.Encoding && from.Format == to.Format {
		return content, nil
	}
	v, err := from.Codec.Decode(content)
	if err != nil {
		return nil, err
	}
	return encode(v, from.Type, to)
}

func encode(v any, from value.Type, to *layout.Column) ([]byte, error) {
	v, err := convertValue(v, from, to.Type)
	if err != nil {
		return nil, err
	}
	return to.Codec.Append(nil, v)
}

// trimmed puts the cells in order, and leaves out the versions that the table does not keep.
func trimmed(row cell.Row, to store.Table) cell.Row {
	slices.SortFunc(row.Cells, cell.Compare)
	var last cell.Cell
	var room int
	row.Cells = slices.DeleteFunc(row.Cells, func(c cell.Cell) bool {
		if c.Family != last.Family || !bytes.Equal(c.Qualifier, last.Qualifier) {
			family, _ := to.Family(c.Family)
			last, room = c, family.Versions()
		}
		room--
		return room < 0
	})
	return row
}
