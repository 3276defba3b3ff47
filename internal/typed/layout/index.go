package layout

import (
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// All indexes of a table share one other table, with one family and three kinds
// of row. The ID of an index is a digest of its definition and of this format.
//
//	e ID VALUES ROWKEY    an entry; its value is the length of ROWKEY, in two bytes
//	u ID VALUES           the claim on a unique value; its value is a token, then ROWKEY
//	s                     a column for each ID, which says whether queries may use it
const (
	IndexFamily = "x"
	StateRow    = "s"
	EntryKind   = 'e'
	ClaimKind   = 'u'

	indexSuffix = "-index"
	indexFormat = 1
	idLength    = 4
	tokenLength = 8
	// MaxEntry leaves room for what HBase adds to a key to find its region.
	MaxEntry = 32000
)

// IndexTable returns the name of the table that holds a table's indexes.
func IndexTable(table string) string { return table + indexSuffix }

func (t *Table) compileIndex(x *Index) error {
	switch {
	case len(x.On) == 0:
		return errors.New("it needs at least one field, as in by_name: [name]")
	case x.IgnoreCase && !x.Unique:
		return errors.New("ignore_case is for a unique index")
	}
	x.Fields = nil
	var fields []rowkey.Field
	definition := fmt.Appendf(nil, "%d %q %v %v", indexFormat, x.Name, x.Unique, x.IgnoreCase)
	for _, name := range x.On {
		f, err := t.Field(name)
		switch {
		case err != nil:
			return err
		case f.Dynamic():
			return fmt.Errorf("%q holds dynamic columns, which cannot be indexed; give the family a mirror", name)
		case f.Family == nil:
			definition = fmt.Appendf(definition, " %d %v", f.Position, f.Type.Definition())
		default:
			definition = fmt.Appendf(definition, " %q %q %v", f.Family.Name, f.Column.Stored, f.Type.Definition())
		}
		x.Fields, fields = append(x.Fields, f), append(fields, rowkey.Field{Name: f.Name, Type: f.Type})
	}
	digest := sha256.Sum256(definition)
	x.ID = digest[:idLength:idLength]
	x.Recipe = rowkey.ForIndex(x.Prefix(EntryKind), fields)
	return nil
}

// CheckExpiry fails if the descriptor lets a field after the first expire, which
// would leave the row without its entry. The schema need not have set that time to live.
func (x *Index) CheckExpiry(d store.Table) error {
	for _, f := range x.Fields[1:] {
		if f.Family == nil {
			continue
		}
		if family, _ := d.Family(f.Family.Name); family.TTL() > 0 {
			return fmt.Errorf("%q can expire, which would move the row in the index; only the first field may", f.Name)
		}
	}
	return nil
}

// Adopt returns an index of a later version of the schema in terms of t's
// fields, or nil if t lacks one of them.
func (t *Table) Adopt(x *Index) *Index {
	adopted := *x
	if t.compileIndex(&adopted) != nil || !slices.Equal(adopted.ID, x.ID) {
		return nil
	}
	return &adopted
}

// Prefix returns what the keys of the index's entries, or claims, start with.
func (x *Index) Prefix(kind byte) []byte { return append([]byte{kind}, x.ID...) }

// Values picks the indexed values out of a record.
func (x *Index) Values(r Record) []any {
	values := make([]any, len(x.Fields))
	for i, f := range x.Fields {
		values[i] = r[f.Position]
	}
	return values
}

// EntryKey returns the key of a record's entry. A nil record has none, and nor
// has one whose first indexed field is NULL.
func (x *Index) EntryKey(rowKey []byte, r Record) []byte {
	if r == nil || r[x.Fields[0].Position] == nil {
		return nil
	}
	key, _ := x.Recipe.Append(make([]byte, 0, 48+len(rowKey)), x.Values(r)) // the ordered form holds any value
	return append(key, rowKey...)
}

// ClaimKey returns the key of a record's claim. As in SQL, a record with a NULL
// among the indexed values collides with none, so it has no claim.
func (x *Index) ClaimKey(r Record) []byte {
	if r == nil || !x.Unique {
		return nil
	}
	values := x.Values(r)
	for i, v := range values {
		if v == nil {
			return nil
		}
		if x.IgnoreCase && x.Fields[i].Type.Kind == value.String {
			values[i] = strings.ToLower(strings.ToUpper(v.(string)))
		}
	}
	key, _ := x.Recipe.Append(nil, values)
	key[0] = ClaimKind
	return key
}

// Entry returns the row of an entry, given its key and the data row's.
func (x *Index) Entry(key, rowKey []byte, stamp int64) (cell.Row, error) {
	if len(key) > MaxEntry {
		return cell.Row{}, store.Invalidf("index %q: the indexed values and the row key take %d bytes, and the limit is %d", x.Name, len(key), MaxEntry)
	}
	return indexRow(key, binary.BigEndian.AppendUint16(nil, uint16(len(rowKey))), stamp), nil
}

// Claim returns the row of a claim. The token tells it from any other claim by
// the same owner.
func Claim(key, owner []byte, token uint64, stamp int64) cell.Row {
	return indexRow(key, append(binary.BigEndian.AppendUint64(nil, token), owner...), stamp)
}

func indexRow(key, content []byte, stamp int64) cell.Row {
	return cell.Row{Key: key, Cells: []cell.Cell{{Family: IndexFamily, Timestamp: stamp, Kind: cell.Put, Value: content}}}
}

// Owner returns the key of the data row that an entry or a claim stands for.
func Owner(row cell.Row) ([]byte, error) {
	content := row.Value(IndexFamily, nil)
	if row.Key[0] == ClaimKind && len(content) > tokenLength {
		return content[tokenLength:], nil
	}
	if row.Key[0] == EntryKind && len(content) == 2 {
		if n := int(binary.BigEndian.Uint16(content)); n > 0 && n < len(row.Key) {
			return row.Key[len(row.Key)-n:], nil
		}
	}
	return nil, fmt.Errorf("index row %q: %w; drop the index table and run widerow index rebuild", row.Key, store.ErrCorrupt)
}

// IndexRows returns the rows of the index table for a record that is loaded in
// bulk into a new table, with its cells stamped no later than stamp. Nothing
// checks unique values.
func (t *Table) IndexRows(rowKey []byte, r Record, stamp int64) ([]cell.Row, error) {
	var rows []cell.Row
	for _, x := range t.Indexes {
		if key := x.EntryKey(rowKey, r); key != nil {
			entry, err := x.Entry(key, rowKey, stamp)
			if err != nil {
				return nil, t.rowError(r, err)
			}
			rows = append(rows, entry)
		}
		if key := x.ClaimKey(r); key != nil {
			rows = append(rows, Claim(key, rowKey, 0, stamp))
		}
	}
	return rows, nil
}

// NeedsChecks reports whether writing takes more than [Table.Row] and
// [Table.IndexRows]: the table has a unique index or a mirror.
func (t *Table) NeedsChecks() bool {
	return t.Mirrored() || slices.ContainsFunc(t.Indexes, func(x *Index) bool { return x.Unique })
}
