// Package mutate holds HBase's rules for conditions, increments and appends, for
// whatever works out a change without HBase.
package mutate

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// Accumulates reports whether a mutation builds on stored values.
func Accumulates(m *store.Mutation) bool {
	return m.Action == store.ActionIncrement || m.Action == store.ActionAppend
}

// Nonce returns what identifies a change, or zero.
func Nonce(change store.Change) store.Nonce {
	for i := range change.Mutations {
		if nonce := change.Mutations[i].Nonce; nonce.ID != 0 {
			return nonce
		}
	}
	return store.Nonce{}
}

// Read returns the get whose result decides a condition.
func Read(c *store.Condition, row []byte) store.Get {
	get := store.Get{Row: row, Select: store.Select{Time: c.Time}}
	if c.Filter == nil {
		get.Columns = []store.Column{{Family: c.Family, Qualifier: c.Qualifier}}
	} else {
		// HBase shows a condition's filter all families at once. The empty list passes
		// everything and needs every family, so that none is deferred.
		get.Filter = filter.And{c.Filter, filter.And{}}
	}
	return get
}

// Holds decides a condition, given the cells that [Read] found.
func Holds(c *store.Condition, found []cell.Cell) bool {
	switch {
	case c.Filter != nil:
		return len(found) > 0
	case len(c.Value) == 0:
		return (len(found) == 0 || len(found[0].Value) == 0) != (c.Op == filter.NotEqual)
	}
	return len(found) > 0 && c.Op.Holds(bytes.Compare(c.Value, found[0].Value))
}

// Combine returns the value that an increment or an append makes of a stored one.
func Combine(m *store.Mutation, old *cell.Cell, operand []byte) ([]byte, error) {
	if m.Action == store.ActionAppend {
		return slices.Concat(old.Value, operand), nil
	}
	if len(old.Value) != 8 {
		return nil, store.Invalidf("row %q, column %s:%s is not a counter: it is %d bytes wide, not 8",
			m.Row, old.Family, old.Qualifier, len(old.Value))
	}
	return binary.BigEndian.AppendUint64(nil, binary.BigEndian.Uint64(old.Value)+binary.BigEndian.Uint64(operand)), nil
}

// Split returns the mutations that write a row's cells, in order. Each is either puts
// or markers, and has one TTL.
func Split(row cell.Row) (ms []store.Mutation) {
	for cells := row.Cells; len(cells) > 0; {
		first := cells[0]
		n := slices.IndexFunc(cells, func(c cell.Cell) bool {
			return c.TTL != first.TTL || c.Kind.IsMarker() != first.Kind.IsMarker()
		})
		if n < 0 {
			n = len(cells)
		}
		m := store.Mutation{Row: row.Key, Cells: cells[:n:n], TTL: first.TTL}
		if first.Kind.IsMarker() {
			m.Action = store.ActionDelete
		}
		ms, cells = append(ms, m), cells[n:]
	}
	return ms
}
