// Package rowkey builds row keys and qualifiers from typed fields, by a recipe:
//
//	{farmid}:{turbineid|pad 2}:{vtime|date yyyyMMdd}
//
// A recipe is one-to-one. Every field is written in full at least once, each
// part shows where it ends, and a value that does not fit is refused.
package rowkey

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/value"
)

// Field is a value that a recipe is made from.
type Field struct {
	Name string
	Type value.Type
}

// Recipe turns the values of its fields into bytes and back.
type Recipe struct {
	// Fields are in the order in which the recipe writes them in full. Every
	// list of values follows it.
	Fields []Field

	source   string
	lead     []byte // the literal before the first part
	parts    []*part
	open     bool               // more bytes follow the last part, as in an index entry
	compared map[int]value.Type // see [Recipe.CompareAs]
}

// Parse reads a recipe. A field that types lacks is a string, unless a step
// implies a number or a date.
func Parse(source string, types map[string]value.Type) (*Recipe, error) {
	r := &Recipe{source: source}
	if err := r.parse(types); err != nil {
		return nil, fmt.Errorf("recipe %q: %w", source, err)
	}
	return r, nil
}

// ForIndex returns the recipe of an index entry's beginning: lead, then each
// value in its ordered form, NULL first.
func ForIndex(lead []byte, fields []Field) *Recipe {
	r := &Recipe{Fields: fields, lead: lead, open: true}
	for i, f := range fields {
		r.parts = append(r.parts, &part{fields: []int{i}, typ: f.Type, form: ordered, nullable: true})
	}
	return r
}

// String returns the text that the recipe was read from.
func (r *Recipe) String() string { return r.source }

func (r *Recipe) parse(types map[string]value.Type) error {
	lead, rest, more := strings.Cut(r.source, "{")
	if !more {
		return errors.New("it names no field; write one in braces, as in {id}")
	}
	var err error
	if r.lead, err = ParseLiteral(lead); err != nil {
		return err
	}
	for text := range strings.SplitSeq(rest, "{") {
		inside, literal, ok := strings.Cut(text, "}")
		if !ok || strings.Contains(lead+literal, "}") {
			return errors.New(`its braces do not pair up; a literal brace is \x7B or \x7D`)
		}
		p, err := parsePart(inside)
		if err != nil {
			return err
		}
		if p.tail, err = ParseLiteral(literal); err != nil {
			return err
		}
		r.parts = append(r.parts, p)
		if !p.derived() && r.field(p.names[0]) < 0 {
			r.Fields = append(r.Fields, Field{p.names[0], typeOr(types[p.names[0]], p.impliedType())})
		}
	}
	for i, p := range r.parts {
		if err := r.bind(p, i == len(r.parts)-1); err != nil {
			return fmt.Errorf("{%s}: %w", p.source, err)
		}
	}
	return nil
}

func typeOr(declared, implied value.Type) value.Type {
	if declared.Kind == 0 {
		return implied
	}
	return declared
}

func (r *Recipe) field(name string) int {
	return slices.IndexFunc(r.Fields, func(f Field) bool { return f.Name == name })
}

func (r *Recipe) bind(p *part, last bool) error {
	for _, name := range p.names {
		i := r.field(name)
		if i < 0 {
			return fmt.Errorf("a hash cannot be decoded, so the recipe also needs {%s}", name)
		}
		p.fields = append(p.fields, i)
	}
	p.typ = r.Fields[p.fields[0]].Type
	if err := p.settle(); err != nil {
		return err
	}
	if p.width > 0 || p.form == ordered || last && len(p.tail) == 0 {
		return nil
	}
	if len(p.tail) == 0 || p.tail[0] == escape || strings.ContainsRune(hexDigits, rune(p.tail[0])) {
		return errors.New(`its width varies, so follow it with a separator such as ":", or fix the width with pad or width`)
	}
	p.delimited = true
	return nil
}

// Append writes the key of the values, which are canonical.
func (r *Recipe) Append(dst []byte, values []any) ([]byte, error) {
	dst = append(dst, r.lead...)
	for _, p := range r.parts {
		var err error
		if dst, err = p.append(dst, values); err != nil {
			return nil, fmt.Errorf("%s: %w", r.Fields[p.fields[0]].Name, err)
		}
	}
	return dst, nil
}

// Decode fills values from a key. It refuses a key that [Recipe.Append] would
// not have written, since no get could find that row.
func (r *Recipe) Decode(values []any, key []byte) error {
	rest, ok := bytes.CutPrefix(key, r.lead)
	for i := 0; ok && i < len(r.parts); i++ {
		p := r.parts[i]
		var n int
		if n, ok = p.length(rest); ok && !p.derived() {
			v, err := p.decode(rest[:n-len(p.tail)])
			if err != nil {
				return fmt.Errorf("%q does not follow the recipe %s: %s: %w", key, r.source, r.Fields[p.fields[0]].Name, err)
			}
			values[p.fields[0]] = v
		}
		rest = rest[n:]
	}
	if ok {
		var buffer [64]byte
		if again, err := r.Append(buffer[:0], values); err == nil && bytes.Equal(again, key) {
			return nil
		}
	}
	return fmt.Errorf("%q does not follow the recipe %s", key, r.source)
}

// Describe names a key by its values, for messages: "farmid=F2, turbineid=100".
func (r *Recipe) Describe(values []any) string {
	pairs := make([]string, len(r.Fields))
	for i, f := range r.Fields {
		pairs[i] = fmt.Sprintf("%s=%.60s", f.Name, f.Type.Format(values[i]))
	}
	return strings.Join(pairs, ", ")
}

// SameBytes reports whether two recipes write the same keys, apart from the
// names of their fields and the range of their types.
func (r *Recipe) SameBytes(other *Recipe) bool {
	return bytes.Equal(r.lead, other.lead) && slices.EqualFunc(r.parts, other.parts, func(a, b *part) bool {
		return a.steps == b.steps && a.width == b.width && slices.Equal(a.fields, b.fields) && bytes.Equal(a.tail, b.tail) &&
			a.typ.Scale == b.typ.Scale && (a.form != ordered || a.typ.Kind == b.typ.Kind)
	})
}
