package sqltext

import (
	"slices"
	"strings"
	"testing"
)

// A word that a comment or a string swallowed would let a migration go wrong unnoticed.
func FuzzCommentsAndStringsHideNothing(f *testing.F) {
	f.Add("plain")
	f.Add(child)
	f.Add("it's; \\ DROP TABLE `x` -- \"中\" /*")
	f.Fuzz(func(t *testing.T, text string) {
		ForeignKeys(text)
		comment := "/* " + strings.ReplaceAll(text, "/", "") + " */"
		line := "-- " + strings.ReplaceAll(text, "\n", "") + "\n"
		want := "a " + Literal(text) + " " + Quote(text) + " z"
		for mode, sql := range map[Mode]string{
			0:                  "a" + comment + Literal(text) + line + Quote(text) + "/*!50100 z*/",
			ANSIQuotes:         "a " + Literal(text) + ` "` + strings.ReplaceAll(text, `"`, `""`) + `" z`,
			NoBackslashEscapes: "a '" + strings.ReplaceAll(text, "'", "''") + "' " + Quote(text) + " z",
		} {
			if got := Lex(sql, mode).String(); got != want {
				t.Errorf("%q is read as %q", sql, got)
			}
		}
		if got := Labels("enum(" + Literal(text) + ",'z')"); !slices.Equal(got, []string{text, "z"}) {
			t.Errorf("the label %q read back as %q", text, got)
		}
	})
}
