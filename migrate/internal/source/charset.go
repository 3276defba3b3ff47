package source

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/korean"
	"golang.org/x/text/encoding/simplifiedchinese"
	"golang.org/x/text/encoding/traditionalchinese"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// charsets turns text into UTF-8, by MySQL's name of its character set.
var charsets = map[string]func(string) (string, error){
	"": unchanged, "binary": unchanged, "ascii": unchanged, "utf8": unchanged, "utf8mb3": unchanged, "utf8mb4": unchanged,
	"latin1":  fromLatin1,
	"latin2":  decodeWith(charmap.ISO8859_2),
	"cp1250":  decodeWith(charmap.Windows1250),
	"cp1251":  decodeWith(charmap.Windows1251),
	"gbk":     decodeWith(simplifiedchinese.GBK),
	"gb2312":  decodeWith(simplifiedchinese.GBK),
	"gb18030": decodeWith(simplifiedchinese.GB18030),
	"big5":    decodeWith(traditionalchinese.Big5),
	"cp932":   decodeWith(japanese.ShiftJIS),
	"euckr":   decodeWith(korean.EUCKR),
	"ucs2":    decodeWith(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
	"utf16":   decodeWith(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)),
	"utf16le": decodeWith(unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)),
	"utf32":   decodeWith(utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM)),
}

func unchanged(text string) (string, error) { return text, nil }

// fromLatin1 reads MySQL's latin1: Windows-1252, whose five gaps stand for themselves.
func fromLatin1(raw string) (string, error) {
	text := make([]byte, 0, len(raw))
	for _, b := range []byte(raw) {
		r := charmap.Windows1252.DecodeByte(b)
		if r == utf8.RuneError {
			r = rune(b)
		}
		text = utf8.AppendRune(text, r)
	}
	return string(text), nil
}

func decodeWith(e encoding.Encoding) func(string) (string, error) {
	return func(raw string) (string, error) {
		text, err := e.NewDecoder().String(raw)
		if err == nil && strings.ContainsRune(text, utf8.RuneError) {
			// The decoder substitutes that character, but the text may also hold it.
			if back, _ := e.NewEncoder().String(text); back != raw {
				return "", fmt.Errorf("the text holds bytes that have no character in %v", e)
			}
		}
		return text, err
	}
}
