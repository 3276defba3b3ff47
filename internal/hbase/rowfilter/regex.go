package rowfilter

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/ianaindex"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/rowfilter/javaregex"
)

func (b builder) regexOrder(c filter.Regex) func([]byte) int {
	re, err := javaregex.CompileWithin(c.Pattern, c.Flags, b.limits.RegexTime)
	if err != nil {
		b.run.fail(err)
	}
	decode := b.decoder(c.Charset)
	var text []rune
	// A pattern that stays just within the limit on cell after cell is as bad as one
	// that passes it. So each match has a hundredth free, and the excess adds up.
	var excess time.Duration
	return func(stored []byte) int {
		if b.run.Err != nil {
			return 0 // one match has used up the time limit; do not spend it on every cell
		}
		text = text[:0]
		for rest := decode(stored); len(rest) > 0; {
			r, size := utf8.DecodeRune(rest)
			text, rest = append(text, r), rest[size:]
		}
		start := time.Now()
		found, err := re.Find(text)
		if excess = max(0, excess+time.Since(start)-b.limits.RegexTime/100); err == nil && excess > 2*b.limits.RegexTime {
			err = fmt.Errorf("regular expression %.200q backtracks too much, on cell after cell; avoid nested repeats such as (a+)+", c.Pattern)
		}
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
