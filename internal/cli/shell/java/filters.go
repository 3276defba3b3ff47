package java

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// maxFilters bounds the filters in one tree, which a loop could otherwise double
// at each turn.
const maxFilters = 10_000

// filterObject is a filter that a script built. Unlike Java's, a list holds its
// members as they were when they were added.
type filterObject struct {
	class  string
	filter filter.Filter
	size   int
}

func (o *filterObject) String() string { return o.class }

func (o *filterObject) Call(_ context.Context, call ruby.Call) (ruby.Value, error) {
	var on bool
	switch f := o.filter.(type) {
	case filter.SingleColumnValue:
		switch err := call.Args.Scan(1, &on); call.Name {
		case "setFilterIfMissing":
			f.DropIfMissing = on
			o.filter = f
			return nil, err
		case "setLatestVersionOnly":
			f.AnyVersion = !on
			o.filter = f
			return nil, err
		}
	case filter.And, filter.Or:
		if call.Name == "addFilter" {
			return nil, o.add(call.Args)
		}
	}
	return nil, ruby.NoMethod(o, call.Name)
}

func (o *filterObject) add(args ruby.Args) error {
	members, err := args.Flatten()
	if err != nil {
		return err
	}
	for _, v := range members {
		member, err := o.adopt(v)
		if err != nil {
			return err
		}
		switch list := o.filter.(type) {
		case filter.And:
			o.filter = append(list, member)
		case filter.Or:
			o.filter = append(list, member)
		}
	}
	return nil
}

// adopt counts a filter as a part of this one.
func (o *filterObject) adopt(v ruby.Value) (filter.Filter, error) {
	var member *filterObject
	if err := ruby.Into(&member, "a filter")(v); err != nil {
		return nil, err
	}
	if o.size += 1 + member.size; o.size > maxFilters {
		return nil, fmt.Errorf("a filter has at most %d parts", maxFilters)
	}
	return member.filter, nil
}

// Filter returns a target that takes a filter object or a filter string.
func Filter(p *filter.Filter) ruby.Target {
	return func(v ruby.Value) (err error) {
		switch v := v.(type) {
		case *filterObject:
			*p = v.filter
		case string:
			*p, err = filter.Parse(v)
			if err != nil && strings.ContainsAny(v, ruby.TypographicQuotes+"（），") {
				err = fmt.Errorf("%w; the filter holds typographic or full-width punctuation, where it may need ' ( ) ,", err)
			}
		default:
			err = fmt.Errorf("expected a filter string or a filter, not %s", ruby.Describe(v))
		}
		return err
	}
}

type listOperator bool

const (
	mustPassAll listOperator = false
	mustPassOne listOperator = true
)

func addFilterClasses(add func(string, map[string]method)) {
	for name, build := range filterConstructors {
		add(name, map[string]method{"new": func(args ruby.Args) (ruby.Value, error) {
			f, err := build(args)
			return &filterObject{class: name, filter: f}, err
		}})
	}
	for name, build := range comparatorConstructors {
		members := map[string]method{"new": func(args ruby.Args) (ruby.Value, error) {
			c, err := build(args)
			return named[filter.Comparator]{name, c}, err
		}}
		if name == "BitComparator" {
			members["BitwiseOp"] = constant(enumeration("BitwiseOp", map[string]filter.BitOp{"AND": filter.BitAnd, "OR": filter.BitOr, "XOR": filter.BitXor}))
		}
		add(name, members)
	}
	add("FilterList", map[string]method{
		"new":      newFilterList,
		"Operator": constant(enumeration("Operator", map[string]listOperator{"MUST_PASS_ALL": mustPassAll, "MUST_PASS_ONE": mustPassOne})),
	})
	add("SkipFilter", wrapper("SkipFilter", func(f filter.Filter) filter.Filter { return filter.Skip{Filter: f} }))
	add("WhileMatchFilter", wrapper("WhileMatchFilter", func(f filter.Filter) filter.Filter { return filter.WhileMatch{Filter: f} }))
	rowRange := map[string]method{"new": newRowRange}
	add("RowRange", rowRange)
	add("MultiRowRangeFilter", map[string]method{"new": newMultiRowRange, "RowRange": constant(&object{"RowRange", rowRange})})
}

func newFilterList(args ruby.Args) (ruby.Value, error) {
	list := &filterObject{class: "FilterList", filter: filter.And{}}
	if op, ok := args.At(0).(named[listOperator]); ok {
		if args = args[1:]; op.value == mustPassOne {
			list.filter = filter.Or{}
		}
	}
	return list, list.add(args)
}

func wrapper(class string, wrap func(filter.Filter) filter.Filter) map[string]method {
	return map[string]method{"new": func(args ruby.Args) (ruby.Value, error) {
		var v ruby.Value
		if err := args.Scan(1, &v); err != nil {
			return nil, err
		}
		o := &filterObject{class: class}
		inner, err := o.adopt(v)
		o.filter = wrap(inner)
		return o, err
	}}
}

func newRowRange(args ruby.Args) (ruby.Value, error) {
	var r filter.RowRange
	var includeStart bool
	err := args.Scan(4, bound(&r.Start), &includeStart, bound(&r.Stop), &r.IncludeStop)
	r.ExcludeStart = !includeStart
	return named[filter.RowRange]{"RowRange", r}, err
}

func newMultiRowRange(args ruby.Args) (ruby.Value, error) {
	ranges, err := listOf[filter.RowRange](args, "a RowRange")
	return &filterObject{class: "MultiRowRangeFilter", filter: filter.MultiRowRange{Ranges: ranges}}, err
}

func listOf[T any](args ruby.Args, what string) ([]T, error) {
	items, err := args.Flatten()
	list := make([]T, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		err = unwrap(&list[i], what)(items[i])
	}
	return list, err
}

// bound takes bytes, or nil for an open end.
func bound(p *[]byte) ruby.Target {
	return func(v ruby.Value) error {
		if v == nil {
			return nil
		}
		return ruby.Convert(v, p)
	}
}

func operator(p *filter.Op) ruby.Target {
	return unwrap(p, "an operator, such as CompareOperator::EQUAL")
}

// comparator also takes plain bytes, which Java wraps in a BinaryComparator.
func comparator(p *filter.Comparator) ruby.Target {
	return func(v ruby.Value) error {
		if text, ok := v.(string); ok {
			*p = filter.Binary{Value: []byte(text)}
			return nil
		}
		return unwrap(p, "a comparator")(v)
	}
}

// constructor builds a T from the arguments, which go to the fields in order.
func constructor[I, T any](required int, fields func(*T) []any) func(ruby.Args) (I, error) {
	return func(args ruby.Args) (I, error) {
		var t T
		err := args.Scan(required, fields(&t)...)
		return any(t).(I), err
	}
}

var filterConstructors = map[string]func(ruby.Args) (filter.Filter, error){
	"RowFilter":       constructor[filter.Filter](2, func(f *filter.Row) []any { return []any{operator(&f.Op), comparator(&f.Comparator)} }),
	"FamilyFilter":    constructor[filter.Filter](2, func(f *filter.Family) []any { return []any{operator(&f.Op), comparator(&f.Comparator)} }),
	"QualifierFilter": constructor[filter.Filter](2, func(f *filter.Qualifier) []any { return []any{operator(&f.Op), comparator(&f.Comparator)} }),
	"ValueFilter":     constructor[filter.Filter](2, func(f *filter.Value) []any { return []any{operator(&f.Op), comparator(&f.Comparator)} }),
	"ColumnValueFilter": constructor[filter.Filter](4, func(f *filter.ColumnValue) []any {
		return []any{&f.Family, &f.Qualifier, operator(&f.Op), comparator(&f.Comparator)}
	}),
	"DependentColumnFilter": constructor[filter.Filter](2, func(f *filter.DependentColumn) []any {
		return []any{&f.Family, &f.Qualifier, &f.DropReference, operator(&f.Op), comparator(&f.Comparator)}
	}),
	"PrefixFilter":         constructor[filter.Filter](1, func(f *filter.Prefix) []any { return []any{&f.Prefix} }),
	"InclusiveStopFilter":  constructor[filter.Filter](1, func(f *filter.InclusiveStop) []any { return []any{&f.Stop} }),
	"PageFilter":           constructor[filter.Filter](1, func(f *filter.Page) []any { return []any{&f.Size} }),
	"ColumnPrefixFilter":   constructor[filter.Filter](1, func(f *filter.ColumnPrefix) []any { return []any{&f.Prefix} }),
	"ColumnCountGetFilter": constructor[filter.Filter](1, func(f *filter.ColumnCountGet) []any { return []any{&f.Limit} }),
	"FirstKeyOnlyFilter":   constructor[filter.Filter](0, func(*filter.FirstKeyOnly) []any { return nil }),
	"KeyOnlyFilter":        constructor[filter.Filter](0, func(f *filter.KeyOnly) []any { return []any{&f.LengthAsValue} }),

	"SingleColumnValueFilter":        singleColumnValue(filter.SingleColumnValue{}),
	"SingleColumnValueExcludeFilter": singleColumnValue(filter.SingleColumnValue{ExcludeColumn: true}),
	"ColumnRangeFilter":              columnRange,
	"ColumnPaginationFilter":         columnPagination,
	"MultipleColumnPrefixFilter":     multipleColumnPrefix,
	"TimestampsFilter":               timestamps,
	"RandomRowFilter":                randomRow,
	"FuzzyRowFilter":                 fuzzyRow,
}

func singleColumnValue(base filter.SingleColumnValue) func(ruby.Args) (filter.Filter, error) {
	return func(args ruby.Args) (filter.Filter, error) {
		f, latestOnly := base, true
		err := args.Scan(4, &f.Family, &f.Qualifier, operator(&f.Op), comparator(&f.Comparator), &f.DropIfMissing, &latestOnly)
		f.AnyVersion = !latestOnly
		return f, err
	}
}

func columnRange(args ruby.Args) (filter.Filter, error) {
	var f filter.ColumnRange
	var includeMin bool
	err := args.Scan(4, bound(&f.Min), &includeMin, bound(&f.Max), &f.IncludeMax)
	f.ExcludeMin = !includeMin
	return f, err
}

func columnPagination(args ruby.Args) (filter.Filter, error) {
	var f filter.ColumnPagination
	var offset any = &f.Offset
	if _, byName := args.At(1).(string); byName {
		offset = &f.From
	}
	err := args.Scan(2, &f.Limit, offset)
	return f, err
}

func multipleColumnPrefix(args ruby.Args) (filter.Filter, error) {
	var f filter.MultipleColumnPrefix
	var prefixes []string
	err := args.Scan(1, &prefixes)
	for _, prefix := range prefixes {
		f.Prefixes = append(f.Prefixes, []byte(prefix))
	}
	return f, err
}

func timestamps(args ruby.Args) (filter.Filter, error) {
	var f filter.Timestamps
	var stamps []ruby.Value
	err := args.Scan(1, &stamps, &f.CanSeek)
	f.Timestamps = make([]int64, len(stamps))
	for i := 0; i < len(stamps) && err == nil; i++ {
		err = ruby.Convert(ruby.Text(stamps[i]), &f.Timestamps[i])
	}
	return f, err
}

func randomRow(args ruby.Args) (filter.Filter, error) {
	var chance float64
	err := args.Scan(1, &chance)
	return filter.RandomRow{Chance: float32(chance)}, err
}

func fuzzyRow(args ruby.Args) (filter.Filter, error) {
	var f filter.FuzzyRow
	pairs, err := listOf[[2][]byte](args, "a Pair of key and mask")
	for _, pair := range pairs {
		key, mask := pair[0], pair[1]
		if len(key) != len(mask) || slices.ContainsFunc(mask, func(b byte) bool { return b > 1 }) {
			return nil, errors.New(`a mask is as long as its key, with "\x00" for a fixed byte and "\x01" for a free one`)
		}
		pattern := filter.FuzzyPattern{Key: key}
		for _, b := range mask {
			pattern.Free = append(pattern.Free, b == 1)
		}
		f.Patterns = append(f.Patterns, pattern)
	}
	return f, err
}

var comparatorConstructors = map[string]func(ruby.Args) (filter.Comparator, error){
	"BinaryComparator":          constructor[filter.Comparator](1, func(c *filter.Binary) []any { return []any{&c.Value} }),
	"BinaryPrefixComparator":    constructor[filter.Comparator](1, func(c *filter.BinaryPrefix) []any { return []any{&c.Value} }),
	"BinaryComponentComparator": constructor[filter.Comparator](2, func(c *filter.BinaryComponent) []any { return []any{&c.Value, &c.Offset} }),
	"LongComparator":            constructor[filter.Comparator](1, func(c *filter.Long) []any { return []any{&c.Value} }),
	"SubstringComparator":       constructor[filter.Comparator](1, func(c *filter.Substring) []any { return []any{&c.Text} }),
	"NullComparator":            constructor[filter.Comparator](0, func(*filter.Null) []any { return nil }),
	"BitComparator":             constructor[filter.Comparator](2, func(c *filter.Bit) []any { return []any{&c.Value, unwrap(&c.Op, "a BitwiseOp")} }),
	"RegexStringComparator": func(args ruby.Args) (filter.Comparator, error) {
		var pattern string
		flags := int(filter.DotAll)
		err := args.Scan(1, &pattern, &flags)
		return filter.Regex{Pattern: pattern, Flags: filter.RegexFlags(flags)}, err
	},
}
