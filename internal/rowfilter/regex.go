package rowfilter

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/rowfilter/javaregex"
)

func (b builder) regexOrder(c filter.Regex) func([]byte) int {
	re, err := javaregex.Compile(c.Pattern, c.Flags)
	if err != nil {
		b.run.fail(err)
	}
	decode := b.decoder(c.Charset)
	var text []rune
	return func(stored []byte) int {
		if b.run.Err != nil {
			return 0 // one match has used up the time limit; do not spend it on every cell
		}
		text = text[:0]
		for rest := decode(stored); len(rest) > 0; {
			r, size := utf8.DecodeRune(rest)
			text, rest = append(text, r), rest[size:]
		}
		found, err := re.Find(text)
		if err != nil {
			b.run.fail(err)
		}
		return equalIf(found)
	}
}

// decoder returns a conversion from the charset to UTF-8.
func (b builder) decoder(charset string) func([]byte) []byte {
	if charset == "" || strings.EqualFold(charset, "UTF-8") {
		return func(stored []byte) []byte { return stored }
	}
	encoding, err := ianaindex.IANA.Encoding(charset)
	if err != nil || encoding == nil {
		b.run.fail(fmt.Errorf("RegexStringComparator's charset %q is not supported; use one such as UTF-8, ISO-8859-1 or GBK", charset))
		return nil
	}
	decoder := encoding.NewDecoder()
	return func(stored []byte) []byte {
		text, err := decoder.Bytes(stored)
		if err != nil {
			b.run.fail(fmt.Errorf("reading a cell as %s: %w", charset, err))
		}
		return text
	}
}
