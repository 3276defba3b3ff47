package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"
)

// sheet streams the rows of one worksheet.
type sheet struct {
	book *workbook
	name string
	part io.Closer
	in   *elements
	line int // of the row last returned
	// ahead is the number of the row whose start has been read, or zero.
	ahead int
	// Merged cells that span rows: those to come, by first row, and those under way, by column.
	merges  []merge
	merging map[int]merge
}

type merge struct {
	column, top, bottom int
	value               Value
}

type cellXML struct {
	Place   string    `xml:"r,attr"`
	Style   int       `xml:"s,attr"`
	Type    string    `xml:"t,attr"`
	Formula *struct{} `xml:"f"`
	Value   *string   `xml:"v"`
	Inline  richText  `xml:"is"`
}

func (b *workbook) openSheet(name string) (*sheet, error) {
	part, err := b.open(b.paths[name], maxSheetBytes)
	if err != nil {
		return nil, damaged(err)
	}
	return &sheet{book: b, name: name, part: part, in: newElements(part), merging: map[int]merge{}}, nil
}

func damaged(err error) error {
	return fmt.Errorf("it is not a whole xlsx workbook (%w); save it again, or as CSV", err)
}

// next returns the cells of the next row that the sheet holds.
func (s *sheet) next() ([]Value, error) {
	values, err := s.readRow()
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, damaged(fmt.Errorf("sheet %q, row %d: %w", s.name, max(s.line, 1), err))
	}
	return s.fillMerged(values), err
}

func (s *sheet) readRow() (values []Value, _ error) {
	inRow, size := s.ahead != 0, 0
	s.line = cmp.Or(s.ahead, s.line)
	for s.ahead = 0; ; {
		start, err := s.in.next()
		switch {
		case errors.Is(err, io.EOF) && inRow:
			return values, nil
		case err != nil:
			return nil, err
		case start.Name.Local == "row":
			number, err := s.rowNumber(start)
			if s.ahead = number; inRow || err != nil {
				return values, err
			}
			s.line, s.ahead, inRow = number, 0, true
		case start.Name.Local == "c" && inRow:
			if values, err = s.appendCell(values, start); err != nil {
				return nil, err
			}
			if size += len(values[len(values)-1].Text); size > MaxRowBytes {
				return nil, fmt.Errorf("it is longer than the limit of %d MiB", MaxRowBytes>>20)
			}
		}
	}
}

func (s *sheet) rowNumber(start xml.StartElement) (int, error) {
	for _, a := range start.Attr {
		if a.Name.Local == "r" {
			return strconv.Atoi(a.Value)
		}
	}
	return s.line + 1, nil
}

func (s *sheet) appendCell(values []Value, start xml.StartElement) (_ []Value, err error) {
	var c cellXML
	if err := s.in.DecodeElement(&c, &start); err != nil {
		return nil, err
	}
	column := len(values) + 1
	if c.Place != "" {
		if column, _, err = excelize.CellNameToCoordinates(c.Place); err != nil {
			return nil, err
		}
	}
	if column <= len(values) || column > MaxColumns {
		return nil, fmt.Errorf("cell %s is out of order", c.Place)
	}
	v, err := s.book.value(c)
	return append(padded(values, column-1), v), err
}

// padded returns at least n values.
func padded(values []Value, n int) []Value {
	for len(values) < n {
		values = append(values, Value{Kind: Typed})
	}
	return values
}

func (b *workbook) value(c cellXML) (Value, error) {
	var stored string
	if c.Value != nil {
		stored = *c.Value
	}
	// Writers that compute nothing leave the result out, or put 0 in its place.
	if c.Formula != nil && (c.Value == nil || stored == "" && c.Type != "str" || stored == "0" && b.uncomputed) {
		return unusable("(formula)", "its formula has no saved result; open the workbook in a spreadsheet, recalculate it and save it"), nil
	}
	switch {
	case c.Type == "inlineStr":
		return Value{Kind: Typed, Text: cmp.Or(c.Inline.String(), stored)}, nil
	case c.Type == "str" || stored == "":
		return Value{Kind: Typed, Text: unescapeText(stored)}, nil
	case c.Type == "s":
		i, err := strconv.Atoi(strings.TrimSpace(stored))
		if err != nil || i < 0 || i >= len(b.texts) {
			return Value{}, fmt.Errorf("the text of cell %s is missing", c.Place)
		}
		return Value{Kind: Typed, Text: b.texts[i]}, nil
	case c.Type == "b" && xmlBool(stored).set():
		return Value{Kind: Typed, Text: "TRUE"}, nil
	case c.Type == "b":
		return Value{Kind: Typed, Text: "FALSE"}, nil
	case c.Type == "e":
		return unusable(stored, fmt.Sprintf("the cell holds the error %s; mend it, or pass --null %[1]q", stored)), nil
	case c.Type == "d": // ISO 8601, in no time zone whatever its suffix
		return Value{Kind: Exact, Text: strings.TrimSuffix(stored, "Z")}, nil
	}
	return b.formats.value(strings.TrimSpace(stored), c.Style)
}

var mergeTag = regexp.MustCompile(`^(?:\w+:)?mergeCell\s+ref=["'](\w+):(\w+)`)

// findMerges looks ahead for merged cells, which a sheet lists after its rows. It
// looks only at how tags begin, which is many times faster than parsing them.
func (s *sheet) findMerges() error {
	part, err := s.book.open(s.book.paths[s.name], maxSheetBytes)
	if err != nil {
		return damaged(err)
	}
	defer part.Close()
	for in := bufio.NewReader(part); ; {
		tag, err := in.ReadSlice('<')
		if errors.Is(err, io.EOF) {
			slices.SortFunc(s.merges, func(a, b merge) int { return a.top - b.top })
			return nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return damaged(err)
		}
		if !bytes.Contains(tag, []byte("mergeCell")) {
			continue
		}
		if corners := mergeTag.FindSubmatch(tag); corners != nil {
			column, top, firstErr := excelize.CellNameToCoordinates(string(corners[1]))
			_, bottom, lastErr := excelize.CellNameToCoordinates(string(corners[2]))
			if err := cmp.Or(firstErr, lastErr); err != nil {
				return damaged(err)
			}
			if bottom > top {
				s.merges = append(s.merges, merge{column: column - 1, top: top, bottom: bottom})
			}
		}
	}
}

// fillMerged gives a merged cell's value to each row that it spans.
func (s *sheet) fillMerged(values []Value) []Value {
	for ; len(s.merges) > 0 && s.merges[0].top <= s.line; s.merges = s.merges[1:] {
		if m := s.merges[0]; m.top == s.line && m.column < len(values) {
			m.value = values[m.column]
			s.merging[m.column] = m
		}
	}
	// A row with nothing of its own is only the lower part of a tall one.
	blank := len(s.merging) > 0 && isBlank(texts(values))
	for column, m := range s.merging {
		if m.bottom < s.line {
			delete(s.merging, column)
		} else if !blank {
			values = padded(values, column+1)
			values[column] = m.value
		}
	}
	return values
}
