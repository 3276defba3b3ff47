package tabular

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/widerow/widerow/internal/base/plural"
)

var separators = []string{",", "\t", ";", "|", "，"}

var jsonLine = regexp.MustCompile(`\n[\s[]*\{\s*"`)

// splitter returns a file's next record.
type splitter func() (Row, error)

func (r *Reader) openDelimited() error {
	header, err := r.chooseDialect()
	if err != nil {
		return err
	}
	text, err := r.rewind()
	if err != nil {
		return err
	}
	split := r.newSplitter(text, r.Separator, r.Quotes)
	g, err := r.readHeader(header, split)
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

// chooseDialect settles the separator and the quotes, and returns the index of the
// header's record: -1 if the file has none.
func (r *Reader) chooseDialect() (header int, err error) {
	names, err := r.chooseSeparator()
	// A file of one column does not show its separator, which may be a tab.
	unseen := len(names) == 1 && r.opts.Separator == "" && r.opts.Format == "" && r.opts.Quotes == ""
	if r.Quotes = r.opts.Quotes; err == nil && (unseen || r.quotesInDoubt(r.Separator)) {
		var found bool
		if found, err = r.hasQuote(); found && err == nil {
			err = r.settleQuotes(names)
		}
	}
	if err != nil {
		return 0, err
	}
	r.Quotes = cmp.Or(r.Quotes, QuotesEnclose)
	header, fit := r.opts.fit(r.firstRecords(r.Separator, r.Quotes))
	if fit == 0 && r.opts.Columns == nil {
		return 0, errNoHeader
	}
	return header, nil
}

func (r *Reader) quotesInDoubt(separator string) bool {
	return r.opts.Quotes == "" && r.opts.Format != "mysql" && !alwaysEncloses(separator)
}

func (r *Reader) firstRecords(separator, quotes string) (rows [][]string) {
	for split := r.newSplitter(strings.NewReader(r.sample), separator, quotes); len(rows) < sampleRows; {
		row, err := split()
		if err != nil {
			break // it comes again when the file is read
		}
		rows = append(rows, texts(row.Values))
	}
	return rows
}

// chooseSeparator takes the one that gives the best header, and returns that header.
func (r *Reader) chooseSeparator() (names []string, err error) {
	candidates := separators
	switch {
	case r.opts.Separator != "":
		candidates = []string{r.opts.Separator}
	case r.opts.Format == "tsv":
		candidates = []string{"\t"}
	}
	best := 0
	for _, separator := range candidates {
		readings := []string{r.opts.Quotes}
		if r.quotesInDoubt(separator) {
			readings = []string{QuotesEnclose, QuotesAreText}
		}
		for _, quotes := range readings {
			rows := r.firstRecords(separator, quotes)
			if header, fit := r.opts.fit(rows); fit > best {
				if best, names, r.Separator = fit, r.opts.Columns, separator; header >= 0 {
					names = rows[header]
				}
			}
		}
	}
	if best > 0 {
		return names, nil
	}
	first, _, _ := strings.Cut(strings.TrimSpace(r.sample), "\n")
	if strings.ContainsRune(first, 0) {
		return nil, errors.New("line 1 is not UTF-8; name the file's encoding, such as --encoding utf-16le")
	}
	if err := r.checkText(1, first); err != nil {
		return nil, err
	}
	if r.opts.Columns == nil && jsonLine.MatchString(r.sample) {
		return nil, fmt.Errorf("the file looks like JSON, but starts with %.80q; remove all that is not JSON", first)
	}
	if r.opts.Columns != nil {
		return nil, fmt.Errorf("no line has the %s of --columns; the first is %.80q", plural.Of(len(r.opts.Columns), "column"), first)
	}
	return nil, fmt.Errorf("%w; the first line is %.80q", errNoHeader, first)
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

func (r *Reader) newSplitter(text io.Reader, separator, quotes string) splitter {
	if r.opts.Format == "mysql" {
		return (&mysqlSplitter{in: bufio.NewReader(text), separator: separator}).next
	}
	return r.newCSVSplitter(text, separator, quotes).next
}

func (r *Reader) newCSVSplitter(text io.Reader, separator, quotes string) *csvSplitter {
	return &csvSplitter{lines: newLines(text, r.sample), separator: separator, quotes: quotes != QuotesAreText}
}
