// Package java stands in for the Java and Ruby classes that HBase shell scripts
// name: Bytes, filters, comparators, their enumerations, dates and the clock.
//
// A class is known by its simple name, so an import only checks that it exists.
// A Java byte array is a Ruby string.
package java

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strings"
	"unicode"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

type method func(ruby.Args) (ruby.Value, error)

// object is a class or an instance: a name and its members.
type object struct {
	name    string
	members map[string]method
}

func (o *object) String() string { return o.name }

func (o *object) Call(_ context.Context, call ruby.Call) (ruby.Value, error) {
	member, ok := o.members[call.Name]
	if !ok {
		return nil, ruby.NoMethod(o, call.Name)
	}
	v, err := member(call.Args)
	if err != nil {
		return nil, fmt.Errorf("%s.%s: %w", o.name, call.Name, err)
	}
	return v, nil
}

func constant(v ruby.Value) method {
	return func(args ruby.Args) (ruby.Value, error) { return v, args.Scan(0) }
}

// named is a Go value that a script can only pass on, such as a comparator.
type named[T any] struct {
	name  string
	value T
}

func (n named[T]) String() string { return n.name }

// unwrap returns a target that takes a [named] value of type T.
func unwrap[T any](p *T, what string) ruby.Target {
	return func(v ruby.Value) error {
		var n named[T]
		err := ruby.Into(&n, what)(v)
		*p = n.value
		return err
	}
}

func enumeration[T any](name string, values map[string]T) *object {
	class := &object{name, map[string]method{}}
	for key, value := range values {
		class.members[key] = constant(named[T]{key, value})
	}
	class.members["valueOf"] = func(args ruby.Args) (ruby.Value, error) {
		var key string
		if err := args.Scan(1, &key); err != nil {
			return nil, err
		}
		if value, ok := values[key]; ok {
			return named[T]{key, value}, nil
		}
		return nil, fmt.Errorf("no constant %q", key)
	}
	return class
}

var classes = func() map[string]*object {
	operators := enumeration("CompareOperator", map[string]filter.Op{
		"EQUAL": filter.Equal, "NOT_EQUAL": filter.NotEqual, "LESS": filter.Less, "LESS_OR_EQUAL": filter.LessOrEqual,
		"GREATER": filter.Greater, "GREATER_OR_EQUAL": filter.GreaterOrEqual, "NO_OP": filter.NoOp,
	})
	all := map[string]*object{"CompareOp": operators}
	add := func(name string, members map[string]method) { all[name] = &object{name, members} }
	add("CompareOperator", operators.members)
	add("CompareFilter", map[string]method{"CompareOp": constant(operators)})
	add("Bytes", bytesMethods())
	add("Pair", map[string]method{"new": newPair})
	add("ArrayList", map[string]method{"new": asList})
	add("Arrays", map[string]method{"asList": asList})
	add("HConstants", map[string]method{
		"LATEST_TIMESTAMP": constant(int64(math.MaxInt64)), "FOREVER": constant(int64(math.MaxInt32)),
		"ALL_VERSIONS": constant(int64(math.MaxInt32)),
	})
	for name, largest := range map[string]int64{"Long": math.MaxInt64, "Integer": math.MaxInt32, "Short": math.MaxInt16} {
		box := boxed(map[string]string{"Long": "long", "Integer": "int", "Short": "short"}[name])
		add(name, map[string]method{"new": box, "valueOf": box, "MAX_VALUE": constant(largest), "MIN_VALUE": constant(-largest - 1)})
	}
	for name, members := range systemClasses {
		add(name, members)
	}
	for name, members := range dateClasses {
		add(name, members)
	}
	addFilterClasses(add)
	maps.Copy(all, map[string]*object{"JLong": all["Long"], "JInteger": all["Integer"], "Java": {name: "Java"}})
	return all
}()

// Class returns the class of that simple name.
func Class(name string) (ruby.Value, bool) {
	class, ok := classes[name]
	return class, ok
}

// Package is the start of a qualified name, such as org.apache.
type Package string

func (p Package) String() string { return string(p) }

// Call adds the next part of the name.
func (p Package) Call(_ context.Context, call ruby.Call) (ruby.Value, error) {
	const longest = 200
	if !unicode.IsUpper(rune(call.Name[0])) && len(call.Args) == 0 && len(p) < longest {
		return p + "." + Package(call.Name), nil
	}
	if class, ok := classes[call.Name]; ok {
		return class, nil
	}
	return nil, fmt.Errorf("the Java class %s.%s is not available; this shell has Bytes, SimpleDateFormat, the filters and the comparators", p, call.Name)
}

// Import checks the argument of an import line, which is a class or its name.
func Import(args ruby.Args) (ruby.Value, error) {
	for _, arg := range args {
		name := ruby.Text(arg)
		if _, ok := classes[name[strings.LastIndex(name, ".")+1:]]; !ok {
			return nil, fmt.Errorf("cannot import %s; this shell has Bytes, SimpleDateFormat, the filters and the comparators", ruby.Describe(arg))
		}
	}
	return nil, nil
}

func asList(args ruby.Args) (ruby.Value, error) {
	items, err := args.Flatten()
	return &ruby.Array{Items: items}, err
}

func newPair(args ruby.Args) (ruby.Value, error) {
	var pair [2][]byte
	err := args.Scan(2, &pair[0], &pair[1])
	return named[[2][]byte]{"Pair", pair}, err
}
