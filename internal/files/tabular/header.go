package tabular

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/plural"
)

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

// readHeader reads up to the record of that index, which is -1 if the options name the columns.
func (r *Reader) readHeader(index int, split splitter) (*grid, error) {
	header := r.opts.Columns
	for i := 0; i <= index; i++ {
		row, err := split()
		if err = cmp.Or(err, r.checkText(row.Line, row.Source)); err != nil {
			return nil, err
		}
		if header = texts(row.Values); i < index && !isBlank(header) {
			r.Skipped++
		}
	}
	if len(header) > MaxColumns {
		return nil, fmt.Errorf("the header has %d columns, and the limit is %d", len(header), MaxColumns)
	}
	for i, name := range header {
		r.Columns = append(r.Columns, cmp.Or(strings.TrimSpace(name), fmt.Sprint("column ", i+1)))
	}
	return newGrid(header), nil
}

func newGrid(header []string) *grid {
	g := &grid{header: header}
	for i, cell := range header {
		if name := strings.TrimSpace(cell); name != "" {
			g.named, g.padded = i+1, g.padded || name != cell
		}
	}
	return g
}

// fits reports whether a row has a value for each name, and none beyond the header.
func (g *grid) fits(values []Value) bool {
	beyond := values[min(len(values), len(g.header)):]
	return len(values) >= g.named && !slices.ContainsFunc(beyond, func(v Value) bool { return strings.TrimSpace(v.Text) != "" })
}

// row reports false for a blank line, and for a header repeated where files were joined.
func (g *grid) row(line int, values []Value, source string) (Row, bool) {
	// In a file of one column, a value may well be the column's name.
	blank, repeat := true, len(values) >= g.named && (g.named > 1 || line == 1)
	for i := range values {
		v := &values[i]
		if g.padded && !v.enclosed {
			v.Text = strings.TrimSpace(v.Text)
		}
		text := strings.Trim(v.Text, " \t\x1a\ufeff")
		blank = blank && text == "" && v.Kind != Null
		repeat = repeat && (i >= len(g.header) || text == strings.TrimSpace(g.header[i]))
	}
	row := Row{Line: line, Values: values[:min(len(values), len(g.header))], Source: source}
	if !g.fits(values) {
		row.Fault = fmt.Errorf("it has %s, but the file has %s; look for a missing or unquoted separator", plural.Of(len(values), "value"), plural.Of(g.named, "column"))
	}
	return row, !blank && !repeat
}

func isBlank(cells []string) bool { return strings.TrimSpace(strings.Join(cells, "")) == "" }
