package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/widerow/widerow/internal/base/plural"
)

var separators = []rune{',', '\t', ';', '|', '，'}

// splitter returns a file's next record, blank or not.
type splitter func() (Row, error)

func (r *Reader) openDelimited(text io.Reader, sample string) error {
	header, err := r.chooseSeparator(sample)
	if err != nil {
		return err
	}
	split := r.newSplitter(text, r.Separator)
	names := r.opts.Columns
	for i := 0; i <= header; i++ {
		row, err := split()
		if err = cmp.Or(err, r.checkText(row.Line, row.Source)); err != nil {
			return err
		}
		if names = texts(row.Values); i < header && !isBlank(names) {
			r.Skipped++
		}
	}
	g, err := r.newGrid(names)
	r.next = func() (Row, error) {
		for {
			record, err := split()
			if err != nil || record.Fault != nil {
				return record, err
			}
			if row, ok := g.row(record.Line, record.Values, record.Source); ok {
				return row, nil
			}
		}
	}
	return err
}

// chooseSeparator takes the one that gives the best header, and returns that
// record's index: -1 if the file has none.
func (r *Reader) chooseSeparator(sample string) (header int, err error) {
	candidates := separators
	switch {
	case r.opts.Separator != 0:
		candidates = []rune{r.opts.Separator}
	case r.opts.Format == "tsv":
		candidates = []rune{'\t'}
	}
	best := 0
	for _, separator := range candidates {
		var rows [][]string
		for split := r.newSplitter(strings.NewReader(sample), separator); len(rows) < sampleRows; {
			row, err := split()
			if err != nil {
				break
			}
			rows = append(rows, texts(row.Values))
		}
		if index, fit := r.opts.fit(rows); fit > best {
			best, header, r.Separator = fit, index, separator
		}
	}
	if best > 0 {
		return header, nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(sample), "\n")
	if strings.ContainsRune(first, 0) {
		return 0, errors.New("line 1 is not UTF-8; name the file's encoding, such as --encoding utf-16le")
	}
	if err := r.checkText(1, first); err != nil {
		return 0, err
	}
	if r.opts.Columns != nil {
		return 0, fmt.Errorf("no line has the %s of --columns; the first is %.80q", plural.Of(len(r.opts.Columns), "column"), first)
	}
	return 0, fmt.Errorf("%w; the first line is %.80q", errNoHeader, first)
}

// fit scores one way of splitting a file's first rows.
func (o *Options) fit(rows [][]string) (header, fit int) {
	header, width := -1, len(o.Columns)
	if o.Columns == nil {
		if header, fit = o.findHeader(rows); fit == 0 || o.Known != nil {
			return header, fit
		}
		width = len(rows[header])
	}
	// With no names to go by, the right separator gives the most rows as wide as the header.
	fit = 0
	for _, row := range rows[max(header, 0):] {
		if len(row) == width {
			fit += min(width, 2) * min(width, 2)
		}
	}
	return header, fit
}

func texts(values []Value) []string {
	cells := make([]string, len(values))
	for i, v := range values {
		cells[i] = v.Text
	}
	return cells
}

func (r *Reader) newSplitter(text io.Reader, separator rune) splitter {
	if r.opts.Format == "mysql" {
		return (&mysqlSplitter{in: bufio.NewReader(text), separator: separator}).next
	}
	s := &csvSplitter{tape: tape{in: text}}
	s.csv = csv.NewReader(&s.tape)
	s.csv.Comma, s.csv.FieldsPerRecord, s.csv.ReuseRecord = separator, -1, true
	return s.next
}

type csvSplitter struct {
	tape tape
	csv  *csv.Reader
}

func (s *csvSplitter) next() (Row, error) {
	cells, err := s.csv.Read()
	row := Row{Source: strings.Trim(s.tape.cut(s.csv.InputOffset()), "\r\n")}
	switch fault, malformed := errors.AsType[*csv.ParseError](err); {
	case malformed && fault.Line > fault.StartLine, malformed && strings.Contains(row.Source, "\n"):
		return row, fmt.Errorf("line %d opens a quote that is not closed properly; close it, or double it if it is part of the text", fault.StartLine)
	case malformed:
		row.Line = fault.StartLine
		cells, row.Fault = s.retry(row.Source, fault)
	case err != nil:
		return row, err
	default:
		row.Line, _ = s.csv.FieldPos(0)
	}
	row.Values = make([]Value, len(cells))
	for i, text := range cells {
		row.Values[i] = Value{Kind: Typed, Text: text}
	}
	return row, nil
}

// retry reads a line whose quotes follow a space, or stand inside a value as in
// 5" nail. Reading a whole file so would let an open quote swallow later rows.
func (s *csvSplitter) retry(line string, fault *csv.ParseError) ([]string, error) {
	if !errors.Is(fault, csv.ErrBareQuote) {
		return nil, errors.New("a quoted value goes on after its closing quote; double the quotes inside it")
	}
	lenient := csv.NewReader(strings.NewReader(line))
	lenient.Comma, lenient.LazyQuotes, lenient.TrimLeadingSpace = s.csv.Comma, true, s.csv.Comma != '\t'
	return lenient.Read()
}

var errRowTooLong = fmt.Errorf("a row is longer than the limit of %d MiB; look for a quote that is not closed", MaxRowBytes>>20)

// tape keeps what a parser has read, so that a row can be quoted as it stood.
type tape struct {
	in     io.Reader
	kept   bytes.Buffer
	offset int64
}

func (t *tape) Read(p []byte) (int, error) {
	if t.kept.Len() > MaxRowBytes {
		return 0, errRowTooLong
	}
	n, err := t.in.Read(p)
	t.kept.Write(p[:n])
	return n, err
}

// cut returns the text from the last cut up to an offset.
func (t *tape) cut(offset int64) string {
	text := string(t.kept.Next(int(offset - t.offset)))
	t.offset = offset
	return text
}
