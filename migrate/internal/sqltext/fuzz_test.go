package sqltext

import (
	"reflect"
	"slices"
	"strings"
	"testing"
)

// A statement that is taken for a harmless one would let a migration go wrong unnoticed.
func FuzzCommentsAndStringsHideNothing(f *testing.F) {
	f.Add("plain")
	f.Add("it's; \\ DROP TABLE `x` -- \"中\" /*")
	f.Fuzz(func(t *testing.T, text string) {
		literal := "'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(text) + "'"
		comment := "/* " + strings.ReplaceAll(text, "/", "") + " */"
		line := "-- " + strings.ReplaceAll(text, "\n", "") + "\n"
		want := Classify("ALTER TABLE o DROP b", "d")
		for _, sql := range []string{
			"ALTER TABLE o COMMENT " + literal + ", DROP b",
			"ALTER TABLE o ADD INDEX " + Quote(text) + " (a), DROP b",
			comment + "ALTER" + comment + "TABLE o DROP b",
			line + "ALTER TABLE " + line + "o DROP b",
		} {
			if got := Classify(sql, "d"); !reflect.DeepEqual(got, want) {
				t.Errorf("%q is taken for %+v", sql, got)
			}
		}
		if got := Labels("enum(" + literal + ",'z')"); !slices.Equal(got, []string{text, "z"}) {
			t.Errorf("the label %s read back as %q", literal, got)
		}
	})
}
