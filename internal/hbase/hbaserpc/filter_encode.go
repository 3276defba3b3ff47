package hbaserpc

import (
	"math"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// The bytes of a FuzzyRowFilter's mask, as Java sends them.
const (
	fuzzyFixed = 0xFF
	fuzzyFree  = 2
)

// EncodeFilter describes a filter. Nil stays nil.
func EncodeFilter(f filter.Filter) (*pb.Filter, error) {
	if f == nil {
		return nil, nil
	}
	var e filterEncoder
	m := e.encode(f)
	return m, e.err
}

// filterEncoder keeps the first error, so that each filter is one expression.
type filterEncoder struct {
	depth int
	err   error
}

func (e *filterEncoder) fail(err error) {
	if e.err == nil {
		e.err = err
	}
}

func (e *filterEncoder) encode(f filter.Filter) *pb.Filter {
	if e.depth++; e.depth > maxFilterDepth {
		e.fail(errFilterDepth)
	}
	defer func() { e.depth-- }()
	if e.err != nil {
		return nil
	}
	class, body := e.body(f)
	return &pb.Filter{Name: new(filterPackage + class), Serialized: AppendMessage([]byte{}, body)}
}

func (e *filterEncoder) body(f filter.Filter) (class string, body Message) {
	switch f := f.(type) {
	case filter.Row:
		return "RowFilter", e.compare(f.Op, f.Comparator)
	case filter.Family:
		return "FamilyFilter", e.compare(f.Op, f.Comparator)
	case filter.Qualifier:
		return "QualifierFilter", e.compare(f.Op, f.Comparator)
	case filter.Value:
		return "ValueFilter", e.compare(f.Op, f.Comparator)
	case filter.SingleColumnValue:
		m := e.columnValue(f.Family, f.Qualifier, f.Op, f.Comparator)
		m.FilterIfMissing, m.LatestVersionOnly = new(f.DropIfMissing), new(!f.AnyVersion)
		if f.ExcludeColumn {
			return "SingleColumnValueExcludeFilter", &pb.SingleColumnValueExcludeFilter{Filter: m}
		}
		return "SingleColumnValueFilter", m
	case filter.ColumnValue:
		return "ColumnValueFilter", e.columnValue(f.Family, f.Qualifier, f.Op, f.Comparator)
	case filter.DependentColumn:
		return "DependentColumnFilter", e.dependentColumn(f)
	case filter.Prefix:
		return "PrefixFilter", &pb.Bytes{Value: present(f.Prefix)}
	case filter.InclusiveStop:
		return "InclusiveStopFilter", &pb.Bytes{Value: present(f.Stop)}
	case filter.Page:
		return "PageFilter", &pb.PageFilter{Size: &f.Size}
	case filter.RandomRow:
		return "RandomRowFilter", &pb.RandomRowFilter{Chance: &f.Chance}
	case filter.FuzzyRow:
		return "FuzzyRowFilter", e.fuzzyRow(f)
	case filter.MultiRowRange:
		return "MultiRowRangeFilter", encodeRowRanges(f.Ranges)
	case filter.ColumnPrefix:
		return "ColumnPrefixFilter", &pb.Bytes{Value: present(f.Prefix)}
	case filter.MultipleColumnPrefix:
		return "MultipleColumnPrefixFilter", &pb.MultipleColumnPrefixFilter{Prefixes: f.Prefixes}
	case filter.ColumnRange:
		return "ColumnRangeFilter", &pb.Range{Low: f.Min, IncludeLow: new(!f.ExcludeMin), High: f.Max, IncludeHigh: &f.IncludeMax}
	case filter.ColumnPagination:
		return "ColumnPaginationFilter", &pb.ColumnLimitFilter{Limit: new(javaInt(f.Limit)), Offset: new(javaInt(f.Offset)), ColumnOffset: f.From}
	case filter.ColumnCountGet:
		return "ColumnCountGetFilter", &pb.ColumnLimitFilter{Limit: new(javaInt(f.Limit))}
	case filter.Timestamps:
		return "TimestampsFilter", &pb.TimestampsFilter{Timestamps: f.Timestamps, CanHint: &f.CanSeek}
	case filter.FirstKeyOnly:
		return "FirstKeyOnlyFilter", &pb.Empty{}
	case filter.KeyOnly:
		return "KeyOnlyFilter", &pb.Flag{Value: &f.LengthAsValue}
	case filter.Skip:
		return "SkipFilter", &pb.WrappingFilter{Filter: e.encode(f.Filter)}
	case filter.WhileMatch:
		return "WhileMatchFilter", &pb.WrappingFilter{Filter: e.encode(f.Filter)}
	case filter.And:
		return "FilterList", e.list(pb.FilterList_MUST_PASS_ALL, f)
	case filter.Or:
		return "FilterList", e.list(pb.FilterList_MUST_PASS_ONE, f)
	}
	e.fail(store.Invalidf("%T is not a filter; use a value of one of package filter's types", f))
	return "", &pb.Empty{}
}

func (e *filterEncoder) compare(op filter.Op, c filter.Comparator) *pb.CompareFilter {
	compareType, comparator, err := encodeComparison(op, c)
	e.fail(err)
	return &pb.CompareFilter{Comparison: &pb.Comparison{Op: compareType, Comparator: comparator}}
}

func (e *filterEncoder) columnValue(family string, qualifier []byte, op filter.Op, c filter.Comparator) *pb.ColumnValueFilter {
	m := e.compare(op, c).Comparison
	return &pb.ColumnValueFilter{Family: []byte(family), Qualifier: present(qualifier), Op: m.Op, Comparator: m.Comparator}
}

func (e *filterEncoder) dependentColumn(f filter.DependentColumn) *pb.CompareFilter {
	m := &pb.CompareFilter{Comparison: &pb.Comparison{Op: pb.CompareType_NO_OP.Enum()}}
	if f.Comparator != nil {
		m = e.compare(f.Op, f.Comparator)
	}
	m.Family, m.Qualifier, m.DropDependentColumn = []byte(f.Family), present(f.Qualifier), &f.DropReference
	return m
}

func (e *filterEncoder) fuzzyRow(f filter.FuzzyRow) *pb.FuzzyRowFilter {
	m := &pb.FuzzyRowFilter{IsMaskV2: new(true)}
	for _, p := range f.Patterns {
		if len(p.Free) != len(p.Key) {
			e.fail(errFuzzyLength(len(p.Key), len(p.Free)))
			break
		}
		key, mask := make([]byte, len(p.Key)), make([]byte, len(p.Key))
		for i, free := range p.Free {
			if mask[i] = fuzzyFree; !free {
				key[i], mask[i] = p.Key[i], fuzzyFixed
			}
		}
		m.KeysAndMasks = append(m.KeysAndMasks, &pb.BytesPair{First: key, Second: mask})
	}
	return m
}

func (e *filterEncoder) list(operator pb.FilterList_Operator, members []filter.Filter) *pb.FilterList {
	m := &pb.FilterList{Operator: &operator}
	for _, f := range members {
		m.Filters = append(m.Filters, e.encode(f))
	}
	return m
}

func encodeRowRanges(ranges []filter.RowRange) *pb.MultiRowRangeFilter {
	m := new(pb.MultiRowRangeFilter)
	for _, r := range ranges {
		m.Ranges = append(m.Ranges, &pb.Range{Low: r.Start, IncludeLow: new(!r.ExcludeStart), High: r.Stop, IncludeHigh: new(r.IncludeStop)})
	}
	return m
}

func javaInt(n int) int32 { return int32(max(min(n, math.MaxInt32), math.MinInt32)) }
