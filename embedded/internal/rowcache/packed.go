package rowcache

import (
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/cell"
)

// MaxRowSize is the largest row that is kept, as [cell.Cell.Size] counts. A write
// to a cached row copies it.
const MaxRowSize = 16 << 10

// packed is a row in one block of memory, which the collector need not look into.
// It is never changed. Each field of bytes follows its length, in two bytes.
//
//	key | for each cell: family | qualifier | value | timestamp (8)
type packed []byte

// pack returns nil for a row that is too large.
func pack(row cell.Row) packed {
	counted, size := len(row.Key), 2+len(row.Key)
	for i := range row.Cells {
		c := &row.Cells[i]
		counted += c.Size(len(row.Key))
		size += 3*2 + len(c.Family) + len(c.Qualifier) + len(c.Value) + 8
	}
	if counted > MaxRowSize {
		return nil
	}
	p := appendField(slices.Grow([]byte(nil), size), row.Key)
	for i := range row.Cells {
		c := &row.Cells[i]
		p = appendField(appendField(appendField(p, c.Family), c.Qualifier), c.Value)
		p = binary.LittleEndian.AppendUint64(p, uint64(c.Timestamp))
	}
	return p
}

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.LittleEndian.AppendUint16(dst, uint16(len(field))), field...)
}

func cutField(p []byte) (field, rest []byte) {
	end := 2 + int(binary.LittleEndian.Uint16(p))
	return p[2:end:end], p[end:]
}

func (p packed) key() []byte {
	key, _ := cutField(p)
	return key
}

// unpack returns a row that shares p's memory.
func (p packed) unpack(cells []cell.Cell) cell.Row {
	key, rest := cutField(p)
	row := cell.Row{Key: key, Cells: cells}
	var family string
	for len(rest) > 0 {
		row.Cells = append(row.Cells, cell.Cell{})
		c := &row.Cells[len(row.Cells)-1]
		var name []byte
		if name, rest = cutField(rest); string(name) != family {
			family = string(name)
		}
		c.Qualifier, rest = cutField(rest)
		c.Value, rest = cutField(rest)
		c.Family, c.Kind, c.Timestamp, rest = family, cell.Put, int64(binary.LittleEndian.Uint64(rest)), rest[8:]
	}
	return row
}

// withCells returns the newest cells of a row once others are stored. After a marker
// or a cell that expires, only storage can tell.
func withCells(row cell.Row, stored []cell.Cell) (_ cell.Row, ok bool) {
	size := 0
	for _, c := range stored {
		if size += c.Size(len(row.Key)); c.Kind != cell.Put || c.TTL != 0 || size > MaxRowSize {
			return cell.Row{}, false
		}
		switch i, exists := slices.BinarySearchFunc(row.Cells, c, cell.CompareColumns); {
		case !exists:
			row.Cells = slices.Insert(row.Cells, i, c)
		case c.Timestamp >= row.Cells[i].Timestamp:
			row.Cells[i] = c
		}
	}
	return row, true
}
