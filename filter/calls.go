package filter

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// signature is one filter of the language.
type signature struct {
	example string // its arguments
	counts  []int  // the allowed numbers of arguments; nil for any
	build   func(a arguments) Filter
}

const (
	comparisonExample = "=, 'binary:abc'"
	columnExample     = "'family', 'qualifier', " + comparisonExample
)

var signatures = map[string]signature{
	"RowFilter":       {comparisonExample, []int{2}, func(a arguments) Filter { return Row(a.comparison(0)) }},
	"FamilyFilter":    {comparisonExample, []int{2}, func(a arguments) Filter { return Family(a.comparison(0)) }},
	"QualifierFilter": {comparisonExample, []int{2}, func(a arguments) Filter { return Qualifier(a.comparison(0)) }},
	"ValueFilter":     {comparisonExample, []int{2}, func(a arguments) Filter { return a.comparison(0) }},

	"PrefixFilter":        {"'abc'", []int{1}, func(a arguments) Filter { return Prefix{a.bytes(0)} }},
	"InclusiveStopFilter": {"'abc'", []int{1}, func(a arguments) Filter { return InclusiveStop{a.bytes(0)} }},
	"PageFilter":          {"10", []int{1}, func(a arguments) Filter { return Page{a.number(0, 64)} }},

	"FirstKeyOnlyFilter": {"", []int{0}, func(arguments) Filter { return FirstKeyOnly{} }},
	"KeyOnlyFilter":      {"", []int{0, 1}, func(a arguments) Filter { return KeyOnly{len(a.args) == 1 && a.flag(0)} }},

	"ColumnPrefixFilter":         {"'abc'", []int{1}, func(a arguments) Filter { return ColumnPrefix{a.bytes(0)} }},
	"MultipleColumnPrefixFilter": {"'abc', 'xyz'", nil, buildColumnPrefixes},
	"ColumnRangeFilter":          {"'abc', true, 'xyz', false", []int{4}, buildColumnRange},
	"ColumnCountGetFilter":       {"10", []int{1}, func(a arguments) Filter { return ColumnCountGet{int(a.number(0, 32))} }},
	"ColumnPaginationFilter":     {"10, 0", []int{2}, buildPagination},
	"TimestampsFilter":           {"1000, 2000", nil, buildTimestamps},

	"SingleColumnValueFilter":        {columnExample + ", true, true", []int{4, 6}, buildSingleColumnValue},
	"SingleColumnValueExcludeFilter": {columnExample + ", true, true", []int{4, 6}, buildSingleColumnValue},
	"ColumnValueFilter":              {columnExample, []int{4}, buildColumnValue},
	"DependentColumnFilter":          {"'family', 'qualifier', false, " + comparisonExample, []int{2, 3, 5}, buildDependentColumn},
}

// Names lists, in order, the filters that [Parse] knows.
func Names() []string { return slices.Sorted(maps.Keys(signatures)) }

func (p *parser) call(node *callNode) Filter {
	s, known := signatures[node.Name]
	switch {
	case !known:
		p.failf(node.Pos.Offset, "no filter is named %.40q; %s", node.Name, suggestName(node.Name))
		return nil
	case s.counts != nil && !slices.Contains(s.counts, len(node.Args)):
		counts := make([]string, len(s.counts))
		for i, n := range s.counts {
			counts[i] = strconv.Itoa(n)
		}
		p.failf(node.Pos.Offset, "the number of arguments is %d, but %s takes %s, as in %[2]s(%[4]s)",
			len(node.Args), node.Name, strings.Join(counts, " or "), s.example)
		return nil
	}
	return s.build(arguments{p, node.Name, node.Args})
}

func suggestName(name string) string {
	for _, known := range Names() {
		if strings.EqualFold(known, name) || strings.EqualFold(known, name+"Filter") {
			return "write " + known
		}
	}
	if strings.EqualFold(name, "SKIP") || strings.EqualFold(name, "WHILE") {
		return "write " + strings.ToUpper(name)
	}
	return "use one of " + strings.Join(Names(), ", ")
}

func buildColumnPrefixes(a arguments) Filter {
	var f MultipleColumnPrefix
	for i := range a.args {
		f.Prefixes = append(f.Prefixes, a.bytes(i))
	}
	return f
}

func buildColumnRange(a arguments) Filter {
	openIfEmpty := func(bound []byte) []byte { return append([]byte(nil), bound...) }
	return ColumnRange{Min: openIfEmpty(a.bytes(0)), ExcludeMin: !a.flag(1), Max: openIfEmpty(a.bytes(2)), IncludeMax: a.flag(3)}
}

func buildPagination(a arguments) Filter {
	return ColumnPagination{Limit: int(a.number(0, 32)), Offset: int(a.number(1, 32))}
}

func buildTimestamps(a arguments) Filter {
	var f Timestamps
	for i := range a.args {
		f.Timestamps = append(f.Timestamps, a.number(i, 64))
	}
	return f
}

func buildSingleColumnValue(a arguments) Filter {
	c := a.columnValue()
	f := SingleColumnValue{Family: c.Family, Qualifier: c.Qualifier, Op: c.Op, Comparator: c.Comparator}
	f.ExcludeColumn = a.name == "SingleColumnValueExcludeFilter"
	if len(a.args) == 6 {
		f.DropIfMissing, f.AnyVersion = a.flag(4), !a.flag(5)
	}
	return f
}

func buildColumnValue(a arguments) Filter { return a.columnValue() }

func buildDependentColumn(a arguments) Filter {
	f := DependentColumn{Family: string(a.bytes(0)), Qualifier: a.bytes(1), Op: NoOp}
	f.DropReference = len(a.args) > 2 && a.flag(2)
	if len(a.args) == 5 {
		f.Op, f.Comparator = a.op(3), a.comparator(4)
	}
	return f
}

// arguments reads the arguments of one call, by position.
type arguments struct {
	parser *parser
	name   string
	args   []argNode
}

func (a arguments) want(i int, what string) {
	a.parser.failf(a.args[i].Pos.Offset, "argument %d of %s is %.60s; write %s", i+1, a.name, a.args[i].Text, what)
}

func (a arguments) bytes(i int) []byte {
	text := a.args[i].Text
	if text[0] != '\'' {
		a.want(i, "text in single quotes")
		return nil
	}
	return []byte(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))
}

func (a arguments) number(i, bits int) int64 {
	n, err := strconv.ParseUint(a.args[i].Text, 10, bits-1)
	if err != nil {
		a.want(i, "a whole number from 0 to "+strconv.FormatUint(1<<(bits-1)-1, 10)+", without quotes")
	}
	return int64(n)
}

func (a arguments) flag(i int) bool {
	text := strings.ToLower(a.args[i].Text)
	if text != "true" && text != "false" {
		a.want(i, "true or false, without quotes")
	}
	return text == "true"
}

var opSymbols = []string{Equal: "=", NotEqual: "!=", Less: "<", LessOrEqual: "<=", Greater: ">", GreaterOrEqual: ">="}

func (a arguments) op(i int) Op {
	op := slices.Index(opSymbols, a.args[i].Text)
	if op < 0 {
		a.want(i, "one of = != < <= > >=, without quotes")
		return NoOp
	}
	return Op(op)
}

func (a arguments) comparator(i int) Comparator {
	kind, operand, found := strings.Cut(string(a.bytes(i)), ":")
	switch {
	case !found:
	case kind == "binary":
		return Binary{[]byte(operand)}
	case kind == "binaryprefix":
		return BinaryPrefix{[]byte(operand)}
	case kind == "substring":
		return Substring{operand}
	case kind == "regexstring":
		return Regex{Pattern: operand, Flags: DotAll}
	case kind == "regexstringnocase":
		return Regex{Pattern: operand, Flags: DotAll | CaseInsensitive}
	}
	a.want(i, "'kind:value', where kind is binary, binaryprefix, substring, regexstring or regexstringnocase")
	return nil
}

// comparison reads an operator and a comparator. The four plain comparing filters
// have the same fields, so they convert from the result.
func (a arguments) comparison(i int) Value {
	v := Value{Op: a.op(i), Comparator: a.comparator(i + 1)}
	switch v.Comparator.(type) {
	case Substring, Regex:
		if v.Op != Equal && v.Op != NotEqual {
			a.want(i, "= or !=, since a substring or a pattern has no order")
		}
	}
	return v
}

func (a arguments) columnValue() ColumnValue {
	f := ColumnValue{Family: string(a.bytes(0)), Qualifier: a.bytes(1)}
	v := a.comparison(2)
	f.Op, f.Comparator = v.Op, v.Comparator
	return f
}
