// Package output writes records as a table, CSV or JSON Lines.
package output

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/olekukonko/tablewriter/pkg/twwidth"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
)

// Writer prints records. Close flushes, and leaves the underlying writer open.
type Writer interface {
	Write(layout.Record) error
	Close() error
}

// NewWriter returns a writer of those fields as "csv", "jsonl" or else a table.
func NewWriter(w io.Writer, format string, fields []*layout.Field) Writer {
	switch format {
	case "jsonl":
		return &jsonWriter{bufio.NewWriter(w), fields}
	case "csv":
		return NewCSVWriter(w, fields, Defuse)
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.Name
	}
	return &tableWriter{out: bufio.NewWriter(w), fields: fields, lines: [][]string{names}, widths: make([]int, len(fields))}
}

// Text returns a field's value as a person reads it: as MySQL prints it, with
// bytes in hex and dynamic columns as a JSON object.
func Text(f *layout.Field, v any) string {
	switch v := v.(type) {
	case layout.Columns:
		return string(AppendJSON(nil, f, v))
	case []byte:
		return fmt.Sprintf("0x%X", v)
	}
	return f.Type.Format(v)
}

// AppendJSON writes a field's value: numbers exactly, bytes in base64, dynamic
// columns as an object, and dates, times and JSON documents as strings.
func AppendJSON(dst []byte, f *layout.Field, v any) []byte {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...)
	case bool:
		return strconv.AppendBool(dst, v)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case []byte:
		return appendString(dst, base64.StdEncoding.EncodeToString(v))
	case layout.Columns:
		dst = append(dst, '{')
		for i, label := range sortedLabels(f.Family, v) {
			dst = append(appendString(append(dst, ","[:min(i, 1)]...), label), ':')
			dst = AppendJSON(dst, f, v[label])
		}
		return append(dst, '}')
	}
	if f.Type.Numeric() && value.Finite(v) {
		return append(dst, f.Type.Format(v)...)
	}
	return appendString(dst, f.Type.Format(v))
}

func sortedLabels(f *layout.Family, columns layout.Columns) []string {
	labels := slices.Sorted(maps.Keys(columns))
	if len(f.QualifierFields) == 1 && f.QualifierFields[0].Type.Integer() {
		slices.SortStableFunc(labels, func(a, b string) int { return len(a) - len(b) })
	}
	return labels
}

func appendString(dst []byte, text string) []byte {
	buffer := bytes.NewBuffer(dst)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string always encodes
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

type jsonWriter struct {
	out    *bufio.Writer
	fields []*layout.Field
}

func (w *jsonWriter) Write(r layout.Record) error {
	line := append(w.out.AvailableBuffer(), '{')
	for i, f := range w.fields {
		line = append(appendString(append(line, ","[:min(i, 1)]...), f.Name), ':')
		line = AppendJSON(line, f, r[f.Position])
	}
	_, err := w.out.Write(append(line, "}\n"...))
	return err
}

func (w *jsonWriter) Close() error { return w.out.Flush() }

// NewCSVWriter returns a writer of CSV that passes all but numbers through guard,
// which is [Defuse] if a spreadsheet may open the file.
func NewCSVWriter(w io.Writer, fields []*layout.Field, guard func(string) string) Writer {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = guard(f.Name)
	}
	buffer := bufio.NewWriter(w)
	out := csv.NewWriter(buffer) // it adopts the buffer
	_ = out.Write(names)         // Close reports a failure
	return &csvWriter{out, buffer, fields, guard}
}

type csvWriter struct {
	out    *csv.Writer
	buffer *bufio.Writer
	fields []*layout.Field
	guard  func(string) string
}

func (w *csvWriter) Write(r layout.Record) error {
	line := make([]string, len(w.fields))
	for i, f := range w.fields {
		switch v := r[f.Position].(type) {
		case nil:
		case []byte:
			line[i] = w.guard(base64.StdEncoding.EncodeToString(v))
		default:
			if line[i] = Text(f, v); !f.Type.Numeric() {
				line[i] = w.guard(line[i])
			}
		}
	}
	if len(line) == 1 && line[0] == "" {
		// Readers pass over a blank line, and would lose the row.
		_, err := w.buffer.WriteString(`""` + "\n")
		return err
	}
	return w.out.Write(line)
}

func (w *csvWriter) Close() error {
	w.out.Flush()
	return w.out.Error()
}

// Defuse keeps a spreadsheet from taking text for a formula.
func Defuse(text string) string {
	if looksLikeFormula(text) {
		return "'" + text
	}
	return text
}

// Undefuse is the inverse of [Defuse].
func Undefuse(text string) string {
	if rest, ok := strings.CutPrefix(text, "'"); ok && looksLikeFormula(rest) {
		return rest
	}
	return text
}

// looksLikeFormula looks past apostrophes, so that defusing can be undone exactly.
func looksLikeFormula(text string) bool {
	return strings.IndexAny(strings.TrimLeft(text, " '"), "=+-@\t\r\n＝＋－＠") == 0
}

// measuredLines is how many lines a table holds back to find its columns' widths.
const measuredLines = 1000

type tableWriter struct {
	out     *bufio.Writer
	fields  []*layout.Field
	lines   [][]string
	widths  []int
	started bool
}

func (w *tableWriter) Write(r layout.Record) error {
	line := make([]string, len(w.fields))
	for i, f := range w.fields {
		line[i] = Text(f, r[f.Position])
	}
	if w.lines = append(w.lines, line); len(w.lines) < measuredLines {
		return nil
	}
	return w.Close()
}

func (w *tableWriter) Close() error {
	const widest = 80 // a longer value pushes its own line out, not every line
	for _, line := range w.lines {
		for i, text := range line {
			line[i] = printable(text)
			w.widths[i] = max(w.widths[i], min(widest, twwidth.Width(line[i])))
		}
	}
	if !w.started {
		rule := make([]string, len(w.widths))
		for i, width := range w.widths {
			rule[i] = strings.Repeat("-", width)
		}
		w.lines, w.started = slices.Insert(w.lines, 1, rule), true
	}
	for _, line := range w.lines {
		for i, text := range line {
			padding := strings.Repeat(" ", max(0, w.widths[i]-twwidth.Width(text)))
			if f := w.fields[i]; f.Type.Numeric() && !f.Dynamic() {
				line[i] = padding + text
			} else if i < len(line)-1 {
				line[i] = text + padding
			}
		}
		_, _ = w.out.WriteString(strings.Join(line, "  ") + "\n") // Flush reports a failure
	}
	w.lines = w.lines[:0]
	return w.out.Flush()
}

// printable spells out control characters, which would break a line or steer the terminal.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}
