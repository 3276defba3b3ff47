package intake

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
)

// target is where a file's column goes: to a field, or to a part of one dynamic
// column, as in a junction table's rows.
type target struct {
	field     *layout.Field
	part      part
	qualifier int // index in the family's QualifierFields
}

type part uint8

const (
	wholeField part = iota
	pairQualifier
	pairValue
)

func (t target) valueType() value.Type {
	if t.part == pairQualifier {
		return t.field.Family.QualifierFields[t.qualifier].Type
	}
	return t.field.Type
}

// fold makes "Order ID", "order_id" and "orderId" one name.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}

// names finds targets by a field's own name, or else by a looser form of it or of
// its source column.
type names struct {
	table       *layout.Table
	own, source map[string][]target
}

func namesOf(t *layout.Table) *names {
	n := &names{table: t, own: map[string][]target{}, source: map[string][]target{}}
	for _, f := range t.Fields {
		to := target{field: f}
		add(n.own, to, f.Name)
		switch {
		case f.Dynamic():
			for i, c := range f.Family.QualifierFields {
				n.addColumn(target{f, pairQualifier, i}, c)
			}
			if f.Column != nil {
				n.addColumn(target{field: f, part: pairValue}, f.Column)
				add(n.source, target{field: f, part: pairValue}, "value")
			}
		case f.Family != nil:
			add(n.own, to, f.Family.Name+f.Column.Name)
			n.addColumn(to, f.Column)
		default:
			n.addColumn(to, t.KeyFields[f.Position])
		}
	}
	return n
}

func (n *names) addColumn(to target, c *layout.Column) {
	add(n.source, to, c.Name)
	add(n.source, to, c.From.Column)
	for _, column := range c.From.ByTable {
		add(n.source, to, column)
	}
}

func add(names map[string][]target, to target, name string) {
	if name = fold(name); name != "" && !slices.Contains(names[name], to) {
		names[name] = append(names[name], to)
	}
}

func (n *names) candidates(name string) []target {
	if i := slices.IndexFunc(n.table.Fields, func(f *layout.Field) bool { return f.Name == name }); i >= 0 {
		return []target{{field: n.table.Fields[i]}}
	}
	if own := n.own[fold(name)]; own != nil {
		return own
	}
	return n.source[fold(name)]
}

func (n *names) find(name string) (target, error) {
	found := n.candidates(name)
	if len(found) == 1 {
		return found[0], nil
	}
	var fields []string
	for _, f := range n.table.Fields {
		if len(found) == 0 || slices.ContainsFunc(found, func(t target) bool { return t.field == f }) {
			fields = append(fields, f.Name)
		}
	}
	if len(found) > 1 {
		return target{}, fmt.Errorf("column %q could be any of %s; rename it", name, strings.Join(fields, ", "))
	}
	return target{}, fmt.Errorf("column %q is no field of table %q, which has %s; rename it, or pass --ignore %[1]q",
		name, n.table.Name, strings.Join(fields, ", "))
}
