package history

import (
	"bytes"
	"slices"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// place is where a filter will stand. HBase hangs or throws on some filters in some
// places, so those are not drawn there; docs/filters.md lists them.
type place struct {
	depth                         int
	reversed                      bool
	inList, inOr, wrapped, inSkip bool
}

func (g *Generator) addFilter(q *store.Select, reversed bool) {
	if g.scope == Full || !g.oneIn(6) {
		q.Filter = g.filterAt(place{reversed: reversed})
		return
	}
	// It is a predicate on the row only while nothing else cuts the row short.
	f := g.singleColumnValue()
	f.ExcludeColumn = false
	q.Filter, q.Versions, q.FamilyOffset, q.FamilyLimit = f, store.AllVersions, 0, 0
}

func (g *Generator) filterAt(p place) filter.Filter {
	p.depth++
	switch n := g.rng.IntN(4 + 3*p.depth); {
	case p.depth > 3 || n > 4:
		for {
			if f := g.leaf(p); g.allows(p, f) {
				return f
			}
		}
	case n < 2:
		p.inList = true
		return filter.And(g.members(p))
	case n < 4 || g.scope == Plain:
		p.inList, p.inOr = true, true
		return filter.Or(g.members(p))
	case g.oneIn(2):
		p.wrapped, p.inSkip = true, true
		return filter.Skip{Filter: g.filterAt(p)}
	}
	p.wrapped = true
	return filter.WhileMatch{Filter: g.filterAt(p)}
}

func (g *Generator) members(p place) []filter.Filter {
	if g.oneIn(40) {
		return nil
	}
	return several(g, 1, 3, func() filter.Filter { return g.filterAt(p) })
}

func (g *Generator) allows(p place, f filter.Filter) bool {
	seeksColumn, seeksRow := false, false
	switch f := f.(type) {
	case filter.ColumnPrefix, filter.MultipleColumnPrefix, filter.ColumnRange:
		seeksColumn = true
	case filter.ColumnPagination:
		seeksColumn = f.From != nil
	case filter.Timestamps:
		seeksColumn = f.CanSeek
	case filter.MultiRowRange:
		if p.inSkip {
			return false
		}
		seeksRow = true
	case filter.Prefix, filter.FuzzyRow:
		seeksRow = true
	}
	hangs := seeksColumn && p.reversed && p.inOr
	losesHint := (seeksColumn || seeksRow) && p.wrapped && p.inList
	return !hangs && !losesHint && (g.seekColumns || !seeksColumn)
}

func (g *Generator) leaf(p place) filter.Filter {
	if g.scope == Full && g.oneIn(2) {
		return g.statefulLeaf(p)
	}
	switch g.rng.IntN(10) {
	case 0:
		return filter.Row{Op: g.op(), Comparator: g.comparator(probeKeys)}
	case 1:
		return filter.Family{Op: g.op(), Comparator: g.comparator(families)}
	case 2:
		return filter.Qualifier{Op: g.op(), Comparator: g.comparator(qualifiers)}
	case 3:
		return filter.Prefix{Prefix: []byte(pick(g, prefixes...))}
	case 4:
		return filter.ColumnPrefix{Prefix: g.qualifier()}
	case 5:
		return filter.ColumnRange{Min: pick(g, nil, g.qualifier()), Max: pick(g, nil, g.qualifier()), ExcludeMin: g.oneIn(2), IncludeMax: g.oneIn(2)}
	case 6:
		return filter.Timestamps{Timestamps: several(g, 0, 8, g.timestamp), CanSeek: g.scope == Full && g.oneIn(2)}
	case 7:
		return filter.InclusiveStop{Stop: g.probe()}
	}
	return filter.Value{Op: g.op(), Comparator: g.comparator(values)}
}

// statefulLeaf draws a filter that no predicate describes.
func (g *Generator) statefulLeaf(p place) filter.Filter {
	family, qualifier := pick(g, families...), g.qualifier()
	switch g.rng.IntN(13) {
	case 0:
		return filter.ColumnValue{Family: family, Qualifier: qualifier, Op: g.op(), Comparator: g.comparator(values)}
	case 1:
		return filter.DependentColumn{Family: family, Qualifier: qualifier, DropReference: g.oneIn(2), Op: g.op(), Comparator: pick(g, nil, g.comparator(values))}
	case 2:
		return filter.Page{Size: int64(g.rng.IntN(4))}
	case 3:
		return g.fuzzyRow(p)
	case 4:
		return filter.MultiRowRange{Ranges: several(g, 1, 2, func() filter.RowRange { return g.rowRange(p) })}
	case 5:
		prefixes := several(g, 0, 3, g.qualifier)
		slices.SortFunc(prefixes, bytes.Compare)
		return filter.MultipleColumnPrefix{Prefixes: slices.CompactFunc(prefixes, bytes.Equal)}
	case 6:
		return pick(g, filter.ColumnPagination{Limit: g.rng.IntN(5), Offset: g.rng.IntN(3)}, filter.ColumnPagination{Limit: g.rng.IntN(5), From: qualifier})
	case 7:
		return filter.ColumnCountGet{Limit: g.rng.IntN(15)}
	case 8:
		return filter.FirstKeyOnly{}
	case 9:
		return filter.KeyOnly{LengthAsValue: g.oneIn(2)}
	case 10:
		return filter.RandomRow{Chance: pick[float32](g, -1, 2, 2)}
	}
	return g.singleColumnValue()
}

func (g *Generator) singleColumnValue() filter.SingleColumnValue {
	return filter.SingleColumnValue{
		Family: pick(g, families...), Qualifier: g.qualifier(), Op: g.op(), Comparator: g.comparator(values),
		DropIfMissing: g.oneIn(2), AnyVersion: g.oneIn(2), ExcludeColumn: g.oneIn(3),
	}
}

func (g *Generator) fuzzyRow(p place) filter.FuzzyRow {
	return filter.FuzzyRow{Patterns: several(g, 1, 3, func() filter.FuzzyPattern {
		key := several(g, 1, 3, func() byte { return pick[byte](g, 'a', 'c', 'e') })
		free := several(g, len(key), len(key), func() bool { return g.oneIn(3) })
		// A pattern with a fixed first byte runs out of hints.
		free[0] = free[0] || p.inList
		return filter.FuzzyPattern{Key: key, Free: free}
	})}
}

func (g *Generator) rowRange(p place) filter.RowRange {
	a, b := pick(g, probeKeys...), pick(g, probeKeys...)
	r := filter.RowRange{Start: []byte(min(a, b)), Stop: []byte(max(a, b)), ExcludeStart: a != b && g.oneIn(2), IncludeStop: a == b || g.oneIn(2)}
	if g.oneIn(6) {
		r.Start = nil
	}
	if g.oneIn(6) && !p.reversed {
		r.Stop = nil
	}
	return r
}

func (g *Generator) op() filter.Op {
	return pick(g, filter.Equal, filter.NotEqual, filter.Less, filter.LessOrEqual, filter.Greater, filter.GreaterOrEqual)
}

// comparator leaves out the three that read past the end of a short value in HBase.
func (g *Generator) comparator(operands []string) filter.Comparator {
	operand := []byte(pick(g, operands...))
	plain := pick[filter.Comparator](g, filter.Binary{Value: operand}, filter.Binary{Value: operand}, filter.BinaryPrefix{Value: operand})
	if g.scope == Plain || g.oneIn(2) {
		return plain
	}
	return pick[filter.Comparator](g,
		filter.Substring{Text: pick(g, "", "A", "b", "c", "速")},
		filter.Regex{
			Pattern: pick(g, `^a.$`, `b$`, `^[a-f&&[^b]]+`, `\p{IsHan}`, `(.)\1`, `^\W*$`, `a(?!c)`),
			Flags:   pick(g, filter.DotAll, filter.CaseInsensitive, filter.Multiline),
			Charset: pick(g, "", "ISO-8859-1"),
		},
		filter.Bit{Value: operand, Op: pick(g, filter.BitAnd, filter.BitOr, filter.BitXor)},
		filter.Null{},
	)
}
