package ruby

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/widerow/widerow/internal/base/escape"
)

// functions are the methods without a receiver that need no host.
var functions = map[string]func(Args) (Value, error){"format": sprintf, "sprintf": sprintf, "rand": random}

// send calls a method that has no block.
func send(ctx context.Context, receiver Value, call Call) (Value, error) {
	switch call.Name {
	case "!":
		return !truthy(receiver), nil
	case "==", "!=":
		return equal(receiver, call.Args.At(0)) == (call.Name == "=="), nil
	case "nil?":
		return receiver == nil, call.Args.Scan(0)
	case "inspect":
		return Inspect(receiver, escape.Text), call.Args.Scan(0)
	case "to_s":
		if len(call.Args) == 0 {
			return Text(receiver), nil
		}
	case "to_java":
		n := Primitive{Number: receiver}
		err := call.Args.Scan(1, &n.Type)
		return n, err
	}
	switch r := receiver.(type) {
	case int64:
		return intMethod(r, call)
	case float64:
		return floatMethod(r, r, call)
	case string:
		return stringMethod(r, call)
	case *Array:
		return arrayMethod(r, call)
	case *Hash:
		return hashMethod(r, call)
	case span:
		return r.method(call)
	case Object:
		return r.Call(ctx, call)
	}
	return nil, NoMethod(receiver, call.Name)
}

// Primitive is a number with a Java type, as JRuby's 7.to_java(:int) makes.
type Primitive struct {
	Number Value
	Type   string
}

func (p Primitive) String() string { return Text(p.Number) }

func equal(a, b Value) bool {
	switch x := a.(type) {
	case nil, bool, string:
		return a == b
	case int64:
		return b == x || b == float64(x)
	case float64:
		y, err := toFloat(b)
		return err == nil && x == y
	}
	return Inspect(a, escape.ASCII) == Inspect(b, escape.ASCII)
}

// span is a range of whole numbers. It is never stored, so it may be any length.
type span struct {
	first, last, step int64
	exclusive         bool
}

func (s span) String() string {
	if s.exclusive {
		return fmt.Sprintf("%d...%d", s.first, s.last)
	}
	return fmt.Sprintf("%d..%d", s.first, s.last)
}

func (s span) check() error {
	if s.step == 0 {
		return errors.New("a step cannot be 0")
	}
	return nil
}

func (s span) all(yield func(Value) bool) {
	direction := cmp.Compare(s.step, 0)
	for n := s.first; cmp.Compare(n, s.last) != direction && (n != s.last || !s.exclusive); n += s.step {
		if overflows := cmp.Compare(n+s.step, n) != direction; !yield(n) || overflows {
			return
		}
	}
}

func (s span) method(call Call) (Value, error) {
	if call.Name == "step" {
		if err := call.Args.Scan(1, &s.step); err != nil || s.step < 1 {
			return nil, cmp.Or(err, errors.New("a range's step must be positive"))
		}
		return s, nil
	}
	a, err := collect(s.all)
	if err != nil {
		return nil, err
	}
	return arrayMethod(a, call)
}

// elements returns what a loop over v visits.
func elements(v Value) (iter.Seq[Value], bool) {
	switch v := v.(type) {
	case span:
		return v.all, true
	case *Array:
		return slices.Values(v.Items), true
	case *Hash:
		return func(yield func(Value) bool) {
			for i, key := range v.keys.Items {
				if !yield(&Array{Items: []Value{key, v.values.Items[i]}}) {
					return
				}
			}
		}, true
	}
	return nil, false
}

func collect(items iter.Seq[Value]) (*Array, error) {
	a := &Array{}
	for item := range items {
		if err := a.push(item); err != nil {
			return a, err
		}
	}
	return a, nil
}

var collectors = wordSet("map collect select reject")

// iterate calls a method that has a block.
func iterate(receiver Value, call Call, body block) (Value, error) {
	if !loops[call.Name] && !collectors[call.Name] {
		return nil, fmt.Errorf("%s takes no block here; each, each_with_index, times, upto, downto, step, map, select and reject do", call.Name)
	}
	over, err := receiver, error(nil)
	if n, ok := receiver.(int64); ok {
		over, err = intMethod(n, call)
	} else if s, ok := receiver.(span); ok && call.Name == "step" {
		over, err = s.method(call)
	} else {
		err = call.Args.Scan(0)
	}
	items, ok := elements(over)
	if err != nil || !ok {
		return nil, cmp.Or(err, NoMethod(receiver, call.Name))
	}
	if collectors[call.Name] {
		return transform(items, call.Name, body)
	}
	index := int64(0)
	for item := range items {
		args := []Value{item}
		if call.Name == "each_with_index" {
			args, index = append(args, index), index+1
		}
		if _, err := body(args...); err != nil {
			return nil, err
		}
	}
	return receiver, nil
}

func transform(items iter.Seq[Value], method string, body block) (Value, error) {
	results := &Array{}
	for item := range items {
		v, err := body(item)
		switch {
		case err != nil:
		case method == "map" || method == "collect":
			err = results.push(v)
		case truthy(v) == (method == "select"):
			err = results.push(item)
		}
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}
