package rowfilter

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

func inColumn(c *cell.Cell, family string, qualifier []byte) bool {
	return c.Family == family && bytes.Equal(c.Qualifier, qualifier)
}

// columnHint points at the start of a column in the cell's family.
func columnHint(row []byte, c *cell.Cell, qualifier []byte) (Hint, bool) {
	return Hint{Row: row, Family: c.Family, Qualifier: qualifier, Timestamp: cell.Latest}, true
}

// head returns at most the first n bytes.
func head(b []byte, n int) []byte { return b[:min(n, len(b))] }

type family struct {
	passAll
	test test
	name []byte
}

func (f *family) Judge(_ []byte, c *cell.Cell) Verdict {
	f.name = append(f.name[:0], c.Family...)
	return includeIf(f.test.passes(f.name), NextRow)
}

type qualifier struct {
	passAll
	test test
}

func (q *qualifier) Judge(_ []byte, c *cell.Cell) Verdict {
	return includeIf(q.test.passes(c.Qualifier), Skip)
}

type columnPrefix struct {
	seeker
	prefix []byte
}

func (p *columnPrefix) Judge(_ []byte, c *cell.Cell) Verdict {
	order := bytes.Compare(head(c.Qualifier, len(p.prefix)), p.prefix)
	if order < 0 {
		return Seek
	}
	return includeIf(order == 0, NextRow)
}

func (p *columnPrefix) Hint(row []byte, c *cell.Cell) (Hint, bool) {
	return columnHint(row, c, p.prefix)
}

type columnPrefixes struct {
	seeker
	sorted [][]byte
	next   []byte
}

func (b builder) columnPrefixes(f filter.MultipleColumnPrefix) Machine {
	sorted := slices.SortedFunc(slices.Values(f.Prefixes), bytes.Compare)
	for i := 1; i < len(sorted); i++ {
		if bytes.Equal(sorted[i-1], sorted[i]) {
			b.run.fail(fmt.Errorf("MultipleColumnPrefixFilter lists %q twice; the prefixes must differ", sorted[i]))
		}
	}
	return &columnPrefixes{sorted: sorted}
}

// Judge tries only the greatest prefix at or below the qualifier, as HBase does.
func (p *columnPrefixes) Judge(_ []byte, c *cell.Cell) Verdict {
	i, exact := slices.BinarySearchFunc(p.sorted, c.Qualifier, bytes.Compare)
	switch {
	case exact || len(p.sorted) == 0 || i > 0 && bytes.HasPrefix(c.Qualifier, p.sorted[i-1]):
		return Include
	case i == len(p.sorted):
		return NextRow
	}
	p.next = p.sorted[i]
	return Seek
}

func (p *columnPrefixes) Hint(row []byte, c *cell.Cell) (Hint, bool) {
	return columnHint(row, c, p.next)
}

type columnRange struct {
	seeker
	bounds filter.ColumnRange
}

func (r *columnRange) Judge(_ []byte, c *cell.Cell) Verdict {
	if r.bounds.Min != nil {
		switch order := bytes.Compare(c.Qualifier, r.bounds.Min); {
		case order < 0:
			return Seek
		case order == 0 && r.bounds.ExcludeMin:
			return NextColumn
		}
	}
	order := bytes.Compare(c.Qualifier, r.bounds.Max)
	return includeIf(r.bounds.Max == nil || order < 0 || order == 0 && r.bounds.IncludeMax, NextRow)
}

func (r *columnRange) Hint(row []byte, c *cell.Cell) (Hint, bool) {
	return columnHint(row, c, r.bounds.Min)
}

type pagination struct {
	passAll
	spec filter.ColumnPagination
	seen int
}

func (b builder) pagination(f filter.ColumnPagination) Machine {
	if f.From != nil {
		f.Offset = 0
	}
	b.notNegative("ColumnPaginationFilter's limit", int64(f.Limit))
	b.notNegative("ColumnPaginationFilter's offset", int64(f.Offset))
	return &pagination{spec: f}
}

func (p *pagination) Reset() { p.seen = 0 }

func (p *pagination) Judge(_ []byte, c *cell.Cell) Verdict {
	switch {
	case p.seen-p.spec.Offset >= p.spec.Limit:
		return NextRow
	case p.seen == 0 && bytes.Compare(c.Qualifier, p.spec.From) < 0:
		return Seek
	}
	p.seen++
	return verdictOf(p.seen > p.spec.Offset, stepColumn)
}

func (p *pagination) Hint(row []byte, c *cell.Cell) (Hint, bool) {
	return columnHint(row, c, p.spec.From)
}

type columnCount struct {
	passAll
	limit, seen int
}

func (n *columnCount) Reset()                 { n.seen = 0 }
func (n *columnCount) Done() bool             { return n.seen > n.limit }
func (n *columnCount) RejectsKey([]byte) bool { return n.Done() }

func (n *columnCount) Judge([]byte, *cell.Cell) Verdict {
	n.seen++
	return verdictOf(!n.Done(), stepColumn)
}

type timestamps struct {
	seeker
	sorted  []int64
	canSeek bool
}

func (b builder) timestamps(f filter.Timestamps) Machine {
	for _, t := range f.Timestamps {
		b.notNegative("a timestamp of TimestampsFilter", t)
	}
	return &timestamps{sorted: slices.Sorted(slices.Values(f.Timestamps)), canSeek: f.CanSeek}
}

func (t *timestamps) Judge(_ []byte, c *cell.Cell) Verdict {
	switch older, found := slices.BinarySearch(t.sorted, c.Timestamp); {
	case found:
		return Include
	case older == 0:
		return NextColumn
	case t.canSeek:
		return Seek
	}
	return Skip
}

func (t *timestamps) Hint(row []byte, c *cell.Cell) (Hint, bool) {
	older, _ := slices.BinarySearch(t.sorted, c.Timestamp)
	if !t.canSeek || older == 0 {
		return Hint{}, false
	}
	return Hint{Row: row, Family: c.Family, Qualifier: c.Qualifier, Timestamp: t.sorted[older-1]}, true
}

type firstKeyOnly struct {
	passAll
	seen bool
}

func (f *firstKeyOnly) Reset() { f.seen = false }

func (f *firstKeyOnly) Judge([]byte, *cell.Cell) Verdict {
	first := !f.seen
	f.seen = true
	return includeIf(first, NextRow)
}
