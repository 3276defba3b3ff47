package tabular

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"
)

var mysqlEscapes = map[byte]byte{'0': 0, 'b': '\b', 'n': '\n', 'r': '\r', 't': '\t', 'Z': 0x1a}

// mysqlSplitter reads what SELECT ... INTO OUTFILE and mysql --batch write, where a
// backslash escapes. Comma-separated values may also be enclosed in quotes.
type mysqlSplitter struct {
	in        *bufio.Reader
	separator string
	line      int
}

func (s *mysqlSplitter) next() (Row, error) {
	row := Row{Line: s.line + 1}
	var source []byte
	for {
		part, err := s.in.ReadSlice('\n')
		if source = append(source, part...); len(source) > MaxRowBytes {
			return row, errRowTooLong
		}
		if errors.Is(err, bufio.ErrBufferFull) {
			continue
		}
		if err != nil && (!errors.Is(err, io.EOF) || len(source) == 0) {
			return row, err
		}
		s.line++
		// A line break inside a value has an odd number of backslashes before it.
		text := bytes.TrimSuffix(source, []byte("\n"))
		if err != nil || (len(text)-len(bytes.TrimRight(text, `\`)))%2 == 0 {
			row.Source = strings.TrimSuffix(string(text), "\r")
			row.Values, row.Fault = s.split(row.Source)
			return row, nil
		}
	}
}

func (s *mysqlSplitter) split(rest string) (values []Value, _ error) {
	for separator, more := s.separator, true; more; {
		end := separator
		quoted := s.separator != "\t" && strings.HasPrefix(rest, `"`)
		if quoted {
			end, rest = `"`, rest[1:]
		}
		null := !quoted && (rest == `\N` || strings.HasPrefix(rest, `\N`+separator))
		var text []byte
		for ; rest != "" && !strings.HasPrefix(rest, end); rest = rest[1:] {
			c := rest[0]
			if c == '\\' && len(rest) > 1 {
				rest = rest[1:]
				if c = rest[0]; c == '0' || mysqlEscapes[c] != 0 {
					c = mysqlEscapes[c]
				}
			}
			text = append(text, c)
		}
		if quoted {
			var closed bool
			if rest, closed = strings.CutPrefix(rest, end); !closed || rest != "" && !strings.HasPrefix(rest, separator) {
				return nil, fmt.Errorf("value %d has a quote that is not closed or not escaped", len(values)+1)
			}
		}
		if values = append(values, Value{Kind: Exact, Text: string(text)}); null {
			values[len(values)-1] = Value{Kind: Null}
		}
		rest, more = strings.CutPrefix(rest, separator)
	}
	return values, nil
}
