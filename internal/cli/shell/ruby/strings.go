package ruby

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"
)

var (
	leadingInteger = regexp.MustCompile(`^[-+]?\d+`)
	leadingFloat   = regexp.MustCompile(`^[-+]?\d+(\.\d+)?([eE][-+]?\d+)?`)
	directive      = regexp.MustCompile(`%([-+ 0#]*\d{0,5}(?:\.\d{1,3})?)(.?)`)
)

// plainStringMethods take no arguments.
var plainStringMethods = map[string]func(string) Value{
	"length":        func(s string) Value { return int64(utf8.RuneCountInString(s)) },
	"size":          func(s string) Value { return int64(utf8.RuneCountInString(s)) },
	"bytesize":      func(s string) Value { return int64(len(s)) },
	"empty?":        func(s string) Value { return s == "" },
	"upcase":        func(s string) Value { return strings.ToUpper(s) },
	"downcase":      func(s string) Value { return strings.ToLower(s) },
	"strip":         func(s string) Value { return strings.Trim(s, " \t\r\n\f\v") },
	"chomp":         func(s string) Value { return strings.TrimSuffix(strings.TrimSuffix(s, "\n"), "\r") },
	"to_java_bytes": func(s string) Value { return s },
	"b":             func(s string) Value { return s },
	"to_f": func(s string) Value {
		f, _ := strconv.ParseFloat(leadingFloat.FindString(strings.TrimSpace(s)), 64)
		return f
	},
}

var stringTests = map[string]func(s, part string) bool{
	"include?": strings.Contains, "start_with?": strings.HasPrefix, "end_with?": strings.HasSuffix,
}

func stringMethod(s string, call Call) (Value, error) {
	if method, ok := plainStringMethods[call.Name]; ok {
		return method(s), call.Args.Scan(0)
	}
	var other string
	if test, ok := stringTests[call.Name]; ok {
		err := call.Args.Scan(1, &other)
		return test(s, other), err
	}
	switch call.Name {
	case "+", "<", "<=", ">", ">=", "..", "...":
		if err := Into(&other, "a string (to_s makes one)")(call.Args.At(0)); err != nil {
			return nil, err
		}
		return stringOperation(call.Name, s, other)
	case "*":
		n, err := toInt(call.Args.At(0))
		if err != nil {
			return nil, err
		}
		return repeat(s, n)
	case "%":
		args, err := call.Args.Flatten()
		if err != nil {
			return nil, err
		}
		return sprintf(append(Args{s}, args...))
	case "to_i":
		n, err := strconv.ParseInt(cmp.Or(leadingInteger.FindString(strings.TrimSpace(s)), "0"), 10, 64)
		return n, cmp.Or(call.Args.Scan(0), err)
	case "rjust", "ljust":
		return justify(s, call)
	case "split":
		return split(s, call.Args)
	case "[]", "reverse", "chars":
		return characterMethod(s, call)
	}
	return nil, NoMethod(s, call.Name)
}

func stringOperation(op, a, b string) (Value, error) {
	switch op {
	case "+":
		return join([]Value{a, b}, "")
	case "..", "...":
		return stringRange(a, b, op == "...")
	}
	return ordered(op, strings.Compare(a, b)), nil
}

func repeat(s string, n int64) (string, error) {
	switch {
	case n < 0:
		return "", errors.New("cannot repeat a negative number of times")
	case s != "" && n > int64(MaxString/len(s)):
		return "", errTooLarge
	}
	return strings.Repeat(s, int(n)), nil
}

func justify(s string, call Call) (Value, error) {
	var width int64
	pad := " "
	if err := call.Args.Scan(1, &width, &pad); err != nil || utf8.RuneCountInString(pad) != 1 {
		return nil, cmp.Or(err, errors.New("the padding is one character"))
	}
	padding, err := repeat(pad, max(0, max(0, width)-int64(utf8.RuneCountInString(s))))
	if err != nil {
		return nil, err
	}
	if call.Name == "rjust" {
		return join([]Value{padding, s}, "")
	}
	return join([]Value{s, padding}, "")
}

func split(s string, args Args) (Value, error) {
	separator := " "
	if err := args.Scan(0, &separator); err != nil {
		return nil, err
	}
	parts := strings.SplitSeq(s, separator)
	if separator == " " {
		parts = strings.FieldsSeq(s)
	}
	a := &Array{}
	for part := range parts {
		if err := a.push(part); err != nil {
			return nil, err
		}
	}
	for len(a.Items) > 0 && a.Items[len(a.Items)-1] == "" {
		a.Items = a.Items[:len(a.Items)-1]
	}
	return a, nil
}

// characterMethod treats a string as the array of its characters.
func characterMethod(s string, call Call) (Value, error) {
	v, err := split(s, Args{""})
	if err != nil || call.Name == "chars" {
		return v, err
	}
	v, err = arrayMethod(v.(*Array), call)
	if a, ok := v.(*Array); ok && err == nil {
		return join(a.Items, "")
	}
	return v, err
}

// stringRange lists 'a'..'z' or '00'..'99'.
func stringRange(first, last string, exclusive bool) (Value, error) {
	from, fromErr := strconv.ParseUint(first, 10, 32)
	to, toErr := strconv.ParseUint(last, 10, 32)
	name := func(n int64) string { return fmt.Sprintf("%0*d", len(first), n) }
	switch {
	case len(first) == 1 && len(last) == 1:
		from, to = uint64(first[0]), uint64(last[0])
		name = func(n int64) string { return string([]byte{byte(n)}) }
	case fromErr != nil || toErr != nil || len(first) > 10:
		return nil, errors.New("a range of strings runs over single letters, as 'a'..'z', or digits, as '00'..'99'")
	}
	return collect(func(yield func(Value) bool) {
		span{first: int64(from), last: int64(to), step: 1, exclusive: exclusive}.all(func(n Value) bool {
			return yield(name(n.(int64)))
		})
	})
}

func sprintf(args Args) (Value, error) {
	format, err := toText(args.At(0))
	size, next := len(format), 1
	text := directive.ReplaceAllStringFunc(format, func(d string) string {
		if d == "%%" || err != nil {
			return "%"
		}
		if next >= len(args) {
			err = errors.New("too few arguments for the format")
			return ""
		}
		var field string
		field, err = formatField(d[:len(d)-1], d[len(d)-1], args[next])
		if size, next = size+len(field), next+1; size > MaxString {
			err = errTooLarge
		}
		return field
	})
	return text, err
}

func formatField(flags string, verb byte, v Value) (field string, err error) {
	switch verb {
	case 's':
		v = Text(v)
	case 'd', 'i', 'x', 'X', 'o', 'b':
		if f, ok := v.(float64); ok {
			v = int64(f)
		}
		v, err = toInt(v)
	case 'f', 'e':
		v, err = toFloat(v)
	default:
		return "", fmt.Errorf("the format %s%c is not supported; use %%s, %%d, %%x, %%o, %%b, %%f or %%e", flags, verb)
	}
	if verb == 'i' {
		verb = 'd'
	}
	return fmt.Sprintf(flags+string(verb), v), err
}

// packWidths lists the big-endian integer directives of Array#pack.
var packWidths = map[string]int{"C": 1, "c": 1, "n": 2, "s>": 2, "S>": 2, "N": 4, "l>": 4, "L>": 4, "i>": 4, "q>": 8, "Q>": 8}

func pack(items []Value, args Args) (Value, error) {
	var format string
	if err := args.Scan(1, &format); err != nil {
		return nil, err
	}
	code, all := strings.CutSuffix(format, "*")
	width, ok := packWidths[code]
	if !ok || !all && len(items) != 1 {
		return nil, errors.New("pack takes one of C, n, N, s>, l> and q>, followed by * for several numbers")
	}
	var out []byte
	for _, item := range items {
		n, err := toInt(item)
		if err != nil {
			return nil, err
		}
		out = append(out, binary.BigEndian.AppendUint64(nil, uint64(n))[8-width:]...)
	}
	return string(out), nil
}
