package derive

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// All indexes of a table share one other table. Its family x has two kinds of row:
//
//	e ID VALUES KEY    an entry. KEY is the row's, less its salt, so that ties sort by it.
//	                   The one cell holds the salt, then the length of KEY in two bytes.
//	u ID VALUES        a unique value. Each row that claims it has an empty cell,
//	                   whose qualifier is its key. Only a copy can bring in a second.
const (
	EntryFamily = "x"
	// MaxEntry leaves room for what HBase adds to a key to find its region.
	MaxEntry = 32000
)

// Entry is one cell of the index table: an entry proper, or a claim.
type Entry struct {
	Index                 *layout.Index
	Key, Qualifier, Value []byte
}

// Claim reports whether it stands for a unique value.
func (e Entry) Claim() bool { return e.Key[0] == layout.ClaimKind }

// Equal reports whether both are the same cell.
func (e Entry) Equal(other Entry) bool {
	return bytes.Equal(e.Key, other.Key) && bytes.Equal(e.Qualifier, other.Qualifier)
}

// Without returns the entries that are not among others.
func Without(entries, others []Entry) []Entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return slices.ContainsFunc(others, e.Equal) })
}

// Cell returns what to store.
func (e Entry) Cell(stamp int64) cell.Cell {
	return cell.Cell{Family: EntryFamily, Qualifier: e.Qualifier, Timestamp: stamp, Kind: cell.Put, Value: e.Value}
}

// Stored returns the entry that a cell of an index's row holds.
func Stored(x *layout.Index, key []byte, c cell.Cell) Entry {
	return Entry{Index: x, Key: key, Qualifier: c.Qualifier, Value: c.Value}
}

// Owner returns the key of the row that it stands for.
func (e Entry) Owner() ([]byte, error) {
	if e.Claim() && len(e.Qualifier) > 0 {
		return e.Qualifier, nil
	}
	if salt := len(e.Value) - 2; salt >= 0 {
		if n := int(binary.BigEndian.Uint16(e.Value[salt:])); salt+n > 0 && n < len(e.Key) {
			return slices.Concat(e.Value[:salt], e.Key[len(e.Key)-n:]), nil
		}
	}
	return nil, fmt.Errorf("index row %q: %w; take the index out of the schema, and add it again", e.Key, store.ErrCorrupt)
}

// EntryKey returns where a record of t is in an index, or nil for a nil record.
func EntryKey(t *layout.Table, x *layout.Index, rowKey []byte, r layout.Record) []byte {
	if r == nil {
		return nil
	}
	key, _ := x.Recipe.Append(make([]byte, 0, 48+len(rowKey)), indexedValues(x, r)) // the ordered form holds any value
	return append(key, rowKey[t.Recipe.SaltLength():]...)
}

// claimKey returns nil for a record with a NULL among the values. As in SQL, that
// collides with none.
func claimKey(x *layout.Index, r layout.Record) []byte {
	values := indexedValues(x, r)
	for i, v := range values {
		if v == nil {
			return nil
		}
		if x.IgnoreCase && x.Fields[i].Type.Kind == value.String {
			values[i] = strings.ToLower(strings.ToUpper(v.(string)))
		}
	}
	key, _ := x.Recipe.Append(nil, values)
	key[0] = layout.ClaimKind
	return key
}

func indexedValues(x *layout.Index, r layout.Record) []any {
	values := make([]any, len(x.Fields))
	for i, f := range x.Fields {
		values[i] = r[f.Position]
	}
	return values
}

func (r *Rules) entries(row cell.Row) (entries []Entry, _ error) {
	if len(r.Indexes) == 0 {
		return nil, nil
	}
	record, err := r.DecodeFields(row, r.indexed)
	if err != nil || record == nil {
		return nil, err
	}
	for c := range layout.Pairs(row.Cells, nil) {
		if c.TTL != 0 && r.Indexed(c) {
			return nil, refuseOwnTTL(r.Table, row.Key, c)
		}
	}
	salt := r.Recipe.SaltLength()
	owner := binary.BigEndian.AppendUint16(slices.Clone(row.Key[:salt]), uint16(len(row.Key)-salt))
	for _, x := range r.Indexes {
		if record[x.Fields[0].Position] == nil && x.Expires(r.Descriptor) {
			continue
		}
		key := EntryKey(r.Table, x, row.Key, record)
		if len(key) > MaxEntry {
			return nil, store.Invalidf("table %q, row (%s), index %q: the indexed values and the row key take %d bytes, and the limit is %d",
				r.Name, r.Recipe.Describe(record), x.Name, len(key), MaxEntry)
		}
		entries = append(entries, Entry{Index: x, Key: key, Value: owner})
		if !x.Unique {
			continue
		}
		if key := claimKey(x, record); key != nil {
			entries = append(entries, Entry{Index: x, Key: key, Qualifier: row.Key})
		}
	}
	return entries, nil
}

// Has reports whether a row has the entry or the claim. One that cannot be read has none.
func (r *Rules) Has(row cell.Row, e Entry) bool {
	entries, _ := r.entries(row)
	return slices.ContainsFunc(entries, e.Equal)
}

// Duplicate returns the error for a claim on a value that another row holds.
func (r *Rules) Duplicate(claim Entry, holder cell.Row) error {
	record, _ := r.DecodeFields(holder, r.indexed)
	return fmt.Errorf("table %q, index %q, %s: %w (%s)", r.Name, claim.Index.Name,
		claim.Index.Recipe.Describe(indexedValues(claim.Index, record)), store.ErrDuplicate, r.Recipe.Describe(record))
}

// Selection reads enough of a row for [Rules.Has], and for [Rules.Diff] of a table
// with no mirrors.
func (r *Rules) Selection() store.Select { return store.Select{Filter: r.ValuesOnlyOf(r.indexed)} }

// EntryStamp returns the least stamp at which entries last as long as their row.
func (r *Rules) EntryStamp(row cell.Row) (stamp int64) {
	for _, c := range row.Cells {
		if r.Lifetime > 0 && layout.Substantial(c) {
			stamp = max(stamp, c.Timestamp)
		}
	}
	return stamp
}

// Indexed reports whether some index has the cell's value.
func (r *Rules) Indexed(c *cell.Cell) bool {
	f := r.FieldOf(c)
	return f != nil && f.Family != nil && r.indexed[f.Position]
}
