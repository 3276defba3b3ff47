package derive

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// Two requests are for a store that keeps indexes. They name columns of the reserved
// family that are never stored, so that they cross HBase's protocol as they are.
const (
	digestQualifier = "v"
	mendPrefix      = "x:"

	suspectEntry = 'e'
	suspectPlace = 'm'
)

// Unchanged returns the condition that a row's newest cells are still these. The
// store stamps such a change above every cell and marker of the row.
func Unchanged(row cell.Row) *store.Condition {
	return &store.Condition{Family: layout.Reserved, Qualifier: []byte(digestQualifier), Value: digest(row)}
}

// IsUnchanged reports whether a condition comes from [Unchanged].
func IsUnchanged(c *store.Condition) bool {
	return c != nil && c.Filter == nil && c.Family == layout.Reserved && string(c.Qualifier) == digestQualifier
}

// StillHolds tests a condition from [Unchanged].
func StillHolds(c *store.Condition, row cell.Row) bool { return bytes.Equal(c.Value, digest(row)) }

func digest(row cell.Row) []byte {
	sum := sha256.New()
	var header []byte
	for c := range layout.Pairs(row.Cells, nil) {
		if layout.Transient(*c) {
			continue
		}
		header = binary.BigEndian.AppendUint64(header[:0], uint64(c.Timestamp))
		for _, n := range []int{len(c.Family), len(c.Qualifier), len(c.Value)} {
			header = binary.AppendUvarint(header, uint64(n))
		}
		header = append(append(header, c.Family...), c.Qualifier...)
		sum.Write(header)
		sum.Write(c.Value)
	}
	return sum.Sum(nil)[:16]
}

// Mend asks a store to write all of a row's entries, as that row's writer. It also
// removes those of the suspects that the row does not have, and makes the places agree.
type Mend struct {
	Row      []byte
	Suspects []Entry
	Places   []Place
}

// Change returns the request.
func (m Mend) Change() store.Change {
	put := store.Put(m.Row).Set(layout.Reserved, []byte(mendPrefix), nil)
	put.Replica = true
	for _, e := range m.Suspects {
		put = put.Set(layout.Reserved, slices.Concat([]byte(mendPrefix), []byte{suspectEntry}, e.Key), e.Qualifier)
	}
	for _, p := range m.Places {
		put = put.Set(layout.Reserved, slices.Concat([]byte(mendPrefix), []byte{suspectPlace}, p.Mirror.ID, p.Subject), nil)
	}
	return store.Change{Mutations: []store.Mutation{put}}
}

// IsMend reports whether a change comes from [Mend.Change].
func IsMend(change store.Change) bool {
	if len(change.Mutations) != 1 {
		return false
	}
	m := &change.Mutations[0]
	return m.Replica && len(m.Cells) > 0 && m.Cells[0].Family == layout.Reserved && bytes.HasPrefix(m.Cells[0].Qualifier, []byte(mendPrefix))
}

// ReadMend is the inverse of [Mend.Change]. It leaves out places that the schema no longer has.
func (r *Rules) ReadMend(change store.Change) Mend {
	mend := Mend{Row: change.Mutations[0].Row}
	for _, c := range change.Mutations[0].Cells {
		switch rest, _ := bytes.CutPrefix(c.Qualifier, []byte(mendPrefix)); {
		case len(rest) < 2:
		case rest[0] == suspectEntry:
			mend.Suspects = append(mend.Suspects, Entry{Key: rest[1:], Qualifier: c.Value})
		case rest[0] == suspectPlace:
			for _, m := range r.Mirrors {
				if subject, ours := bytes.CutPrefix(rest[1:], m.ID); ours {
					if p, err := m.Place(mend.Row, subject); err == nil {
						mend.Places = append(mend.Places, p)
					}
				}
			}
		}
	}
	return mend
}

// Effects returns what the request does, given the whole row.
func (m Mend) Effects(r *Rules, row cell.Row) Effects {
	row.Key = m.Row
	entries, err := r.entries(row)
	return Effects{Kept: entries, Removed: Without(m.Suspects, entries), Places: m.Places, Spoiled: err}
}
