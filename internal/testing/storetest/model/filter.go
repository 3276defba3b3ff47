package model

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
)

// passes is a filter as a predicate on one cell.
func passes(f filter.Filter, row string, c cell.Cell, reversed bool) bool {
	member := func(f filter.Filter) bool { return passes(f, row, c, reversed) }
	switch f := f.(type) {
	case nil, filter.SingleColumnValue:
		return true
	case filter.And:
		return !slices.ContainsFunc(f, func(f filter.Filter) bool { return !member(f) })
	case filter.Or:
		return len(f) == 0 || slices.ContainsFunc(f, member)
	case filter.Row:
		return compares([]byte(row), f.Op, f.Comparator)
	case filter.Family:
		return compares([]byte(c.Family), f.Op, f.Comparator)
	case filter.Qualifier:
		return compares(c.Qualifier, f.Op, f.Comparator)
	case filter.Value:
		return compares(c.Value, f.Op, f.Comparator)
	case filter.Prefix:
		return strings.HasPrefix(row, string(f.Prefix))
	case filter.InclusiveStop:
		return ahead(row, f.Stop, reversed) <= 0
	case filter.ColumnPrefix:
		return bytes.HasPrefix(c.Qualifier, f.Prefix)
	case filter.ColumnRange:
		low, high := bytes.Compare(c.Qualifier, f.Min), bytes.Compare(c.Qualifier, f.Max)
		return (f.Min == nil || low > 0 || low == 0 && !f.ExcludeMin) && (f.Max == nil || high < 0 || high == 0 && f.IncludeMax)
	case filter.Timestamps:
		return slices.Contains(f.Timestamps, c.Timestamp)
	}
	panic(fmt.Sprintf("the model has no rule for %T", f))
}

// vetoes reports whether a filter drops the row whose cells it was shown.
func vetoes(f filter.Filter, cells []cell.Cell) bool {
	test, ok := f.(filter.SingleColumnValue)
	if !ok {
		return false
	}
	found := false
	for _, c := range cells {
		if sameColumn(c, cell.Cell{Family: test.Family, Qualifier: test.Qualifier}) && (!found || test.AnyVersion) {
			if found = true; compares(c.Value, test.Op, test.Comparator) {
				return false
			}
		}
	}
	return found || test.DropIfMissing
}

func compares(stored []byte, op filter.Op, c filter.Comparator) bool {
	switch c := c.(type) {
	case filter.Binary:
		return op.Holds(bytes.Compare(stored, c.Value))
	case filter.BinaryPrefix:
		return op.Holds(bytes.Compare(stored[:min(len(stored), len(c.Value))], c.Value))
	}
	panic(fmt.Sprintf("the model has no rule for %T", c))
}
