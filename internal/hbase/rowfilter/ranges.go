package rowfilter

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

type multiRowRange struct {
	seeker
	run     *Run
	ranges  []filter.RowRange // disjoint, in scan order
	current *filter.RowRange  // nil before the first row
	verdict Verdict

	reversed, done bool
}

func (b builder) multiRowRange(f filter.MultiRowRange) Machine {
	if len(f.Ranges) == 0 {
		b.run.fail(errors.New("MultiRowRangeFilter needs at least one range"))
	}
	for _, r := range f.Ranges {
		order := bytes.Compare(r.Start, r.Stop)
		if len(r.Stop) > 0 && (order > 0 || order == 0 && !r.IncludeStop) {
			b.run.fail(fmt.Errorf("MultiRowRangeFilter's range from %q to %q is empty; give the low key first, in a reversed scan too", r.Start, r.Stop))
		}
	}
	m := &multiRowRange{run: b.run, ranges: mergeRanges(f.Ranges), reversed: b.reversed}
	if b.reversed {
		slices.Reverse(m.ranges)
	}
	return m
}

// mergeRanges returns sorted, disjoint ranges. As in HBase, of two ranges with one
// start, the first decides whether that row is included.
func mergeRanges(ranges []filter.RowRange) []filter.RowRange {
	sorted := slices.Clone(ranges)
	slices.SortStableFunc(sorted, func(a, b filter.RowRange) int { return bytes.Compare(a.Start, b.Start) })
	merged := sorted[:min(1, len(sorted))]
	for _, r := range sorted[len(merged):] {
		last := &merged[len(merged)-1]
		if len(last.Stop) == 0 {
			break
		}
		gap, overhang := bytes.Compare(r.Start, last.Stop), bytes.Compare(r.Stop, last.Stop)
		switch {
		case gap > 0 || gap == 0 && r.ExcludeStart && !last.IncludeStop:
			merged = append(merged, r)
		case len(r.Stop) == 0 || overhang > 0:
			last.Stop, last.IncludeStop = r.Stop, r.IncludeStop
		case overhang == 0:
			last.IncludeStop = last.IncludeStop || r.IncludeStop
		}
	}
	return merged
}

func inRange(r *filter.RowRange, row []byte) bool {
	if order := bytes.Compare(row, r.Start); order < 0 || order == 0 && r.ExcludeStart {
		return false
	}
	order := bytes.Compare(row, r.Stop)
	return len(r.Stop) == 0 || order < 0 || order == 0 && r.IncludeStop
}

// entry returns the bound at which the scan enters a range.
func (m *multiRowRange) entry(r *filter.RowRange) []byte {
	if m.reversed {
		return r.Stop
	}
	return r.Start
}

func (m *multiRowRange) RejectsKey(row []byte) bool {
	if m.done {
		return true
	}
	m.verdict = Include
	if m.current == nil || !inRange(m.current, row) {
		m.verdict = m.findRange(row)
	}
	return false
}

// findRange moves to the range that holds the row, or to the next one.
func (m *multiRowRange) findRange(row []byte) Verdict {
	i, onEntry := slices.BinarySearchFunc(m.ranges, row, func(r filter.RowRange, row []byte) int {
		if len(m.entry(&r)) == 0 {
			return -1
		}
		return scanOrder(m.entry(&r), row, m.reversed)
	})
	switch {
	case onEntry:
		m.current = &m.ranges[i]
		return includeIf(inRange(m.current, row), NextRow)
	case i > 0 && inRange(&m.ranges[i-1], row):
		m.current = &m.ranges[i-1]
		return Include
	case i == len(m.ranges):
		m.done = true
		return NextRow
	}
	m.current = &m.ranges[i]
	return Seek
}

func (m *multiRowRange) Judge([]byte, *cell.Cell) Verdict {
	if m.current == nil && !m.done {
		m.run.fail(errors.New("MultiRowRangeFilter cannot work inside SKIP, which never shows it the row key; move it outside"))
	}
	return m.verdict
}

func (m *multiRowRange) Hint([]byte, *cell.Cell) (Hint, bool) {
	if m.current == nil {
		return Hint{}, false
	}
	return Hint{Row: m.entry(m.current)}, true
}

func (m *multiRowRange) Done() bool { return m.done }
