package rowkey

import (
	"bytes"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/value"
)

// Range holds the keys from Start up to Stop. An empty bound is open.
type Range struct {
	Start, Stop []byte
	Single      bool // it holds the key Start and no other
}

// Under returns the range of the keys that start with prefix.
func Under(prefix []byte) Range { return Range{Start: prefix, Stop: cell.PrefixEnd(prefix)} }

// After returns the least key above key.
func After(key []byte) []byte { return append(slices.Clip(key), 0) }

// Clip returns the keys that are in both ranges, and whether there are any.
func (r Range) Clip(other Range) (Range, bool) {
	if bytes.Compare(other.Start, r.Start) > 0 {
		r.Start = other.Start
	}
	if len(r.Stop) == 0 || len(other.Stop) > 0 && bytes.Compare(other.Stop, r.Stop) < 0 {
		r.Stop = other.Stop
	}
	return r, len(r.Stop) == 0 || bytes.Compare(r.Start, r.Stop) < 0
}

// sorts reports whether the part's bytes sort as its values do, or the reverse.
func (p *part) sorts() bool {
	switch {
	case p.reversed || p.derived():
		return false
	case p.form == dated:
		return p.pattern.Ordered()
	case p.form == plain:
		return p.width > 0 || p.typ.Verbatim() && !p.delimited
	}
	return true
}

// spans returns sorted, disjoint ranges that cover the keys in which prefix is
// followed by a value of the set. They may cover more.
func (p *part) spans(prefix []byte, set value.Set) []Range {
	var all []Range
	if set.Null && p.nullable {
		all = append(all, Under(append(slices.Clip(prefix), nullMark)))
	}
	for _, i := range set.Intervals {
		if span, ok := p.span(prefix, i); ok {
			all = append(all, span)
		}
	}
	slices.SortFunc(all, func(a, b Range) int { return bytes.Compare(a.Start, b.Start) })
	var merged []Range
	for _, span := range all {
		n := len(merged)
		if n == 0 || merged[n-1].Stop != nil && bytes.Compare(merged[n-1].Stop, span.Start) < 0 {
			merged = append(merged, span)
		} else if last := &merged[n-1]; span.Stop == nil || last.Stop != nil && bytes.Compare(span.Stop, last.Stop) > 0 {
			last.Stop = span.Stop
		}
	}
	return merged
}

func (p *part) span(prefix []byte, i value.Interval) (Range, bool) {
	whole := Under(slices.Concat(prefix, p.mark()))
	if i.Prefix != nil && !p.reversed && (p.form == plain || p.form == fixed) {
		start := slices.Concat(prefix, i.Prefix)
		if p.delimited {
			start = p.escapeFrom(start, len(prefix))
		}
		whole = Under(start)
	}
	if !p.sorts() {
		return whole, true
	}
	if p.descending {
		i = value.Interval{Low: i.High, ExcludeLow: i.ExcludeHigh, High: i.Low, ExcludeHigh: i.ExcludeLow}
	}
	low, high := p.bound(prefix, i.Low), p.bound(prefix, i.High)
	// Java's negative numbers sort after all others.
	if p.form == java && !p.descending && !p.typ.Unsigned() && (low == nil || low[len(prefix)] >= 0x80) {
		return whole, true
	}
	if low != nil && i.ExcludeLow {
		if low = p.past(low); low == nil {
			return Range{}, false
		}
	}
	if high != nil && !i.ExcludeHigh {
		high = p.past(high)
	} else if high != nil && len(high) == 0 {
		return Range{}, false
	}
	return whole.Clip(Range{Start: low, Stop: high})
}

// bound returns nil, the open end, for a value that the part cannot hold.
func (p *part) bound(prefix []byte, v any) []byte {
	if v == nil {
		return nil
	}
	key, _ := p.appendValue(append([]byte{}, prefix...), v)
	return key
}

// past returns the least key above all that have this value of the part.
func (p *part) past(key []byte) []byte {
	if p.width == 0 && p.form == plain {
		return After(key)
	}
	return cell.PrefixEnd(key)
}
