// Package pack turns values and cells into bytes and back, for a migration's
// journal, links and sort files. Numbers are varints, and byte strings have their
// length in front.
package pack

import (
	"encoding/binary"
	"fmt"
	"math"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// The tags of values.
const (
	null byte = iota
	signed
	unsigned
	single
	double
	text
	raw
)

// Bytes appends a byte string.
func Bytes[T ~string | ~[]byte](dst []byte, b T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// Value appends a value of a source row. Equal values give equal bytes, and none
// is a prefix of another. Integers of one sign keep their order, so that rows
// with neighbouring keys are stored together.
func Value(dst []byte, v any) []byte {
	switch v := v.(type) {
	case int64:
		return binary.BigEndian.AppendUint64(append(dst, signed), uint64(v))
	case uint64:
		return binary.BigEndian.AppendUint64(append(dst, unsigned), v)
	case float32:
		return binary.BigEndian.AppendUint32(append(dst, single), math.Float32bits(v))
	case float64:
		return binary.BigEndian.AppendUint64(append(dst, double), math.Float64bits(v))
	case string:
		return Bytes(append(dst, text), v)
	case []byte:
		return Bytes(append(dst, raw), v)
	}
	return append(dst, null)
}

// Values appends the values at some positions of a row.
func Values(dst []byte, row []any, positions []int) []byte {
	for _, i := range positions {
		dst = Value(dst, row[i])
	}
	return dst
}

// Cells appends a list of cells.
func Cells(dst []byte, cells []cell.Cell) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(cells)))
	for i := range cells {
		c := &cells[i]
		dst = binary.AppendUvarint(append(dst, byte(c.Kind)), uint64(c.Timestamp))
		dst = Bytes(Bytes(Bytes(dst, c.Family), c.Qualifier), c.Value)
	}
	return dst
}

// Reader reads what the functions above appended. What it returns shares the
// input's memory. After damaged input it returns zero values, and Err says so.
type Reader struct {
	rest    []byte
	damaged bool
	family  string // the last one read, which saves a copy of the next
}

// NewReader returns a reader of b.
func NewReader(b []byte) *Reader { return &Reader{rest: b} }

// More reports whether input is left.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Err reports whether the input was damaged.
func (r *Reader) Err() error {
	if r.damaged {
		return fmt.Errorf("the migration's own records: %w", store.ErrCorrupt)
	}
	return nil
}

func (r *Reader) fail() { r.rest, r.damaged = nil, true }

func (r *Reader) take(n uint64) []byte {
	if n > uint64(len(r.rest)) {
		r.fail()
		return make([]byte, min(n, 8))
	}
	b := r.rest[:n:n]
	r.rest = r.rest[n:]
	return b
}

// Number reads a varint.
func (r *Reader) Number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// Bytes reads a byte string.
func (r *Reader) Bytes() []byte { return r.take(r.Number()) }

// Value reads a value.
func (r *Reader) Value() any {
	switch r.take(1)[0] {
	case null:
	case signed:
		return int64(binary.BigEndian.Uint64(r.take(8)))
	case unsigned:
		return binary.BigEndian.Uint64(r.take(8))
	case single:
		return math.Float32frombits(binary.BigEndian.Uint32(r.take(4)))
	case double:
		return math.Float64frombits(binary.BigEndian.Uint64(r.take(8)))
	case text:
		return string(r.Bytes())
	case raw:
		return r.Bytes()
	default:
		r.fail()
	}
	return nil
}

// Cells reads a list of cells and appends them to dst.
func (r *Reader) Cells(dst []cell.Cell) []cell.Cell {
	for n := r.Number(); n > 0 && !r.damaged; n-- {
		kind, stamp := cell.Kind(r.take(1)[0]), int64(r.Number())
		if family := r.Bytes(); string(family) != r.family {
			r.family = string(family)
		}
		dst = append(dst, cell.Cell{Kind: kind, Timestamp: stamp, Family: r.family, Qualifier: r.Bytes(), Value: r.Bytes()})
	}
	return dst
}
