package derive

import (
	"fmt"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

func TestEntriesHaveAFixedFormat(t *testing.T) {
	d := store.NewTable("t", "f", layout.Reserved).With(layout.Attribute, `tables: {t: {key: "{id|salt 4}{id}", families: {f: {columns: {a: string, b: int8}}},
  indexes: {x: [b, a], y: {fields: [a], unique: true, ignore_case: true}}}}`)
	r, err := Compile(d, nil)
	if err != nil {
		t.Fatal(err)
	}
	row, err := r.Row(layout.Record{"k", "Bo", nil}, 1)
	if err != nil {
		t.Fatal(err)
	}
	effects, err := r.Diff(cell.Row{}, row)
	got := ""
	for _, e := range effects.Added {
		owner, _ := e.Owner()
		got += fmt.Sprintf("%q %q %q of %s\n", e.Key, e.Qualifier, e.Value, owner)
	}
	const want = `"e\x00\xc4\xea\x8f\x00\x01Bo\x00\x01k" "" "3\x00\x01" of 3k
"e\n\xba\xb4c\x01Bo\x00\x01k" "" "3\x00\x01" of 3k
"u\n\xba\xb4c\x01bo\x00\x01" "3k" "" of 3k
`
	if got != want || err != nil {
		t.Errorf("got\n%s(%v), want\n%s", got, err, want)
	}
}
