package ruby

import (
	"fmt"
	"strconv"
	"strings"
)

// Args are the arguments of a call.
type Args []Value

// At returns an argument, or nil if there are not that many.
func (a Args) At(i int) Value {
	if i < 0 || i >= len(a) {
		return nil
	}
	return a[i]
}

// Scan stores the arguments through pointers, as [Convert] does. The first
// required of them must be there; the other targets keep their values if not.
func (a Args) Scan(required int, targets ...any) error {
	if len(a) < required || len(a) > len(targets) {
		want := strconv.Itoa(required)
		if len(targets) > required {
			want += " to " + strconv.Itoa(len(targets))
		}
		return fmt.Errorf("wrong number of arguments: given %d, expected %s", len(a), want)
	}
	for i, v := range a {
		if v == nil && i >= required {
			continue
		}
		if err := Convert(v, targets[i]); err != nil {
			return fmt.Errorf("argument %d: %w", i+1, err)
		}
	}
	return nil
}

// Flatten replaces each array with its elements, at any depth.
func (a Args) Flatten() (Args, error) {
	flat := &Array{}
	visits := 0
	var add func(items []Value, depth int) error
	add = func(items []Value, depth int) (err error) {
		if visits++; depth > MaxNesting || visits > MaxElements {
			return fmt.Errorf("arrays are nested more than %d deep, or too many", MaxNesting)
		}
		for i := 0; i < len(items) && err == nil; i++ {
			if inner, ok := items[i].(*Array); ok {
				err = add(inner.Items, depth+1)
			} else {
				err = flat.push(items[i])
			}
		}
		return err
	}
	err := add(a, 0)
	return flat.Items, err
}

// Target is a destination for [Convert] that reads a value in its own way.
type Target func(Value) error

// Into returns a target that takes only a value of type T, called what.
func Into[T any](p *T, what string) Target {
	return func(v Value) error {
		t, ok := v.(T)
		if !ok {
			return expected(what, v)
		}
		*p = t
		return nil
	}
}

// Convert stores v through target: a [Target], or a pointer to a Value, string,
// []byte, int, int64, float64, bool, []string, []Value or *Hash. As HBase's shell
// does, it takes a number for text, and a quoted number or boolean for a plain one.
func Convert(v Value, target any) (err error) {
	switch p := target.(type) {
	case Target:
		return p(v)
	case *Value:
		*p = v
	case *string:
		*p, err = toText(v)
	case *[]byte:
		var text string
		text, err = toText(v)
		*p = []byte(text)
	case *int64:
		*p, err = toInt(v)
	case *int:
		var n int64
		n, err = toInt(v)
		*p = int(n)
	case *float64:
		*p, err = toFloat(v)
	case *bool:
		*p, err = toBool(v)
	case *[]Value:
		*p, err = toList(v)
	case *[]string:
		*p, err = toTexts(v)
	case **Hash:
		return Into(p, "a hash, such as {NAME => value}")(v)
	default:
		panic(fmt.Sprintf("ruby: cannot convert to %T", target))
	}
	return err
}

func expected(what string, v Value) error {
	return fmt.Errorf("expected %s, not %s", what, Describe(v))
}

func toText(v Value) (string, error) {
	switch v.(type) {
	case string, int64, float64, bool:
		return Text(v), nil
	}
	return "", expected("a string", v)
}

func toInt(v Value) (int64, error) {
	switch v := v.(type) {
	case int64:
		return v, nil
	case string:
		if n, err := strconv.ParseInt(v, 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, expected("a whole number", v)
}

func toFloat(v Value) (float64, error) {
	switch v := v.(type) {
	case int64:
		return float64(v), nil
	case float64:
		return v, nil
	}
	return 0, expected("a number", v)
}

func toBool(v Value) (bool, error) {
	word, _ := toText(v)
	if word = strings.ToLower(word); word != "true" && word != "false" {
		return false, expected("true or false", v)
	}
	return word == "true", nil
}

// toList takes a single value for a list of one.
func toList(v Value) ([]Value, error) {
	items, ok := elements(v)
	if _, isHash := v.(*Hash); !ok || isHash {
		return []Value{v}, nil
	}
	a, err := collect(items)
	return a.Items, err
}

func toTexts(v Value) ([]string, error) {
	items, err := toList(v)
	texts := make([]string, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		texts[i], err = toText(items[i])
	}
	return texts, err
}
