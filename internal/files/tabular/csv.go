package tabular

import (
	"errors"
	"fmt"
	"io"
	"strings"
)

// csvSplitter reads RFC 4180 with any separator. It stands in for encoding/csv,
// which turns CRLF inside a value into LF, takes a separator of one character
// only, and cannot read quotes as text.
//
// Spaces may surround a quoted value, and a quote inside another value is text.
type csvSplitter struct {
	lines     *lines
	separator string
	quotes    bool // whether they enclose values
	seen      quoteUse

	rest   string // of the current line
	source strings.Builder
}

// quoteUse is how a file has used quotes so far.
type quoteUse struct {
	firstOpened int  // the line of the first value that starts with one
	doubled     bool // "" inside an enclosed value
	stray       bool // one that no writer of enclosed values would leave
}

// openQuoteError reports a quote that may have swallowed the rows after it.
type openQuoteError struct{ line int }

func (e openQuoteError) Error() string {
	return fmt.Sprintf("line %d opens a quote that is not closed properly; close it, or pass --quotes text if the file's quotes are part of its values", e.line)
}

var errAfterQuote = errors.New("a quoted value goes on after its closing quote; double the quotes inside it, or pass --quotes text")

func (s *csvSplitter) next() (row Row, err error) {
	for s.rest = ""; strings.Trim(s.rest, "\r\n") == ""; {
		if s.rest, err = s.lines.next(); err != nil {
			return row, err
		}
	}
	row.Line, row.Values = s.lines.number, make([]Value, 0, min(strings.Count(s.rest, s.separator)+1, MaxColumns))
	s.source.Reset()
	s.source.WriteString(s.rest)
	for more := true; more && row.Fault == nil; {
		var v Value
		if v, more, err = s.value(); errors.Is(err, errAfterQuote) && s.lines.number == row.Line {
			row.Fault = err
		} else if errors.Is(err, errAfterQuote) || errors.Is(err, io.EOF) {
			return row, openQuoteError{row.Line}
		} else if err != nil {
			return row, err
		}
		if row.Values = append(row.Values, v); more && len(row.Values) > MaxColumns {
			return row, fmt.Errorf("line %d has more than the limit of %d columns", row.Line, MaxColumns)
		}
	}
	row.Source = strings.TrimRight(s.source.String(), "\r\n")
	return row, nil
}

// value reads one value, and reports whether another follows.
func (s *csvSplitter) value() (_ Value, more bool, _ error) {
	inside, opens := strings.CutPrefix(s.skipSpaces(s.rest), `"`)
	if !opens || !s.quotes {
		var text string
		if text, s.rest, more = strings.Cut(s.rest, s.separator); !more {
			text = strings.TrimRight(text, "\r\n")
		}
		s.seen.stray = s.seen.stray || strings.Contains(text, `"`)
		return Value{Kind: Typed, Text: text}, more, nil
	}
	if s.rest = inside; s.seen.firstOpened == 0 {
		s.seen.firstOpened = s.lines.number
	}
	text, err := s.enclosed()
	if err != nil {
		return Value{}, false, err
	}
	if s.rest, more = strings.CutPrefix(s.skipSpaces(s.rest), s.separator); !more && strings.Trim(s.rest, "\r\n\x1a") != "" {
		s.seen.stray = true
		return Value{}, false, errAfterQuote
	}
	s.seen.doubled = s.seen.doubled || strings.Contains(text, `"`)
	return Value{Kind: Typed, Text: text, enclosed: true}, more, nil
}

// skipSpaces passes over padding, which a file with tabs does not have.
func (s *csvSplitter) skipSpaces(text string) string {
	if strings.ContainsAny(s.separator, " \t") {
		return text
	}
	return strings.TrimLeft(text, " ")
}

// enclosed reads up to the closing quote, and past it.
func (s *csvSplitter) enclosed() (_ string, err error) {
	var text strings.Builder
	for {
		part, after, found := strings.Cut(s.rest, `"`)
		text.WriteString(part)
		switch s.rest = after; {
		case !found:
			if s.rest, err = s.lines.next(); err != nil {
				return "", err
			}
			if s.source.WriteString(s.rest); s.source.Len() > MaxRowBytes {
				return "", errRowTooLong
			}
		case strings.HasPrefix(after, `"`):
			text.WriteByte('"')
			s.rest = after[1:]
		default:
			return text.String(), nil
		}
	}
}
