package javaregex

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// set is a set of characters, as intervals in any order.
type set []interval

type interval struct{ low, high rune }

func span(low, high rune) set { return set{{low, high}} }

// spans reads each pair of characters as an interval.
func spans(pairs string) (s set) {
	for pair := range slices.Chunk([]rune(pairs), 2) {
		s = append(s, interval{pair[0], pair[1]})
	}
	return slices.Clip(s)
}

func setOf(table *unicode.RangeTable) (s set) {
	add := func(low, high, stride rune) {
		if stride == 1 {
			s = append(s, interval{low, high})
			return
		}
		for r := low; r <= high; r += stride {
			s = append(s, interval{r, r})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return s
}

// negated returns the other characters, as sorted and disjoint intervals.
func (s set) negated() (rest set) {
	next := rune(0)
	for _, i := range slices.SortedFunc(slices.Values(s), func(a, b interval) int { return cmp.Compare(a.low, b.low) }) {
		if i.low > next {
			rest = append(rest, interval{next, i.low - 1})
		}
		next = max(next, i.high+1)
	}
	if next <= unicode.MaxRune {
		rest = append(rest, interval{next, unicode.MaxRune})
	}
	return rest
}

func (s set) intersect(other set) set { return append(s.negated(), other.negated()...).negated() }

// String writes the set in the engine's dialect.
func (s set) String() string {
	switch {
	case len(s) == 0:
		return "(?!)"
	case len(s) == 1 && s[0].low == s[0].high:
		return fmt.Sprintf(`\x{%X}`, s[0].low)
	}
	var out strings.Builder
	for _, i := range s.negated().negated() {
		fmt.Fprintf(&out, `\x{%X}-\x{%X}`, i.low, i.high)
	}
	return "[" + out.String() + "]"
}
