// Package tabular reads the rows of CSV, TSV, MySQL text, JSON Lines and xlsx files,
// as people really save them. It finds the separator and the header, and knows
// nothing of types.
package tabular

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/widerow/widerow/internal/base/plural"
)

// Limits of a file.
const (
	MaxRowBytes = 64 << 20
	MaxColumns  = 16384
	sampleBytes = 256 << 10
	sampleRows  = 100
)

// Options say what cannot be seen in the file. The zero value suits most.
type Options struct {
	Format    string // "csv", "tsv", "mysql", "jsonl" or "xlsx"
	Encoding  string
	Separator rune
	Sheet     string
	Columns   []string // the names, for a file that has no header
	// Known reports whether a column is expected, which is how a header is told from
	// a title. Without it, the header is the first row that is mostly filled.
	Known func(name string) bool
}

// Kind is what a file says about a value, beyond its text.
type Kind uint8

// The kinds.
const (
	Absent  Kind = iota // the row does not mention the column
	Null                // JSON's null, or MySQL's
	Typed               // text as a person or a spreadsheet wrote it
	Exact               // text that is not spelt by hand, such as a JSON string
	Literal             // a JSON number, boolean, array or object
	Number              // a spreadsheet's number or date: Text as shown, and Stored
)

// Value is one column of one row.
type Value struct {
	Kind         Kind
	Text, Stored string
}

// Row is one record of a file.
type Row struct {
	Line   int
	Values []Value // by column; a JSON row may have fewer than the file
	Source string  // as the file has it
	Fault  error   // why the row cannot be used
}

// Reader reads a file once.
type Reader struct {
	// Columns are named by the header, or else "column N". A JSON file's grow as it is read.
	Columns []string
	// Skipped counts the lines of text above the header.
	Skipped int
	// Separator is that of a delimited file.
	Separator rune

	opts  Options
	next  func() (Row, error)
	close func() error
}

// Open begins reading.
func Open(file io.Reader, opts Options) (*Reader, error) {
	r := &Reader{opts: opts, close: func() error { return nil }}
	raw := bufio.NewReader(file)
	magic, _ := raw.Peek(4)
	switch {
	case opts.Format == "xlsx" || bytes.Equal(magic, []byte("PK\x03\x04")):
		return r, r.openWorkbook(raw)
	case bytes.Equal(magic, []byte("\xd0\xcf\x11\xe0")):
		return nil, errors.New("this is an old or encrypted Excel file; save it as plain xlsx or as CSV")
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return nil, errors.New("this file is compressed; unpack it, or pipe it in with gunzip -c and give - as the file")
	}
	var decoder transform.Transformer = transform.Nop
	if opts.Encoding != "" {
		encoding, err := htmlindex.Get(opts.Encoding)
		if err != nil {
			return nil, fmt.Errorf("unknown encoding %q; try gbk, gb18030, big5, utf-16le or latin1", opts.Encoding)
		}
		decoder = encoding.NewDecoder()
	}
	text, sample, err := sampleLines(transform.NewReader(raw, unicode.BOMOverride(decoder)))
	if err != nil {
		return nil, err
	}
	start := bytes.Join(bytes.Fields(sample[:min(len(sample), 1024)]), nil)
	if len(start) == 0 {
		return nil, errors.New("the file is empty")
	}
	if opts.Format == "jsonl" || opts.Format == "" && (start[0] == '{' || bytes.HasPrefix(start, []byte("[{"))) {
		r.openJSON(text, sample)
		return r, nil
	}
	return r, r.openDelimited(text, string(sample))
}

// sampleLines returns the text with lines that end in a newline, and its beginning.
func sampleLines(in io.Reader) (text io.Reader, sample []byte, err error) {
	buffered := bufio.NewReaderSize(in, sampleBytes)
	if sample, err = buffered.Peek(sampleBytes); err != nil && !errors.Is(err, io.EOF) {
		return nil, nil, err
	}
	if bytes.Contains(sample, []byte("\n")) {
		return buffered, sample, nil
	}
	return returnsAsNewlines{buffered}, bytes.ReplaceAll(sample, []byte("\r"), []byte("\n")), nil
}

// returnsAsNewlines is for files whose lines end in a carriage return alone.
type returnsAsNewlines struct{ io.Reader }

func (r returnsAsNewlines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

// Next returns the next row that is not blank, or [io.EOF].
func (r *Reader) Next() (Row, error) {
	row, err := r.next()
	return row, cmp.Or(err, r.checkText(row.Line, row.Source))
}

// Close releases temporary files.
func (r *Reader) Close() error { return r.close() }

func (r *Reader) checkText(line int, text string) error {
	switch {
	case r.opts.Encoding == "" && !utf8.ValidString(text):
		return fmt.Errorf("line %d is not UTF-8; name the file's encoding, such as --encoding gbk", line)
	case r.opts.Encoding != "" && strings.ContainsRune(text, utf8.RuneError):
		return fmt.Errorf("line %d is not %s; give another --encoding, or none for UTF-8", line, r.opts.Encoding)
	}
	return nil
}

var errNoHeader = errors.New("no header names the table's fields; check the file, or name its columns in order with --columns")

// findHeader returns the index of the header among a file's first rows, and how
// well it fits: zero if there is none.
func (o *Options) findHeader(rows [][]string) (index, fit int) {
	counts := make([]int, len(rows))
	for i, row := range rows {
		for _, name := range row {
			if name = strings.TrimSpace(name); name != "" && (o.Known == nil || o.Known(name)) {
				counts[i]++
			}
		}
		fit = max(fit, counts[i])
	}
	return slices.IndexFunc(counts, func(n int) bool { return n == fit || o.Known == nil && 2*n > fit && n > 1 }), fit
}

// grid turns lines of cells into rows, once the header is known.
type grid struct {
	header []string
	named  int  // columns up to the last that has a name
	padded bool // the header has spaces around its names, so the values will too
}

func (r *Reader) newGrid(header []string) (*grid, error) {
	if len(header) > MaxColumns {
		return nil, fmt.Errorf("the header has %d columns, and the limit is %d", len(header), MaxColumns)
	}
	g := &grid{header: slices.Clone(header)}
	for i, cell := range header {
		name := strings.TrimSpace(cell)
		g.padded = g.padded || name != "" && name != cell
		if name != "" {
			g.named = i + 1
		}
		r.Columns = append(r.Columns, cmp.Or(name, fmt.Sprint("column ", i+1)))
	}
	return g, nil
}

// row reports false for a blank line, and for a header repeated where files were joined.
func (g *grid) row(line int, values []Value, source string) (Row, bool) {
	blank, repeat := true, len(values) >= g.named
	for i := range values {
		v := &values[i]
		if g.padded {
			v.Text = strings.TrimSpace(v.Text)
		}
		text := strings.Trim(v.Text, " \t\x1a\ufeff")
		blank = blank && text == "" && v.Kind != Null
		repeat = repeat && (i >= len(g.header) || text == strings.TrimSpace(g.header[i]))
	}
	row := Row{Line: line, Values: values[:min(len(values), len(g.header))], Source: source}
	if len(values) < g.named || slices.ContainsFunc(values[len(row.Values):], func(v Value) bool { return strings.TrimSpace(v.Text) != "" }) {
		row.Fault = fmt.Errorf("it has %s, but the file has %s; look for a missing or unquoted separator", plural.Of(len(values), "value"), plural.Of(g.named, "column"))
	}
	return row, !blank && !repeat
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
