package ruby

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
)

func arrayMethod(a *Array, call Call) (Value, error) {
	switch call.Name {
	case "[]":
		return a.index(call.Args)
	case "[]=":
		i, err := toInt(call.Args[0])
		if i = fromEnd(i, len(a.Items)); err != nil || i < 0 || i > int64(len(a.Items)) {
			return nil, cmp.Or(err, errors.New("the index is outside the array"))
		} else if i == int64(len(a.Items)) {
			return call.Args[1], a.push(call.Args[1])
		}
		return call.Args[1], a.replace(int(i), call.Args[1])
	case "<<", "push", "add":
		return a, a.push(call.Args...)
	case "+":
		var other *Array
		if err := call.Args.Scan(1, Into(&other, "an array")); err != nil {
			return nil, err
		}
		return arrayOf(slices.Concat(a.Items, other.Items))
	case "include?":
		var sought Value
		err := call.Args.Scan(1, &sought)
		return slices.ContainsFunc(a.Items, func(v Value) bool { return equal(v, sought) }), err
	case "join":
		var separator string
		flat, err := Args(a.Items).Flatten()
		if err = cmp.Or(err, call.Args.Scan(0, &separator)); err != nil {
			return nil, err
		}
		return join(flat, separator)
	case "pack":
		return pack(a.Items, call.Args)
	}
	v, err := plainArrayMethod(a, call.Name)
	return v, cmp.Or(err, call.Args.Scan(0))
}

func plainArrayMethod(a *Array, name string) (Value, error) {
	items := Args(a.Items)
	switch name {
	case "length", "size", "count":
		return int64(len(items)), nil
	case "empty?":
		return len(items) == 0, nil
	case "first":
		return items.At(0), nil
	case "last":
		return items.At(len(items) - 1), nil
	case "sample":
		return items.At(rand.IntN(max(1, len(items)))), nil
	case "to_a":
		return a, nil
	case "reverse":
		reversed := slices.Clone(items)
		slices.Reverse(reversed)
		return arrayOf(reversed)
	case "flatten":
		flat, err := items.Flatten()
		if err != nil {
			return nil, err
		}
		return arrayOf(flat)
	}
	return nil, NoMethod(a, name)
}

func fromEnd(i int64, length int) int64 {
	if i < 0 {
		return i + int64(length)
	}
	return i
}

// index is a[i], a[start, length] and a[first..last].
func (a *Array) index(args Args) (Value, error) {
	var start, length int64
	size := int64(len(a.Items))
	if s, ok := args.At(0).(span); ok && len(args) == 1 {
		start = fromEnd(s.first, len(a.Items))
		length = max(-1, min(size, fromEnd(s.last, len(a.Items)))) - start
		if !s.exclusive {
			length++
		}
		length = max(0, length)
	} else if err := args.Scan(1, &start, &length); err != nil {
		return nil, err
	} else if start = fromEnd(start, len(a.Items)); len(args) == 1 {
		return Args(a.Items).At(int(start)), nil
	}
	if start < 0 || start > size || length < 0 {
		return nil, nil
	}
	return arrayOf(a.Items[start : start+min(length, size-start)])
}

func hashMethod(h *Hash, call Call) (Value, error) {
	switch call.Name {
	case "[]", "key?", "include?":
		var key Value
		err := call.Args.Scan(1, &key)
		i, found := h.find(key)
		if call.Name != "[]" {
			return found, err
		} else if !found {
			return nil, err
		}
		return h.values.Items[i], err
	case "[]=":
		return call.Args[1], h.set(call.Args[0], call.Args[1])
	case "keys":
		return arrayOf(h.keys.Items)
	case "values":
		return arrayOf(h.values.Items)
	case "length", "size", "empty?":
		return arrayMethod(&h.keys, call)
	case "merge":
		var other *Hash
		if err := call.Args.Scan(1, &other); err != nil {
			return nil, err
		}
		return merge(h, other)
	}
	return nil, NoMethod(h, call.Name)
}

func merge(hashes ...*Hash) (Value, error) {
	merged := &Hash{}
	for _, h := range hashes {
		for i, key := range h.keys.Items {
			if err := merged.set(key, h.values.Items[i]); err != nil {
				return nil, fmt.Errorf("merge: %w", err)
			}
		}
	}
	return merged, nil
}
