package cell

import "bytes"

// Row is a row key and some of its cells, in cell order.
type Row struct {
	Key   []byte
	Cells []Cell
	// Partial marks a piece of a row that may continue in the next result.
	Partial bool
}

// Empty reports whether the row has no cells, which is how a missing row reads.
func (r Row) Empty() bool { return len(r.Cells) == 0 }

// Newest returns the newest cell of a column.
func (r Row) Newest(family string, qualifier []byte) (Cell, bool) {
	for _, c := range r.Cells {
		if c.Family == family && bytes.Equal(c.Qualifier, qualifier) {
			return c, true
		}
	}
	return Cell{}, false
}

// Value returns the newest value of a column, or nil if the row lacks it.
func (r Row) Value(family string, qualifier []byte) []byte {
	c, _ := r.Newest(family, qualifier)
	return c.Value
}

// Clone returns a copy that shares no memory with r.
func (r Row) Clone() Row {
	size := len(r.Key)
	for i := range r.Cells {
		size += len(r.Cells[i].Qualifier) + len(r.Cells[i].Value)
	}
	buf := make([]byte, 0, size)
	keep := func(b []byte) []byte {
		buf = append(buf, b...)
		return buf[len(buf)-len(b) : len(buf) : len(buf)]
	}
	clone := Row{Key: keep(r.Key), Partial: r.Partial}
	if len(r.Cells) > 0 {
		clone.Cells = make([]Cell, len(r.Cells))
	}
	for i, c := range r.Cells {
		c.Qualifier, c.Value = keep(c.Qualifier), keep(c.Value)
		clone.Cells[i] = c
	}
	return clone
}

// PrefixEnd returns the smallest key above every key that starts with prefix,
// or nil, the open end, if there is none.
func PrefixEnd(prefix []byte) []byte {
	for i := len(prefix) - 1; i >= 0; i-- {
		if prefix[i] != 0xFF {
			return append(bytes.Clone(prefix[:i]), prefix[i]+1)
		}
	}
	return nil
}
