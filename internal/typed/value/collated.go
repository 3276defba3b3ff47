package value

import (
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/collate"
)

// Comparable returns what stands for v in comparisons: the key of a text that has
// a collation, and otherwise v. The bounds of such a type's sets are keys.
func (t Type) Comparable(v any) any {
	if text, ok := v.(string); ok && t.Collation != nil {
		return t.Collation.AppendKey(nil, text)
	}
	return v
}

// Uncollated returns the type as it is stored. A collation changes no stored byte.
func (t Type) Uncollated() Type {
	t.Collation = nil
	return t
}

// Definition returns a text that changes whenever the type's ordered form does.
func (t Type) Definition() string {
	if t.Collation == nil {
		return t.String()
	}
	return t.String() + " " + t.Collation.ID()
}

// Collated reports whether the set's bounds are keys of a collation, which say
// nothing about the bytes of its values.
func (s Set) Collated() bool {
	return slices.ContainsFunc(s.Intervals, func(i Interval) bool {
		_, low := i.Low.(collate.Key)
		_, high := i.High.(collate.Key)
		return low || high
	})
}

// StartingWith returns the texts or bytes that start with prefix. Under a
// collation it holds others too.
func (t Type) StartingWith(prefix string) Set {
	var i Interval
	start, bound := []byte(prefix), func(b []byte) any { return string(b) }
	if t.Collation != nil {
		start, bound = t.Collation.KeyPrefix(prefix), func(b []byte) any { return collate.Key(b) }
	} else if t.Kind == Bytes {
		bound = func(b []byte) any { return b }
	}
	if len(start) > 0 && t.Verbatim() {
		if i.Low = bound(start); t.Collation == nil {
			i.Prefix = start
		}
		if end := cell.PrefixEnd(start); end != nil {
			i.High, i.ExcludeHigh = bound(end), true
		}
	}
	return Set{Intervals: []Interval{i}}
}
