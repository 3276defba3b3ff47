// Package display lays out results as HBase's shell does.
//
// On a terminal the first of two columns is padded to a quarter of the width.
// Nothing is ever cut onto further lines, so that what is shown can be copied.
package display

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/mattn/go-runewidth"

	"github.com/widerow/widerow/internal/base/escape"
)

// Printer writes results and warnings. A write error is kept until [Printer.Flush].
type Printer struct {
	// Exact prints bytes as HBase does: all but printable ASCII is escaped.
	Exact bool
	// Width is that of the terminal, or zero if the output is not one.
	Width int

	out      *bufio.Writer
	warnings io.Writer
}

// New returns a printer of results to out and of all else to warnings.
func New(out, warnings io.Writer) *Printer {
	return &Printer{out: bufio.NewWriter(out), warnings: warnings}
}

// Flush writes what is buffered, and reports any failure so far.
func (p *Printer) Flush() error { return p.out.Flush() }

// Print writes text as it is.
func (p *Printer) Print(text string) {
	_, _ = p.out.WriteString(text)
	if p.Width > 0 {
		_ = p.out.Flush()
	}
}

// Linef writes one line.
func (p *Printer) Linef(format string, args ...any) { p.Print(fmt.Sprintf(format, args...) + "\n") }

// Notef writes one line beside the results, after those so far.
func (p *Printer) Notef(format string, args ...any) {
	_ = p.out.Flush()
	_, _ = fmt.Fprintf(p.warnings, format+"\n", args...)
}

// Header writes the titles of two columns.
func (p *Printer) Header(left, right string) {
	if p.Width == 0 {
		left += " "
	}
	p.columns(left, right)
}

// Row writes a line under [Printer.Header].
func (p *Printer) Row(left, right string) { p.columns(" "+left, right) }

func (p *Printer) columns(left, right string) {
	if p.Width > 0 {
		left = runewidth.FillRight(left, 1+p.Width/4)
	}
	p.Print(left + " " + right + "\n")
}

// Count writes the line that ends a listing.
func (p *Printer) Count(rows int) { p.Linef("%d row(s)", rows) }

// List writes a listing of one column.
func (p *Printer) List(title string, items []string) {
	p.Linef("%s", title)
	for _, item := range items {
		p.Linef("%s", item)
	}
	p.Count(len(items))
}

// Grid writes titled columns, aligned to the right, as list_regions does.
func (p *Printer) Grid(titles []string, rows [][]string) {
	rule := make([]string, len(titles))
	for i, title := range titles {
		width := len(title) + 1
		for _, row := range rows {
			width = max(width, runewidth.StringWidth(row[i]))
		}
		rule[i] = strings.Repeat("-", width)
	}
	for _, row := range append([][]string{titles, rule}, rows...) {
		for i, text := range row {
			p.Print(" " + runewidth.FillLeft(text, len(rule[i])) + " |")
		}
		p.Print("\n")
	}
	p.Linef(" %d rows", len(rows))
}

// Escape shows bytes in the printer's mode.
func (p *Printer) Escape(b []byte) string {
	if p.Exact {
		return escape.ASCII(b)
	}
	return escape.Text(b)
}

var doubleQuotable = strings.NewReplacer(`"`, `\x22`, "#{", `\x23{`, "#$", `\x23$`, "#@", `\x23@`)

// Bytes shows stored bytes so that they can be typed back between quotes. Text
// that single quotes can hold, such as JSON, is left alone; any other is made
// fit for double quotes.
func (p *Printer) Bytes(b []byte) string {
	text := p.Escape(b)
	if p.Exact || !strings.ContainsAny(text, `\'`) {
		return text
	}
	return doubleQuotable.Replace(text)
}

// Timestamp shows a cell's time as Java's LocalDateTime does, in the local zone.
func Timestamp(millis int64) string {
	t, layout := time.UnixMilli(millis), "2006-01-02T15:04"
	switch {
	case t.Nanosecond() != 0:
		layout += ":05.000"
	case t.Second() != 0:
		layout += ":05"
	}
	if t.Year() > 9999 {
		layout = "+" + layout
	}
	return t.Format(layout)
}
