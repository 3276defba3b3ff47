package layout

import (
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// Conflict is a difference between two schemas that matters if there is data.
type Conflict struct {
	What  string
	Cells store.Select // the data that it concerns
	Loss  bool         // the data would be dropped or hidden, rather than misread
}

// Conflicts lists the ways in which next cannot read what was written under old.
func Conflicts(old, next *Table) (found []Conflict) {
	if !ReadsKeys(old.Recipe, next.Recipe) || tradesNames(old, next) {
		found = append(found, Conflict{What: fmt.Sprintf("the key or the type of one of its fields changes (it was %s)", old.Key)})
	}
	for _, f := range old.Families {
		whole := store.Select{Families: []string{f.Name}}
		g := next.Family(f.Name)
		if g == nil {
			found = append(found, Conflict{fmt.Sprintf("family %s is left out", f.Name), whole, true})
			continue
		}
		for _, c := range f.Columns {
			one := store.Select{Columns: []store.Column{{Family: f.Name, Qualifier: c.Stored}}}
			switch d := g.Column(c.Stored); {
			case d == nil && g.Field != nil && (!ReadsCells(c, g.Value) || !isQualifierOf(g, c.Stored)):
				found = append(found, Conflict{What: fmt.Sprintf("column %s.%s is left out, and would be taken for a dynamic one", f.Name, c.Name), Cells: one})
			case d == nil || d.Repeats != "" && c.Repeats == "":
				found = append(found, Conflict{fmt.Sprintf("column %s.%s is left out", f.Name, c.Name), one, true})
			case !ReadsCells(c, d):
				found = append(found, Conflict{What: fmt.Sprintf("column %s.%s changes from %s to %s", f.Name, c.Name, c.Describe(), d.Describe()), Cells: one})
			}
		}
		for _, d := range g.Columns {
			if f.Field != nil && f.Column(d.Stored) == nil && isQualifierOf(f, d.Stored) {
				one := store.Select{Columns: []store.Column{{Family: f.Name, Qualifier: d.Stored}}}
				found = append(found, Conflict{fmt.Sprintf("column %s.%s takes the place of a dynamic one", f.Name, d.Name), one, ReadsCells(f.Value, d)})
			}
		}
		switch {
		case f.Field == nil:
		case g.Field == nil:
			found = append(found, Conflict{fmt.Sprintf("the dynamic columns of %s are left out", f.Name), whole, true})
		case !ReadsKeys(f.Recipe, g.Recipe) || !ReadsCells(f.Value, g.Value):
			changed := Conflict{What: fmt.Sprintf("the qualifier or the value of family %s changes", f.Name), Cells: whole}
			found = append(found, changed)
			if !old.Plain {
				nulls := filter.ColumnPrefix{Prefix: About(NullPrefix, f.Name, nil)}
				changed.Cells = store.Select{Families: []string{Reserved}, Filter: nulls}
				found = append(found, changed)
			}
		}
	}
	if next.Plain && !old.Plain {
		found = append(found, Conflict{"bookkeeping is turned off", store.Select{Families: []string{Reserved}}, true})
	}
	return found
}

// Describe says how a column is stored, for messages.
func (c *Column) Describe() string {
	if c.Format != "" {
		return fmt.Sprintf("%v as %s", c.Type, c.Format)
	}
	return fmt.Sprintf("%v as %s", c.Type, c.Codec.Encoding)
}

func isQualifierOf(dynamic *Family, qualifier []byte) bool {
	_, err := dynamic.Label(qualifier)
	return err == nil
}

// ReadsKeys lets a field be renamed, but not take the name of another:
// {to}_{from} writes the same bytes as {from}_{to}, and means the opposite.
func ReadsKeys(old, next *rowkey.Recipe) bool {
	return old.SameBytes(next) && slices.EqualFunc(old.Fields, next.Fields, func(a, b rowkey.Field) bool {
		moved := a.Name != b.Name && slices.ContainsFunc(old.Fields, func(f rowkey.Field) bool { return strings.EqualFold(f.Name, b.Name) && f != a })
		return !moved && widens(a.Type, b.Type)
	})
}

// tradesNames reports whether a key field takes a column's name, or a column a
// key field's. That is another key, and no renaming. Both keys are equally long.
func tradesNames(old, next *Table) bool {
	hasColumn := func(t *Table, name string) bool {
		return slices.ContainsFunc(t.Fields[len(t.KeyFields):], func(f *Field) bool {
			return f.Column != nil && strings.EqualFold(f.Column.Name, name)
		})
	}
	for i, was := range old.KeyFields {
		if now := next.KeyFields[i]; was.Name != now.Name && (hasColumn(old, now.Name) || hasColumn(next, was.Name)) {
			return true
		}
	}
	return false
}

// ReadsCells reports whether next decodes what was written as old.
func ReadsCells(old, next *Column) bool {
	if old == nil || next == nil {
		return old == next
	}
	a, b := old.Codec, next.Codec
	return old.Format == next.Format && widens(a.Type, b.Type) && textual(a) == textual(b) && (!a.Binary() || a.Type.Width() == b.Type.Width())
}

// textual reports whether the codec writes what the encoding text would.
func textual(c value.Codec) bool {
	return c.Encoding == value.Text || c.Encoding == value.Java && !c.Type.Numeric() && c.Type.Kind != value.Bool
}

// widens reports whether b holds every value of a, and reads its text alike.
func widens(a, b value.Type) bool {
	switch {
	case a == b:
		return true
	case a.Integer() && b.Integer():
		return b.Width() > a.Width() && (b.Signed() || a.Unsigned())
	case a.Kind == value.Decimal && b.Kind == value.Decimal:
		return b.Precision == 0 || a.Precision > 0 && b.Scale >= a.Scale && b.Precision-b.Scale >= a.Precision-a.Scale
	case a.Kind == value.JSON:
		return b.Kind == value.String
	}
	return a.Kind == b.Kind && b.Scale > a.Scale
}
