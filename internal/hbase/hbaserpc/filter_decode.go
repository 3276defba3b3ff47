package hbaserpc

import (
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const (
	maxFilterDepth = 100
	// maxFilterBytes bounds a filter's size times its depth, since each level copies it.
	maxFilterBytes = 32 << 20
)

var errFilterDepth = store.Invalidf("filters nest more than %d deep; put the members of one operator in one list", maxFilterDepth)

func errFuzzyLength(key, mask int) error {
	return store.Invalidf("a fuzzy key of %s has a mask of %d", plural.Of(key, "byte"), mask)
}

// DecodeFilter reads a filter. Nil stays nil.
func DecodeFilter(m *pb.Filter) (filter.Filter, error) {
	if m == nil {
		return nil, nil
	}
	return decodeFilter(m, 1)
}

func decodeFilter(m *pb.Filter, depth int) (filter.Filter, error) {
	if depth > maxFilterDepth {
		return nil, errFilterDepth
	}
	if size := len(m.GetSerialized()); size > maxFilterBytes/depth {
		return nil, store.Invalidf("a filter of %d bytes exceeds the limit of %d at its depth; divide the read", size, maxFilterBytes/depth)
	}
	switch class, data := strings.TrimPrefix(m.GetName(), filterPackage), m.GetSerialized(); class {
	case "RowFilter", "FamilyFilter", "QualifierFilter", "ValueFilter", "DependentColumnFilter":
		return decodeCompareFilter(class, data)
	case "SingleColumnValueFilter", "SingleColumnValueExcludeFilter", "ColumnValueFilter":
		return decodeColumnValueFilter(class, data)
	case "SkipFilter", "WhileMatchFilter":
		return decodeWrappingFilter(class, data, depth)
	case "FilterList":
		return decodeFilterList(data, depth)
	case "FuzzyRowFilter":
		return decodeFuzzyRow(data)
	case "MultiRowRangeFilter":
		return decodeRowRanges(data)
	case "PrefixFilter":
		body, err := parse[pb.Bytes](data)
		return filter.Prefix{Prefix: body.Value}, err
	case "InclusiveStopFilter":
		body, err := parse[pb.Bytes](data)
		return filter.InclusiveStop{Stop: body.Value}, err
	case "ColumnPrefixFilter":
		body, err := parse[pb.Bytes](data)
		return filter.ColumnPrefix{Prefix: body.Value}, err
	case "PageFilter":
		body, err := parse[pb.PageFilter](data)
		return filter.Page{Size: body.GetSize()}, err
	case "RandomRowFilter":
		body, err := parse[pb.RandomRowFilter](data)
		return filter.RandomRow{Chance: body.GetChance()}, err
	case "MultipleColumnPrefixFilter":
		body, err := parse[pb.MultipleColumnPrefixFilter](data)
		return filter.MultipleColumnPrefix{Prefixes: body.Prefixes}, err
	case "ColumnRangeFilter":
		body, err := parse[pb.Range](data)
		return filter.ColumnRange{Min: body.Low, Max: body.High, ExcludeMin: !body.GetIncludeLow(), IncludeMax: body.GetIncludeHigh()}, err
	case "ColumnPaginationFilter":
		body, err := parse[pb.ColumnLimitFilter](data)
		return filter.ColumnPagination{Limit: int(body.GetLimit()), Offset: int(body.GetOffset()), From: body.ColumnOffset}, err
	case "ColumnCountGetFilter":
		body, err := parse[pb.ColumnLimitFilter](data)
		return filter.ColumnCountGet{Limit: int(body.GetLimit())}, err
	case "TimestampsFilter":
		body, err := parse[pb.TimestampsFilter](data)
		return filter.Timestamps{Timestamps: body.Timestamps, CanSeek: body.GetCanHint()}, err
	case "KeyOnlyFilter":
		body, err := parse[pb.Flag](data)
		return filter.KeyOnly{LengthAsValue: body.GetValue()}, err
	case "FirstKeyOnlyFilter":
		return filter.FirstKeyOnly{}, nil
	case javaPackage + "spark.SparkSQLPushDownFilter":
		return nil, Unsupportedf("the filter %q; set hbase.spark.pushdown.columnfilter=false, and Spark applies the condition itself", class)
	}
	return nil, Unsupportedf("the filter %q; only HBase's standard filters run here", m.GetName())
}

func decodeCompareFilter(class string, data []byte) (filter.Filter, error) {
	m, err := parse[pb.CompareFilter](data)
	if err != nil {
		return nil, err
	}
	dependent := filter.DependentColumn{Family: string(m.Family), Qualifier: m.Qualifier, DropReference: m.GetDropDependentColumn()}
	if class == "DependentColumnFilter" && m.Comparison.GetComparator() == nil {
		return dependent, nil
	}
	op, c, err := decodeComparison(m.Comparison.GetOp(), m.Comparison.GetComparator())
	switch class {
	case "RowFilter":
		return filter.Row{Op: op, Comparator: c}, err
	case "FamilyFilter":
		return filter.Family{Op: op, Comparator: c}, err
	case "QualifierFilter":
		return filter.Qualifier{Op: op, Comparator: c}, err
	case "ValueFilter":
		return filter.Value{Op: op, Comparator: c}, err
	}
	dependent.Op, dependent.Comparator = op, c
	return dependent, err
}

func decodeColumnValueFilter(class string, data []byte) (filter.Filter, error) {
	m := new(pb.ColumnValueFilter)
	exclude := class == "SingleColumnValueExcludeFilter"
	var body Message = m
	if exclude {
		body = &pb.SingleColumnValueExcludeFilter{Filter: m}
	}
	if err := Unmarshal(data, body); err != nil {
		return nil, err
	}
	op, c, err := decodeComparison(m.GetOp(), m.Comparator)
	if class == "ColumnValueFilter" {
		return filter.ColumnValue{Family: string(m.Family), Qualifier: m.Qualifier, Op: op, Comparator: c}, err
	}
	return filter.SingleColumnValue{
		Family: string(m.Family), Qualifier: m.Qualifier, Op: op, Comparator: c,
		DropIfMissing: m.GetFilterIfMissing(), AnyVersion: !m.GetLatestVersionOnly(), ExcludeColumn: exclude,
	}, err
}

func decodeWrappingFilter(class string, data []byte, depth int) (filter.Filter, error) {
	m, err := parse[pb.WrappingFilter](data)
	if err != nil {
		return nil, err
	}
	inner, err := decodeFilter(m.Filter, depth+1)
	if class == "SkipFilter" {
		return filter.Skip{Filter: inner}, err
	}
	return filter.WhileMatch{Filter: inner}, err
}

func decodeFilterList(data []byte, depth int) (filter.Filter, error) {
	m, err := parse[pb.FilterList](data)
	if err != nil {
		return nil, err
	}
	members := make([]filter.Filter, len(m.Filters))
	for i, member := range m.Filters {
		if members[i], err = decodeFilter(member, depth+1); err != nil {
			return nil, err
		}
	}
	if m.GetOperator() == pb.FilterList_MUST_PASS_ONE {
		return filter.Or(members), nil
	}
	return filter.And(members), nil
}

// decodeFuzzyRow takes a mask in the form that Java sends, in that of older
// clients (0 is free), or as users write it (0 is fixed).
func decodeFuzzyRow(data []byte) (filter.Filter, error) {
	m, err := parse[pb.FuzzyRowFilter](data)
	if err != nil {
		return nil, err
	}
	var sentFree byte
	if m.GetIsMaskV2() {
		sentFree = fuzzyFree
	}
	var f filter.FuzzyRow
	for _, pair := range m.KeysAndMasks {
		key, mask := pair.First, pair.Second
		if len(key) != len(mask) {
			return nil, errFuzzyLength(len(key), len(mask))
		}
		asWritten := slices.ContainsFunc(mask, func(b byte) bool { return b != fuzzyFixed && b != sentFree })
		free := make([]bool, len(mask))
		for i, b := range mask {
			free[i] = b != fuzzyFixed && (b != 0 || !asWritten)
		}
		f.Patterns = append(f.Patterns, filter.FuzzyPattern{Key: key, Free: free})
	}
	return f, nil
}

func decodeRowRanges(data []byte) (filter.Filter, error) {
	m, err := parse[pb.MultiRowRangeFilter](data)
	var f filter.MultiRowRange
	for _, r := range m.Ranges {
		f.Ranges = append(f.Ranges, filter.RowRange{Start: r.Low, Stop: r.High, ExcludeStart: !r.GetIncludeLow(), IncludeStop: r.GetIncludeHigh()})
	}
	return f, err
}
