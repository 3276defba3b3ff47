package source

import (
	"encoding/json"
	"testing"
	"unicode/utf8"
)

// Each document as the server prints it, and as the log's decoder does.
var documents = [][2]string{
	{`{"a": [1, true, null], "b, c": "x: y"}`, `{"a":[1,true,null],"b, c":"x: y"}`},
	{`"<\"\n\u0001张"`, `"\u003c\"\n\u0001张"`},
	{`[2.0, 2.50, 9007199254740993, -0.0]`, `[2.0,2.50,9007199254740993,-0.0]`},
	{`[1e15, 0.000015, 1e-20, 1e23]`, `[1000000000000000.0,1.5e-05,1e-20,99999999999999991611392.0]`},
	{`null`, ``},
}

func TestBothSpellingsOfADocumentBecomeTheServers(t *testing.T) {
	for _, spellings := range documents {
		for _, text := range spellings {
			if got, err := normalizeJSON(text); err != nil || got != spellings[0] {
				t.Errorf("normalizeJSON(%s) = %s, %v; want %s", text, got, err, spellings[0])
			}
		}
	}
}

func FuzzNormalizeJSON(f *testing.F) {
	for _, spellings := range documents {
		f.Add(spellings[1])
	}
	f.Fuzz(func(t *testing.T, text string) {
		once, err := normalizeJSON(text)
		if !json.Valid([]byte(text)) || !utf8.ValidString(text) {
			return
		}
		if twice, _ := normalizeJSON(once); err != nil || !json.Valid([]byte(once)) || twice != once {
			t.Errorf("%s became %s, then %s (%v)", text, once, twice, err)
		}
	})
}
