// Package escape prints arbitrary bytes as one line of text, and reads them back.
//
// A byte that cannot be shown is written \xNN, as HBase does. The backslash is
// always written that way, so [Parse] undoes both [Text] and [ASCII].
package escape

import (
	"encoding/hex"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text keeps visible UTF-8, such as Chinese, and escapes the rest: invalid
// bytes, control characters and invisible formatting characters.
func Text(b []byte) string {
	const ideographicSpace = '\u3000'
	return keeping(b, func(r rune) bool {
		return r != utf8.RuneError && (unicode.IsPrint(r) || r == ideographicSpace)
	})
}

// ASCII escapes all but printable ASCII, as HBase's Bytes.toStringBinary does.
func ASCII(b []byte) string {
	return keeping(b, func(r rune) bool { return ' ' <= r && r <= '~' })
}

func keeping(b []byte, keep func(rune) bool) string {
	const digits = "0123456789ABCDEF"
	var out strings.Builder
	out.Grow(len(b))
	for len(b) > 0 {
		r, size := utf8.DecodeRune(b)
		if r != '\\' && keep(r) {
			out.Write(b[:size])
		} else {
			for _, c := range b[:size] {
				out.Write([]byte{'\\', 'x', digits[c>>4], digits[c&0xF]})
			}
		}
		b = b[size:]
	}
	return out.String()
}

// Parse turns each \xNN into its byte. All else stands for itself, including a
// backslash that begins no such escape.
func Parse(text string) []byte {
	out := make([]byte, 0, len(text))
	for {
		before, after, found := strings.Cut(text, `\x`)
		out = append(out, before...)
		if !found {
			return out
		}
		if b, err := hex.DecodeString(after[:min(2, len(after))]); err == nil && len(b) == 1 {
			out, text = append(out, b[0]), after[2:]
		} else {
			out, text = append(out, `\x`...), after
		}
	}
}
