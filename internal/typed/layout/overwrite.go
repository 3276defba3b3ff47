package layout

import (
	"bytes"
	"slices"

	"github.com/widerow/widerow/cell"
)

// Renew reports whether a stored cell is to be written again although its value
// stays, which starts its time to live afresh.
type Renew func(stored *cell.Cell) bool

// Overwrite returns the cells that give the masked fields of a row r's values,
// and leave the others as they are. The key's fields must be masked.
func (t *Table) Overwrite(row cell.Row, r Record, mask []bool, renew Renew) ([]cell.Cell, error) {
	kept := make([]bool, len(mask))
	for i := range mask {
		kept[i] = !mask[i]
	}
	merged, err := t.DecodeFields(row, kept)
	if err != nil {
		return nil, err
	}
	if merged == nil {
		merged = t.NewRecord()
	}
	for i := range merged {
		if mask[i] {
			merged[i] = r[i]
		}
	}
	return t.Difference(row, merged, mask, renew)
}

// Difference returns the puts and DeleteColumn markers that make the masked fields
// of a row equal those of r, a whole record. All are stamped [cell.Latest].
func (t *Table) Difference(row cell.Row, r Record, mask []bool, renew Renew) (cells []cell.Cell, _ error) {
	wanted, err := t.Row(r, cell.Latest)
	if err != nil {
		return nil, err
	}
	managed := func(c *cell.Cell) bool {
		f := t.FieldOf(c)
		return f != nil && mask[f.Position] || c.Family == Reserved && string(c.Qualifier) == PresenceQualifier
	}
	for old, next := range Pairs(row.Cells, wanted.Cells) {
		switch {
		case next == nil && managed(old):
			cells = append(cells, Marker(cell.DeleteColumn, old.Family, old.Qualifier))
		case next != nil && managed(next) && (old == nil || !bytes.Equal(old.Value, next.Value) || renew != nil && renew(old)):
			cells = append(cells, *next)
		}
	}
	return cells, nil
}

// Pairs yields, column by column, the newest version in each of two sorted lists
// of cells, or nil for the list that lacks the column.
func Pairs(a, b []cell.Cell) func(yield func(*cell.Cell, *cell.Cell) bool) {
	take := func(cells *[]cell.Cell, column cell.Cell) (newest *cell.Cell) {
		for ; len(*cells) > 0 && cell.CompareColumns((*cells)[0], column) == 0; *cells = (*cells)[1:] {
			if newest == nil {
				newest = &(*cells)[0]
			}
		}
		return newest
	}
	return func(yield func(*cell.Cell, *cell.Cell) bool) {
		for a, b := a, b; len(a)+len(b) > 0; {
			first := a
			if len(a) == 0 || len(b) > 0 && cell.CompareColumns(b[0], a[0]) < 0 {
				first = b
			}
			if !yield(take(&a, first[0]), take(&b, first[0])) {
				return
			}
		}
	}
}

// Marker returns a delete marker that the store stamps.
func Marker(kind cell.Kind, family string, qualifier []byte) cell.Cell {
	return cell.Cell{Family: family, Qualifier: qualifier, Timestamp: cell.Latest, Kind: kind}
}

// Erase returns the markers that remove a row, if it has anything of its own.
func Erase(row cell.Row) (markers []cell.Cell) {
	for _, c := range row.Cells {
		if !Transient(c) {
			markers = append(markers, Marker(cell.DeleteFamily, c.Family, nil))
		}
	}
	return slices.CompactFunc(markers, func(a, b cell.Cell) bool { return a.Family == b.Family })
}
