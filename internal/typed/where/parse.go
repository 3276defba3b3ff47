package where

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// The limits of a condition.
const (
	maxLength = 1 << 20
	maxDepth  = 100
)

// parser keeps the first fault, and from then on sees only the end of the text.
type parser struct {
	table  *layout.Table
	text   string
	tokens []token
	args   []any
	depth  int
	err    error

	mentions []mention
}

// Parse reads a condition about a table's records. Each ? in it stands for the
// next of args, which is only ever a value. The empty condition always holds.
func Parse(t *layout.Table, text string, args ...any) (Condition, error) {
	var c Condition = allOf{}
	err := parse(t, text, args, func(p *parser) {
		if p.tokens[0].kind != end {
			c = p.disjunction(false)
		}
	})
	return c, err
}

// ParseColumn reads a field's name, or that of one dynamic column: "Course[7]".
func ParseColumn(t *layout.Table, text string) (f *layout.Field, label *string, err error) {
	if f, err := t.Field(text); err == nil {
		return f, nil, nil
	}
	err = parse(t, text, nil, func(p *parser) {
		subject := p.subject()
		f, label = subject.field, subject.label
	})
	return f, label, err
}

func parse(t *layout.Table, text string, args []any, read func(*parser)) error {
	if len(text) > maxLength {
		return store.Invalidf("a condition takes at most %d bytes, not %d", maxLength, len(text))
	}
	tokens, err := lex(text)
	if err != nil {
		return store.Invalidf("%w", err)
	}
	p := &parser{table: t, text: text, tokens: tokens, args: args}
	if read(p); p.tokens[0].kind != end {
		p.expected(`"and", "or" or the end`)
	}
	if len(p.args) > 0 {
		p.fail("there are more arguments than question marks")
	}
	return p.err
}

func (p *parser) stop(err error) {
	if p.err == nil {
		p.err, p.tokens = err, p.tokens[len(p.tokens)-1:]
	}
}

func (p *parser) fail(format string, args ...any) { p.stop(store.Invalidf(format, args...)) }

func (p *parser) expected(what string) {
	if p.tokens[0].kind == end {
		p.fail("the condition ends where it needs %s", what)
	} else {
		p.fail("expected %s at %.30q", what, strings.TrimSpace(p.text[p.tokens[0].offset:]))
	}
}

func (p *parser) take() token {
	t := p.tokens[0]
	p.tokens = p.tokens[min(1, len(p.tokens)-1):]
	return t
}

func (p *parser) accept(text string) bool {
	t := p.tokens[0]
	found := (t.kind == word || t.kind == symbol) && strings.EqualFold(t.text, text)
	if found {
		p.take()
	}
	return found
}

func (p *parser) require(text string) {
	if !p.accept(text) {
		p.expected(fmt.Sprintf("%q", text))
	}
}

func (p *parser) disjunction(negated bool) Condition {
	members := []Condition{p.conjunction(negated)}
	for p.accept("or") {
		members = append(members, p.conjunction(negated))
	}
	if negated {
		return allOf(members)
	}
	return anyOf(members)
}

func (p *parser) conjunction(negated bool) Condition {
	members := []Condition{p.term(negated)}
	for p.accept("and") {
		members = append(members, p.term(negated))
	}
	if negated {
		return anyOf(members)
	}
	return allOf(members)
}

func (p *parser) term(negated bool) Condition {
	for p.accept("not") {
		negated = !negated
	}
	if !p.accept("(") {
		t := p.subject()
		if p.err == nil {
			p.predicate(t, negated)
		}
		return t
	}
	if p.depth++; p.depth > maxDepth {
		p.fail("parentheses nest more than %d deep", maxDepth)
	}
	c := p.disjunction(negated)
	p.require(")")
	p.depth--
	return c
}

func (p *parser) subject() *test {
	t := &test{}
	if kind := p.tokens[0].kind; kind != word && kind != name {
		p.expected("a field's name")
		return t
	}
	var err error
	named := p.take()
	if t.field, err = p.table.Field(named.text); err != nil {
		p.stop(err)
		return t
	}
	if p.mentions = append(p.mentions, mention{t.field, named.offset, p.tokens[0].offset}); t.field.Dynamic() && p.accept("[") {
		label := p.label(t.field.Family)
		t.label = &label
		p.require("]")
	}
	return t
}

// label reads one value for each field of the family's qualifier.
func (p *parser) label(f *layout.Family) string {
	values := make([]any, len(f.QualifierFields))
	for i, field := range f.QualifierFields {
		if i > 0 {
			p.require(",")
		}
		var err error
		if values[i], err = field.Type.Convert(p.operand(field.Name, field.Type, p.literal())); err != nil {
			p.fail("%s: %w", field.Name, err)
		}
	}
	label, err := f.LabelOf(values)
	if err != nil {
		p.fail("%s: %w", f.Name, err)
	}
	return label
}

// literal is a value in a condition: its text, or an argument.
type literal struct {
	value       any
	number, hex bool
}

func (p *parser) literal() literal {
	switch t := p.tokens[0]; {
	case t.kind == quoted || t.kind == number || t.kind == binary:
		return literal{p.take().text, t.kind == number, t.kind == binary}
	case p.accept("true"), p.accept("false"):
		return literal{value: strings.EqualFold(t.text, "true")}
	case p.accept("null"):
		return literal{}
	case p.accept("?"):
		if len(p.args) == 0 {
			p.fail("a question mark has no argument")
			return literal{}
		}
		arg := p.args[0]
		p.args = p.args[1:]
		return argument(arg)
	}
	p.expected("a value (text goes in quotes, as in 'F2')")
	return literal{}
}

// operand returns the literal's value. Hex stands for bytes, so with a number,
// 0x31 would be the text "1".
func (p *parser) operand(field string, t value.Type, l literal) any {
	if l.hex && !t.Verbatim() {
		p.fail("%s has the type %v, and hex is only for bytes and text; write a number in decimal", field, t)
	}
	return l.value
}

func argument(arg any) literal {
	v := reflect.ValueOf(arg)
	return literal{value: arg, number: v.CanInt() || v.CanUint() || v.CanFloat()}
}

// list reads the values of "in". An argument that is a slice gives all its elements.
func (p *parser) list(t *test) value.Set {
	var sets []value.Set
	p.require("(")
	for more := true; more; more = p.accept(",") {
		l := p.literal()
		if v := reflect.ValueOf(l.value); v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8 {
			for i := range v.Len() {
				sets = append(sets, p.comparison(t, "=", argument(v.Index(i).Interface())))
			}
		} else {
			sets = append(sets, p.comparison(t, "=", l))
		}
	}
	p.require(")")
	return t.field.Type.Union(sets...)
}
