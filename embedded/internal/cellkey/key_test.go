package cellkey

import (
	"bytes"
	"cmp"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
)

// The bytes are the stored format: changing them needs a migration.
func TestStoredBytes(t *testing.T) {
	prefix := Space(7).AppendRow(nil, []byte("a\x00b"))
	const row = "\x00\x00\x00\x07a\x00\xffb\x00\x01"
	for _, test := range []struct{ got, want string }{
		{string(AppendCell(bytes.Clone(prefix), []byte("q"), 1, cell.Put)), row + "q\x00\x01\xff\xff\xff\xff\xff\xff\xff\xfe\xfb"},
		{string(AppendCell(bytes.Clone(prefix), nil, 2, cell.DeleteFamily)), row + "\x00\x00\xff\xff\xff\xff\xff\xff\xff\xfd\xf1"},
		{string(Header{}.Append(nil)), "\x00"},
		{string(Header{TTL: time.Second, Rewritten: true}.Append(nil)), "\x03\x00\x00\x00\x00\x00\x00\x03\xe8"},
	} {
		if test.got != test.want {
			t.Errorf("encoded %q, want %q", test.got, test.want)
		}
	}
}

func FuzzKeysSortAsCellsAndDecode(f *testing.F) {
	f.Add([]byte("a"), []byte(""), int64(5), []byte("a\x00"), []byte("\x01"), int64(5))
	f.Add([]byte("a\x00\x01"), []byte("\x00"), int64(0), []byte("a\x00\x01"), []byte("\x00\x00"), int64(9))
	f.Add([]byte("\xff"), []byte("q"), int64(1), []byte("\xff"), []byte("q"), cell.Latest)
	f.Fuzz(func(t *testing.T, rowA, qualifierA []byte, timeA int64, rowB, qualifierB []byte, timeB int64) {
		a := cell.Cell{Qualifier: qualifierA, Timestamp: timeA & cell.Latest, Kind: cell.Put}
		b := cell.Cell{Qualifier: qualifierB, Timestamp: timeB & cell.Latest, Kind: cell.DeleteVersion}
		keyA := AppendCell(Space(1).AppendRow(nil, rowA), a.Qualifier, a.Timestamp, a.Kind)
		keyB := AppendCell(Space(1).AppendRow(nil, rowB), b.Qualifier, b.Timestamp, b.Kind)
		if got, want := bytes.Compare(keyA, keyB), cmp.Or(bytes.Compare(rowA, rowB), cell.Compare(a, b)); got != want {
			t.Errorf("keys %q and %q compare as %d, their cells as %d", keyA, keyB, got, want)
		}
		prefix := keyA[:PrefixLen(keyA)]
		if next := AppendNextPrefix(nil, prefix); bytes.Compare(keyA, next) >= 0 || bytes.Compare(rowB, rowA) > 0 && bytes.Compare(keyB, next) < 0 {
			t.Errorf("the prefix after %q is %q, which does not part it from the next row", prefix, next)
		}
		column, timestamp, kind, ok := SplitSuffix(keyA[len(prefix):])
		if !ok || !bytes.Equal(RowOf(keyA), rowA) || !bytes.Equal(AppendDecoded(nil, column), qualifierA) || timestamp != a.Timestamp || kind != a.Kind {
			t.Errorf("key %q does not decode to row %q and %+v", keyA, rowA, a)
		}
	})
}
