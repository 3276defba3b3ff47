package source

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
)

// normalizeJSON prints a document with MySQL's spacing and escapes. The server and
// the log's decoder agree on its content and order, but not on those, nor on how
// to print a double.
func normalizeJSON(text string) (string, error) { return respellJSON(text, jsonNumber) }

// normalizeJSON57 is for MySQL 5.7, which prints the double 2.0 as 2.
func normalizeJSON57(text string) (string, error) {
	return respellJSON(text, func(number string) string { return strings.TrimSuffix(jsonNumber(number), ".0") })
}

func (s *Server) jsonNormalizer() func(string) (string, error) {
	if !s.MariaDB && strings.HasPrefix(s.Version(), "5.") {
		return normalizeJSON57
	}
	return normalizeJSON
}

func respellJSON(text string, spell func(number string) string) (string, error) {
	if text == "" {
		return "null", nil // how MySQL reads a document that was stored empty
	}
	out := make([]byte, 0, len(text)+len(text)/4)
	for text != "" {
		n := 1
		switch c := text[0]; {
		case c == ' ':
		case c == ',' || c == ':':
			out = append(out, c, ' ')
		case c == '"':
			var err error
			if out, n, err = appendJSONString(out, text); err != nil {
				return "", err
			}
		case c == '-' || '0' <= c && c <= '9':
			n = len(text) - len(strings.TrimLeft(text, "0123456789+-.eE"))
			out = append(out, spell(text[:n])...)
		default:
			out = append(out, c)
		}
		text = text[n:]
	}
	return string(out), nil
}

// appendJSONString copies the string that text starts with, and returns its length.
func appendJSONString(out []byte, text string) ([]byte, int, error) {
	n, escaped := 1, false
	for ; n < len(text) && text[n] != '"'; n++ {
		if text[n] == '\\' {
			n, escaped = n+1, true
		}
	}
	if n++; n > len(text) {
		return nil, 0, errors.New("the JSON ends inside a string")
	}
	if !escaped {
		return append(out, text[:n]...), n, nil
	}
	var s string
	if err := json.Unmarshal([]byte(text[:n]), &s); err != nil {
		return nil, 0, err
	}
	if strings.HasPrefix(s, "base64:type") {
		s = strings.ReplaceAll(s, "\n", "") // only the server wraps binary values
	}
	out = append(out, '"')
	for _, c := range []byte(s) {
		switch i := strings.IndexByte("\"\\\b\f\n\r\t", c); {
		case i >= 0:
			out = append(out, '\\', `"\bfnrt`[i])
		case c < ' ':
			out = fmt.Appendf(out, `\u%04x`, c)
		default:
			out = append(out, c)
		}
	}
	return append(out, '"'), n, nil
}

// jsonNumber gives each double one spelling, and keeps integers and decimals.
func jsonNumber(number string) string {
	f, err := strconv.ParseFloat(number, 64)
	if err != nil || !strings.ContainsAny(number, ".eE") {
		return number
	}
	plain := strconv.FormatFloat(f, 'f', -1, 64)
	if !strings.Contains(plain, ".") {
		plain += ".0"
	}
	isDouble := strings.ContainsAny(number, "eE") || number == plain || f == math.Trunc(f) && number == strconv.FormatFloat(f, 'f', 1, 64)
	switch size := math.Abs(f); {
	case !isDouble:
		return number
	case size == 0 || size >= 1e-15 && (size < 1e15 || f != math.Trunc(f)):
		return plain
	}
	return strings.Replace(strconv.FormatFloat(f, 'e', -1, 64), "e+", "e", 1)
}
