package rewrite

import (
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
)

// conversion turns the rows of one schema into those of another. A column follows
// its family and qualifier, as in any apply. A field of a recipe follows its name,
// also into the key or out of it.
type conversion struct {
	old, next *layout.Table
	// key has the old column or key field that feeds each field of the new key.
	key []*layout.Column
	// fromKey has the new columns that a field of the old or the new key feeds.
	fromKey []keyCopy
	// qualifiers has, by family, the old position of each field of the new qualifier.
	qualifiers map[string][]int
	losses     []string
}

type keyCopy struct {
	family       string
	column, from *layout.Column
}

func newConversion(old, next *layout.Table) (*conversion, error) {
	c := &conversion{old: old, next: next, qualifiers: map[string][]int{}}
	for i, k := range next.KeyFields {
		from := c.oldField(k.Name)
		if from == nil && i < len(old.KeyFields) && !hasField(next, old.KeyFields[i].Name) {
			from = old.KeyFields[i] // renamed
		}
		if from == nil {
			return nil, fmt.Errorf("the new key needs %s, and the stored rows have no such field; add it as a column and fill it first", k.Name)
		}
		c.key = append(c.key, from)
	}
	for _, g := range next.Families {
		if err := c.matchColumns(g); err != nil {
			return nil, err
		}
		if err := c.matchQualifiers(g); err != nil {
			return nil, err
		}
	}
	c.findLosses()
	return c, nil
}

func hasField(t *layout.Table, name string) bool {
	_, err := t.Field(name)
	return err == nil
}

func (c *conversion) oldField(name string) *layout.Column {
	if f, err := c.old.Field(name); err == nil && !f.Dynamic() {
		return f.Column
	}
	return nil
}

func (c *conversion) matchColumns(g *layout.Family) error {
	for _, d := range g.Columns {
		var from, was *layout.Column
		if f := c.old.Family(g.Name); f != nil {
			was = f.Column(d.Stored)
		}
		switch namesake := c.oldField(d.Name); {
		case d.Repeats != "":
			from = c.key[d.Field.Position]
		case was != nil && was.Repeats != "":
			from = was.Field.Column
		case was == nil && namesake != nil && namesake.Field.Family == nil && !slices.Contains(c.key, namesake):
			from = namesake
		default:
			continue
		}
		if was != nil && was.Field != from.Field {
			return fmt.Errorf("column %s.%s would repeat %s, and it holds other values; give it another qualifier", g.Name, d.Name, d.Repeats)
		}
		c.fromKey = append(c.fromKey, keyCopy{g.Name, d, from})
	}
	return nil
}

func (c *conversion) matchQualifiers(g *layout.Family) error {
	f := c.old.Family(g.Name)
	if f == nil || f.Field == nil || g.Field == nil {
		return nil
	}
	position := func(fields []*layout.Column, name string) int {
		return slices.IndexFunc(fields, func(c *layout.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	fits := len(f.QualifierFields) == len(g.QualifierFields)
	for i := 0; fits && i < len(g.QualifierFields); i++ {
		name, was := g.QualifierFields[i].Name, f.QualifierFields[i].Name
		from := position(f.QualifierFields, name)
		if from < 0 && position(g.QualifierFields, was) < 0 && position(c.old.KeyFields, name) < 0 && position(c.next.KeyFields, was) < 0 {
			from = i // renamed
		}
		fits, c.qualifiers[g.Name] = from >= 0, append(c.qualifiers[g.Name], from)
	}
	if !fits {
		return fmt.Errorf("the qualifier of family %s has other fields than %s; a rewrite moves none into a qualifier or out of it", g.Name, f.Qualifier)
	}
	return nil
}

// findLosses lists what no field of the new schema holds.
func (c *conversion) findLosses() {
	lose := func(format string, args ...any) { c.losses = append(c.losses, fmt.Sprintf(format, args...)) }
	for _, k := range c.old.KeyFields {
		if !slices.Contains(c.key, k) && !slices.ContainsFunc(c.fromKey, func(to keyCopy) bool { return to.from == k }) {
			lose("key field %s is left out", k.Name)
		}
	}
	for _, f := range c.old.Families {
		g := c.next.Family(f.Name)
		if g == nil {
			lose("family %s is left out", f.Name)
			continue
		}
		for _, was := range f.Columns {
			if g.Column(was.Stored) == nil && was.Repeats == "" && !slices.Contains(c.key, was) {
				lose("column %s.%s is left out", f.Name, was.Name)
			}
		}
		if f.Field != nil && g.Field == nil {
			lose("the dynamic columns of %s are left out", f.Name)
		} else if f.Value != nil && g.Value == nil {
			lose("the values of %s are left out", f.Name)
		}
	}
	if c.next.Plain && !c.old.Plain {
		lose("bookkeeping is turned off")
	}
}

// absorbed reports whether an old column lives on only in the key.
func (c *conversion) absorbed(family string, was *layout.Column) bool {
	g := c.next.Family(family)
	return (g == nil || g.Column(was.Stored) == nil) && slices.Contains(c.key, was.Field.Column)
}

// convertValue gives a value another type, unless that would round it.
func convertValue(v any, from, to value.Type) (any, error) {
	if v == nil || from == to {
		return v, nil
	}
	text := from.Format(v)
	if b, ok := v.(bool); ok && to.Numeric() {
		text = map[bool]string{false: "0", true: "1"}[b]
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && to.Integer() && floating(from) {
		text = strconv.FormatFloat(f, 'f', -1, 64) // it may have had an exponent
	}
	converted, err := to.ParseStored(text)
	if err == nil && floating(to) && value.Finite(converted) && !sameNumber(text, to.Format(converted)) {
		return nil, fmt.Errorf("%.60q is no %v: it would be rounded to %s", text, to, to.Format(converted))
	}
	return converted, err
}

func floating(t value.Type) bool { return t.Kind == value.Float || t.Kind == value.Double }

func sameNumber(a, b string) bool {
	x, first := new(big.Rat).SetString(strings.TrimSpace(a))
	y, second := new(big.Rat).SetString(b)
	return first && second && x.Cmp(y) == 0
}
