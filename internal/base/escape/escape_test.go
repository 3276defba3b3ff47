package escape

import (
	"bytes"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestForms(t *testing.T) {
	for _, c := range []struct{ raw, text, ascii string }{
		{"", "", ""},
		{`a "b" ~`, `a "b" ~`, `a "b" ~`},
		{"张三", "张三", `\xE5\xBC\xA0\xE4\xB8\x89`},
		{"é\xFF\xE5\xBC", `é\xFF\xE5\xBC`, `\xC3\xA9\xFF\xE5\xBC`},
		{"\x1b[2J\n\x7f", `\x1B[2J\x0A\x7F`, `\x1B[2J\x0A\x7F`},
		{"\u202e\u009b", `\xE2\x80\xAE\xC2\x9B`, `\xE2\x80\xAE\xC2\x9B`},
		{`\x41`, `\x5Cx41`, `\x5Cx41`},
	} {
		if got := Text([]byte(c.raw)); got != c.text {
			t.Errorf("Text(%q) = %s, want %s", c.raw, got, c.text)
		}
		if got := ASCII([]byte(c.raw)); got != c.ascii {
			t.Errorf("ASCII(%q) = %s, want %s", c.raw, got, c.ascii)
		}
	}
}

func TestParseKeepsWhatIsNoEscape(t *testing.T) {
	for text, want := range map[string]string{`\xff\xFF`: "\xff\xff", `C:\xyz\n`: `C:\xyz\n`, `\x4`: `\x4`, `\x\x41\x`: `\xA\x`} {
		if got := Parse(text); string(got) != want {
			t.Errorf("Parse(%s) = %q, want %q", text, got, want)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	for _, seed := range []string{"", "张三\xff", `\x41\`, "\x00\r\n", "\ufffd\ufeff"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, raw []byte) {
		for _, text := range []string{Text(raw), ASCII(raw)} {
			if !bytes.Equal(Parse(text), raw) || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
				t.Errorf("%q prints as %q and reads back as %q", raw, text, Parse(text))
			}
		}
	})
}
