package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Format writes a filter for people to read. The text is in the filter language,
// and [Parse] reads it back, unless the filter holds unprintable bytes, which are
// shown as \xNN, or something that the language cannot say. Nil gives "".
func Format(f Filter) string {
	switch f := f.(type) {
	case nil:
		return ""
	case And:
		return formatList("AND", f)
	case Or:
		return formatList("OR", f)
	case Skip:
		return "SKIP " + formatMember(f.Filter)
	case WhileMatch:
		return "WHILE " + formatMember(f.Filter)
	}
	name, args := describe(f)
	texts := make([]string, len(args))
	for i, arg := range args {
		texts[i] = formatArgument(arg)
	}
	return name + "Filter(" + strings.Join(texts, ", ") + ")"
}

func formatList(operator string, members []Filter) string {
	if len(members) == 0 {
		return "FilterList()"
	}
	texts := make([]string, len(members))
	for i, m := range members {
		texts[i] = formatMember(m)
	}
	return strings.Join(texts, " "+operator+" ")
}

func formatMember(f Filter) string {
	switch f.(type) {
	case And, Or:
		return "(" + Format(f) + ")"
	}
	return Format(f)
}

// describe returns a filter's name, less "Filter", and its arguments.
func describe(f Filter) (string, []any) {
	switch f := f.(type) {
	case Row:
		return "Row", []any{f.Op, f.Comparator}
	case Family:
		return "Family", []any{f.Op, f.Comparator}
	case Qualifier:
		return "Qualifier", []any{f.Op, f.Comparator}
	case Value:
		return "Value", []any{f.Op, f.Comparator}
	case SingleColumnValue:
		args := withIf(f.DropIfMissing || f.AnyVersion, []any{f.Family, f.Qualifier, f.Op, f.Comparator}, f.DropIfMissing, !f.AnyVersion)
		if f.ExcludeColumn {
			return "SingleColumnValueExclude", args
		}
		return "SingleColumnValue", args
	case ColumnValue:
		return "ColumnValue", []any{f.Family, f.Qualifier, f.Op, f.Comparator}
	case DependentColumn:
		return "DependentColumn", withIf(f.Comparator != nil, []any{f.Family, f.Qualifier, f.DropReference}, f.Op, f.Comparator)
	case Prefix:
		return "Prefix", []any{f.Prefix}
	case InclusiveStop:
		return "InclusiveStop", []any{f.Stop}
	case Page:
		return "Page", []any{f.Size}
	case RandomRow:
		return "RandomRow", []any{f.Chance}
	case FuzzyRow:
		return "FuzzyRow", each(f.Patterns)
	case MultiRowRange:
		return "MultiRowRange", each(f.Ranges)
	case ColumnPrefix:
		return "ColumnPrefix", []any{f.Prefix}
	case MultipleColumnPrefix:
		return "MultipleColumnPrefix", each(f.Prefixes)
	case ColumnRange:
		return "ColumnRange", []any{f.Min, !f.ExcludeMin, f.Max, f.IncludeMax}
	case ColumnPagination:
		if f.From != nil {
			return "ColumnPagination", []any{f.Limit, f.From}
		}
		return "ColumnPagination", []any{f.Limit, f.Offset}
	case ColumnCountGet:
		return "ColumnCountGet", []any{f.Limit}
	case Timestamps:
		return "Timestamps", withIf(f.CanSeek, each(f.Timestamps), true)
	case FirstKeyOnly:
		return "FirstKeyOnly", nil
	case KeyOnly:
		return "KeyOnly", withIf(f.LengthAsValue, nil, true)
	}
	return "Unknown", []any{fmt.Sprintf("%T", f)}
}

func withIf(given bool, args []any, optional ...any) []any {
	if given {
		return append(args, optional...)
	}
	return args
}

func each[T any](items []T) (args []any) {
	for _, item := range items {
		args = append(args, item)
	}
	return args
}

func formatArgument(arg any) string {
	switch arg := arg.(type) {
	case string:
		return quote(arg)
	case []byte:
		return quote(string(arg))
	case Op:
		if int(arg) < len(opSymbols) {
			return opSymbols[arg]
		}
		return "NO_OP"
	case Comparator:
		return quote(describeComparator(arg))
	case FuzzyPattern:
		key := []byte(string(arg.Key))
		for i := range min(len(key), len(arg.Free)) {
			if arg.Free[i] {
				key[i] = '?'
			}
		}
		return quote(string(key))
	case RowRange:
		opening, closing := "[", ")"
		if arg.ExcludeStart {
			opening = "("
		}
		if arg.IncludeStop {
			closing = "]"
		}
		return opening + quote(string(arg.Start)) + ", " + quote(string(arg.Stop)) + closing
	}
	return fmt.Sprint(arg)
}

func describeComparator(c Comparator) string {
	switch c := c.(type) {
	case Binary:
		return "binary:" + string(c.Value)
	case BinaryPrefix:
		return "binaryprefix:" + string(c.Value)
	case BinaryComponent:
		return fmt.Sprintf("binarycomponent at %d:%s", c.Offset, c.Value)
	case Long:
		return fmt.Sprintf("long:%d", c.Value)
	case BigDecimal:
		return "bigdecimal:" + string(c.Value)
	case Bit:
		return "bit" + map[BitOp]string{BitAnd: "and", BitOr: "or", BitXor: "xor"}[c.Op] + ":" + string(c.Value)
	case Null:
		return "null:"
	case Substring:
		return "substring:" + c.Text
	case Regex:
		switch {
		case c.Charset != "" && !strings.EqualFold(c.Charset, "UTF-8"):
			return fmt.Sprintf("regexstring with flags %d in %s:%s", c.Flags, c.Charset, c.Pattern)
		case c.Flags == DotAll:
			return "regexstring:" + c.Pattern
		case c.Flags == DotAll|CaseInsensitive:
			return "regexstringnocase:" + c.Pattern
		}
		return fmt.Sprintf("regexstring with flags %d:%s", c.Flags, c.Pattern)
	}
	return fmt.Sprintf("%T:", c)
}

func quote(text string) string {
	out := []byte{'\''}
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\'':
			out = append(out, "''"...)
		case r != utf8.RuneError && unicode.IsGraphic(r):
			out = append(out, text[:size]...)
		default:
			for i := range size {
				out = fmt.Appendf(out, `\x%02X`, text[i])
			}
		}
		text = text[size:]
	}
	return string(append(out, '\''))
}
