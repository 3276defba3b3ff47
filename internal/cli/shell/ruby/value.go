package ruby

import (
	"fmt"
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
)

// Value is nil, a bool, an int64, a float64, a string of any bytes, an [*Array],
// a [*Hash], a range or an [Object]. A symbol is a string.
type Value = any

var (
	errTooMany  = fmt.Errorf("an array or a hash holds at most %d elements; loop with each instead", MaxElements)
	errTooLarge = fmt.Errorf("a string, an array or a hash holds at most %d MiB", MaxString>>20)
)

// Array is a list of values.
type Array struct {
	Items []Value
	size  int
}

// Strings returns an array of the strings.
func Strings(texts []string) *Array {
	a := &Array{}
	for _, text := range texts {
		a.Items = append(a.Items, text)
	}
	return a
}

func arrayOf(items []Value) (*Array, error) {
	a := &Array{}
	return a, a.push(items...)
}

func (a *Array) push(items ...Value) error {
	for _, v := range items {
		switch size := a.size + sizeOf(v); {
		case len(a.Items) >= MaxElements:
			return errTooMany
		case size > MaxString:
			return errTooLarge
		default:
			a.Items, a.size = append(a.Items, v), size
		}
	}
	return nil
}

// sizeOf estimates the memory that a value takes.
func sizeOf(v Value) int {
	const slot = 16
	switch v := v.(type) {
	case string:
		return slot + len(v)
	case *Array:
		return slot + v.size
	case *Hash:
		return slot + v.keys.size + v.values.size
	}
	return slot
}

// Hash is a map that keeps the order of its keys, which are strings or numbers.
type Hash struct {
	keys, values Array
	index        map[Value]int
}

// HashOf returns a hash of one entry.
func HashOf(key string, v Value) *Hash {
	return &Hash{Array{Items: []Value{key}}, Array{Items: []Value{v}}, map[Value]int{key: 0}}
}

// Get returns the value under a key, or nil.
func (h *Hash) Get(key string) Value {
	if i, ok := h.index[key]; ok {
		return h.values.Items[i]
	}
	return nil
}

// All yields the entries in order, with their keys as text.
func (h *Hash) All() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		for i, key := range h.keys.Items {
			if !yield(Text(key), h.values.Items[i]) {
				return
			}
		}
	}
}

func (h *Hash) find(key Value) (int, bool) {
	switch key.(type) {
	case string, int64:
		i, ok := h.index[key]
		return i, ok
	}
	return -1, false
}

func (h *Hash) set(key, v Value) error {
	i, found := h.find(key)
	switch {
	case i < 0:
		return fmt.Errorf("a hash key is a string or a whole number, not %s", Describe(key))
	case found:
		return h.values.replace(i, v)
	case h.index == nil:
		h.index = map[Value]int{}
	}
	if sizeOf(h)+sizeOf(key)+sizeOf(v) > MaxString {
		return errTooLarge
	}
	if err := h.keys.push(key); err != nil {
		return err
	}
	h.index[key] = len(h.values.Items)
	return h.values.push(v)
}

func (a *Array) replace(i int, v Value) error {
	size := max(0, a.size-sizeOf(a.Items[i])) + sizeOf(v)
	if size > MaxString {
		return errTooLarge
	}
	a.Items[i], a.size = v, size
	return nil
}

func truthy(v Value) bool { return v != nil && v != false }

// Text returns what Ruby's to_s does.
func Text(v Value) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	}
	return Inspect(v, escape.Text)
}

// Inspect writes a value as source text, with show for the bytes of strings.
func Inspect(v Value, show func([]byte) string) string {
	w := inspector{show: show}
	w.value(v, 0)
	return w.String()
}

// Describe names a value briefly, for an error message.
func Describe(v Value) string {
	const longest = 60
	switch v := v.(type) {
	case *Array:
		return "an array"
	case *Hash:
		return "a hash"
	case string:
		if len(v) > longest {
			return Inspect(v[:longest], escape.Text) + "..."
		}
	}
	return Inspect(v, escape.Text)
}

type inspector struct {
	strings.Builder
	show func([]byte) string
}

var quoteEscaper = strings.NewReplacer(`"`, `\"`, "#{", `\#{`, "#$", `\#$`, "#@", `\#@`)

func (w *inspector) value(v Value, depth int) {
	// An array can be made to hold itself.
	if depth > MaxNesting || w.Len() > MaxString {
		w.WriteString("...")
		return
	}
	switch v := v.(type) {
	case nil:
		w.WriteString("nil")
	case string:
		w.WriteString(`"` + quoteEscaper.Replace(w.show([]byte(v))) + `"`)
	case float64:
		w.WriteString(floatText(v))
	case *Array:
		w.list("[]", len(v.Items), func(i int) { w.value(v.Items[i], depth+1) })
	case *Hash:
		w.list("{}", len(v.keys.Items), func(i int) {
			w.value(v.keys.Items[i], depth+1)
			w.WriteString("=>")
			w.value(v.values.Items[i], depth+1)
		})
	default:
		fmt.Fprint(w, v)
	}
}

func (w *inspector) list(brackets string, n int, item func(int)) {
	w.WriteByte(brackets[0])
	for i := 0; i < n && w.Len() <= MaxString; i++ {
		if i > 0 {
			w.WriteString(", ")
		}
		item(i)
	}
	w.WriteByte(brackets[1])
}

// floatText follows Ruby, since a number that is put is stored as this text.
func floatText(f float64) string {
	if math.IsInf(f, 0) {
		return strings.TrimPrefix(fmt.Sprint(f), "+") + "inity"
	}
	format := byte('f')
	if size := math.Abs(f); size >= 1e16 || size != 0 && size < 1e-4 {
		format = 'e'
	}
	digits, exponent, scientific := strings.Cut(strconv.FormatFloat(f, format, -1, 64), "e")
	if !strings.Contains(digits, ".") && !math.IsNaN(f) {
		digits += ".0"
	}
	if scientific {
		return digits + "e" + exponent
	}
	return digits
}

func join(items []Value, separator string) (Value, error) {
	if len(items) == 1 {
		return Text(items[0]), nil
	}
	var out strings.Builder
	for i, item := range items {
		text := Text(item)
		if out.Len()+len(separator)+len(text) > MaxString {
			return nil, errTooLarge
		}
		if i > 0 {
			out.WriteString(separator)
		}
		out.WriteString(text)
	}
	return out.String(), nil
}
