package filter

import (
	"errors"
	"reflect"
	"strings"
	"testing"
)

var (
	a, b, c = Prefix{[]byte("a")}, Prefix{[]byte("b")}, Prefix{[]byte("c")}
	q, v    = []byte("q"), Binary{[]byte("v")}
)

var parsed = map[string]Filter{
	"RowFilter(<=, 'binary:a:b')":                   Row{LessOrEqual, Binary{[]byte("a:b")}},
	"FamilyFilter(!=,'binaryprefix:')":              Family{NotEqual, BinaryPrefix{[]byte{}}},
	"QualifierFilter (= , 'substring:风速')":          Qualifier{Equal, Substring{"风速"}},
	`ValueFilter(=, 'regexstring:\d+(x)')`:          Value{Equal, Regex{Pattern: `\d+(x)`, Flags: DotAll}},
	"ValueFilter(=, 'regexstringnocase:a')":         Value{Equal, Regex{Pattern: "a", Flags: DotAll | CaseInsensitive}},
	"PrefixFilter('it''s AND (')":                   Prefix{[]byte("it's AND (")},
	"PrefixFilter('\xff\x00\n')":                    Prefix{[]byte("\xff\x00\n")},
	"PrefixFilter('AND')":                           Prefix{[]byte("AND")},
	"InclusiveStopFilter('')":                       InclusiveStop{[]byte{}},
	"PageFilter(9223372036854775807)":               Page{1<<63 - 1},
	"\ufeff FirstKeyOnlyFilter()\r\n":               FirstKeyOnly{},
	"KeyOnlyFilter()":                               KeyOnly{},
	"KeyOnlyFilter(TRUE)":                           KeyOnly{true},
	"ColumnPrefixFilter('q')":                       ColumnPrefix{q},
	"MultipleColumnPrefixFilter('q' 'r',)":          MultipleColumnPrefix{[][]byte{q, []byte("r")}},
	"ColumnRangeFilter('', false, 'q', true)":       ColumnRange{Max: q, ExcludeMin: true, IncludeMax: true},
	"ColumnCountGetFilter(2)":                       ColumnCountGet{2},
	"ColumnPaginationFilter(2, 5)":                  ColumnPagination{Limit: 2, Offset: 5},
	"TimestampsFilter(3, 1)":                        Timestamps{Timestamps: []int64{3, 1}},
	"ColumnValueFilter('f','q',>,'binary:v')":       ColumnValue{"f", q, Greater, v},
	"DependentColumnFilter('f','q')":                DependentColumn{Family: "f", Qualifier: q, Op: NoOp},
	"SingleColumnValueFilter('f','q',<,'binary:v')": SingleColumnValue{Family: "f", Qualifier: q, Op: Less, Comparator: v},

	"DependentColumnFilter('f','q',true,>=,'binary:v')":               DependentColumn{"f", q, true, GreaterOrEqual, v},
	"SingleColumnValueExcludeFilter('f','q',=,'binary:v',true,false)": SingleColumnValue{"f", q, Equal, v, true, true, true},

	"PrefixFilter('a') OR PrefixFilter('b') AND PrefixFilter('c')":    Or{a, And{b, c}},
	"(PrefixFilter('a')OR PrefixFilter('b'))AND(PrefixFilter('c'))":   And{Or{a, b}, c},
	"PrefixFilter('a') AND PrefixFilter('b') AND PrefixFilter('c')":   And{a, b, c},
	"(PrefixFilter('a') AND PrefixFilter('b')) AND PrefixFilter('c')": And{And{a, b}, c},
	"SKIP WHILE PrefixFilter('a') AND WHILE(PrefixFilter('b'))":       And{Skip{WhileMatch{a}}, WhileMatch{b}},
}

func TestParse(t *testing.T) {
	for text, want := range parsed {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("Parse(%q) = %#v, %v; want %#v", text, got, err, want)
		}
	}
}

var refused = []struct {
	text   string
	column int
	remedy string
}{
	{"", 1, "write a filter as"},
	{"KeyOnlyFilter", 14, "write a filter as"},
	{"KeyOnlyFilter() AND", 20, "write a filter as"},
	{"PrefixFilter('风速') and KeyOnlyFilter()", 20, "in upper case"},
	{"KeyOnlyFilter() && KeyOnlyFilter()", 17, "AND or OR"},
	{"KeyOnlyFilter() KeyOnlyFilter()", 17, "between two filters"},
	{"skip KeyOnlyFilter()", 6, "SKIP or WHILE in upper case"},
	{"PrefixFilter('a)", 14, "close the quote"},
	{`PrefixFilter("a")`, 14, "single quotes"},
	{"PrefixFilter(‘a’)", 14, "single quotes"},
	{"PrefixFilter（'a'）", 13, "ASCII forms"},
	{"(PrefixFilter('a')", 19, `add the missing ")"`},
	{"PrefixFilter('a'))", 18, "closes no"},
	{"PrefixFilter(abc)", 14, "single quotes"},
	{"prefixfilter('a')", 1, "write PrefixFilter"},
	{"FuzzyRowFilter('a')", 1, "use one of ColumnCountGetFilter"},
	{"SingleColumnValueFilter('f','q',=,'binary:v',true)", 1, "takes 4 or 6, as in SingleColumnValueFilter('family'"},
	{"ValueFilter(==, 'binary:v')", 13, "one of = !="},
	{"ValueFilter(=, 'v')", 16, "'kind:value'"},
	{"ValueFilter(=, 'Binary:v')", 16, "'kind:value'"},
	{"ValueFilter(<, 'substring:v')", 13, "= or !="},
	{"PageFilter(-1)", 12, "whole number"},
	{"ColumnCountGetFilter(2147483648)", 22, "0 to 2147483647"},
	{"KeyOnlyFilter('true')", 15, "true or false"},
	{strings.Repeat("(", 100_000), MaxDepth + 1, "nested"},
	{strings.Repeat("SKIP ", MaxDepth) + "KeyOnlyFilter()", 1, "nested"},
	{strings.Repeat(" ", maxText+1), 1, "the limit"},
}

func TestParseErrorsGiveColumnAndRemedy(t *testing.T) {
	for _, test := range refused {
		_, err := Parse(test.text)
		syntax, ok := errors.AsType[*SyntaxError](err)
		if !ok || syntax.Column != test.column || !strings.Contains(syntax.Message, test.remedy) {
			t.Errorf("Parse(%.60q): %v; want column %d and %q", test.text, err, test.column, test.remedy)
		}
	}
}

func TestParseTakesLongLists(t *testing.T) {
	const members = 10_000
	f, err := Parse("KeyOnlyFilter()" + strings.Repeat(" OR RowFilter(=, 'binary:some row')", members-1))
	if list, _ := f.(Or); len(list) != members {
		t.Errorf("got %d members and error %v, want %d", len(list), err, members)
	}
}

func TestFormat(t *testing.T) {
	for want, f := range map[string]Filter{
		"": nil,
		"SKIP (PrefixFilter('a') OR PrefixFilter('b')) AND PageFilter(3)": And{Skip{Or{a, b}}, Page{3}},

		`PrefixFilter('风''\x00\xFF')`:                Prefix{[]byte("风'\x00\xff")},
		"FuzzyRowFilter('a?')":                       FuzzyRow{[]FuzzyPattern{{[]byte("ab"), []bool{false, true}}}},
		"MultiRowRangeFilter(['', 'q'), ('q', ''])":  MultiRowRange{[]RowRange{{Stop: q}, {q, nil, true, true}}},
		"ValueFilter(NO_OP, 'long:-3')":              Value{NoOp, Long{-3}},
		"RowFilter(=, 'regexstring with flags 8:a')": Row{Equal, Regex{Pattern: "a", Flags: Multiline}},
	} {
		if got := Format(f); got != want {
			t.Errorf("Format(%#v) = %s, want %s", f, got, want)
		}
	}
}

// FuzzParse checks that any text gives a located error, or a filter that survives Format.
func FuzzParse(f *testing.F) {
	for text := range parsed {
		f.Add(text)
	}
	for _, test := range refused {
		f.Add(test.text[:min(len(test.text), 600)])
	}
	f.Fuzz(func(t *testing.T, text string) {
		first, err := Parse(text)
		if err != nil {
			if syntax, ok := errors.AsType[*SyntaxError](err); !ok || syntax.Column < 1 || syntax.Column > len(text)+1 {
				t.Fatalf("Parse(%q): error %v has no column in the text", text, err)
			}
			return
		}
		formatted := Format(first)
		second, err := Parse(formatted)
		if err != nil || !strings.Contains(formatted, `\x`) && !reflect.DeepEqual(first, second) {
			t.Fatalf("%q was formatted as %q, which reads as %#v, %v", text, formatted, second, err)
		}
	})
}
