package layout

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/store"
)

// The rows of an index table start with one of these, then the index's ID, which is
// a digest of its definition and of the format. Package derive gives the rest.
const (
	EntryKind = 'e'
	ClaimKind = 'u'

	// IndexFormat is the format of the index tables that this release writes.
	IndexFormat = 2

	indexSuffix = "-index"
	idLength    = 4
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
	definition := fmt.Appendf(nil, "%d %q %v %v", IndexFormat, x.Name, x.Unique, x.IgnoreCase)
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
	x.ID = Identify(definition)
	x.Recipe = rowkey.ForIndex(x.Prefix(EntryKind), fields)
	return nil
}

// Identify returns the ID of an index or a mirror, given all that decides its contents.
func Identify(definition []byte) []byte {
	digest := sha256.Sum256(definition)
	return digest[:idLength:idLength]
}

// Expires reports whether the descriptor lets the first field turn NULL with no
// write. Such an index leaves out the rows in which it is NULL.
func (x *Index) Expires(d store.Table) bool { return expires(x.Fields[0], d) }

func expires(f *Field, d store.Table) bool {
	if f.Family == nil {
		return false
	}
	family, _ := d.Family(f.Family.Name)
	return family.TTL() > 0
}

// CheckExpiry fails if the descriptor lets a field after the first expire, which
// would leave the row without its entry. The schema need not have set that time to live.
func (x *Index) CheckExpiry(d store.Table) error {
	for _, f := range x.Fields[1:] {
		if expires(f, d) {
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

// HasIndex reports whether the table has an index with the same definition.
func (t *Table) HasIndex(x *Index) bool {
	return slices.ContainsFunc(t.Indexes, func(y *Index) bool { return slices.Equal(x.ID, y.ID) })
}

// Prefix returns what the keys of the index's entries, or claims, start with.
func (x *Index) Prefix(kind byte) []byte { return append([]byte{kind}, x.ID...) }
