package rowfilter

import (
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/base/plural"
)

type fuzzyRow struct {
	seeker
	patterns []filter.FuzzyPattern
	// ahead holds, for each pattern that can still match, the next row to try.
	ahead                    []fuzzyTarget
	lastMatch                int
	reversed, rejected, done bool
}

type fuzzyTarget struct {
	pattern filter.FuzzyPattern
	row     []byte // nil until first needed
}

func (b builder) fuzzyRow(f filter.FuzzyRow) Machine {
	if len(f.Patterns) == 0 {
		b.run.fail(errors.New("FuzzyRowFilter needs at least one pattern"))
	}
	m := &fuzzyRow{patterns: f.Patterns, reversed: b.reversed}
	for _, p := range f.Patterns {
		if len(p.Key) != len(p.Free) {
			b.run.fail(fmt.Errorf("FuzzyRowFilter's key %q has %s but its mask %d; make them equal", p.Key, plural.Of(len(p.Key), "byte"), len(p.Free)))
		}
		m.ahead = append(m.ahead, fuzzyTarget{pattern: p})
	}
	return m
}

func (f *fuzzyRow) Reset()           { f.rejected = false }
func (f *fuzzyRow) Done() bool       { return f.done }
func (f *fuzzyRow) RejectsRow() bool { return f.rejected }

func (f *fuzzyRow) RejectsKey([]byte) bool { return f.done }

func (f *fuzzyRow) Judge(row []byte, _ *cell.Cell) Verdict {
	for n := range f.patterns {
		i := (f.lastMatch + n) % len(f.patterns)
		if firstMismatch(f.patterns[i], row) < 0 {
			f.lastMatch = i
			return Include
		}
	}
	f.rejected = true
	return Seek
}

// firstMismatch returns a position, or -1. A short row matches on the bytes that it has.
func firstMismatch(p filter.FuzzyPattern, row []byte) int {
	for i, b := range head(row, len(p.Key)) {
		if !p.Free[i] && b != p.Key[i] {
			return i
		}
	}
	return -1
}

func (f *fuzzyRow) Hint(row []byte, _ *cell.Cell) (Hint, bool) {
	for i := range f.ahead {
		if t := &f.ahead[i]; t.row == nil || scanOrder(row, t.row, f.reversed) >= 0 {
			t.row = nextFuzzyRow(t.pattern, row, f.reversed)
		}
	}
	f.ahead = slices.DeleteFunc(f.ahead, func(t fuzzyTarget) bool { return t.row == nil })
	if len(f.ahead) == 0 {
		f.done = true
		return Hint{}, false
	}
	nearest := slices.MinFunc(f.ahead, func(a, b fuzzyTarget) int { return scanOrder(a.row, b.row, f.reversed) })
	return Hint{Row: nearest.row}, true
}

// nextFuzzyRow returns where the pattern can next match after a row that it does
// not match, or nil if it never will.
func nextFuzzyRow(p filter.FuzzyPattern, row []byte, reversed bool) []byte {
	first, last, step := byte(0x00), byte(0xFF), byte(1)
	if reversed {
		first, last, step = last, first, 0xFF
	}
	mismatch := firstMismatch(p, row)
	if mismatch < 0 {
		return slices.Clone(row)
	}
	// The row's bytes stay up to the mismatch; if the row is past the pattern
	// there, up to the last free byte that can take a step.
	next := slices.Clone(row[:mismatch])
	if scanOrder(row[mismatch:mismatch+1], p.Key[mismatch:mismatch+1], reversed) > 0 {
		i := mismatch - 1
		for i >= 0 && (!p.Free[i] || row[i] == last) {
			i--
		}
		if i < 0 {
			return nil
		}
		next = append(next[:i], row[i]+step)
	}
	end := len(p.Key)
	for p.Free[end-1] {
		end--
	}
	for i := len(next); i < end; i++ {
		if p.Free[i] {
			next = append(next, first)
		} else {
			next = append(next, p.Key[i])
		}
	}
	if reversed {
		return rowAbove(next, row)
	}
	return next
}

// rowAbove returns where a reversed scan now at row should look for a prefix.
func rowAbove(prefix, row []byte) []byte {
	if end := cell.PrefixEnd(prefix); end != nil {
		return end
	}
	return slices.Clone(row)
}
