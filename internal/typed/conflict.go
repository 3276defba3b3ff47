package typed

import (
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rowkey"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

// conflict is a difference between two schemas that matters if there is data.
type conflict struct {
	what  string
	cells store.Select // the data that it concerns
	loss  bool         // the data would be dropped or hidden, rather than misread
}

// conflicts lists the ways in which next cannot read what was written under old.
func conflicts(old, next *layout.Table) (found []conflict) {
	if !readsKeys(old.Recipe, next.Recipe) || tradesNames(old, next) {
		found = append(found, conflict{what: fmt.Sprintf("the key or the type of one of its fields changes (it was %s)", old.Key)})
	}
	for _, f := range old.Families {
		whole := store.Select{Families: []string{f.Name}}
		g := next.Family(f.Name)
		if g == nil {
			found = append(found, conflict{fmt.Sprintf("family %s is left out", f.Name), whole, true})
			continue
		}
		for _, c := range f.Columns {
			one := store.Select{Columns: []store.Column{{Family: f.Name, Qualifier: c.Stored}}}
			switch d := g.Column(c.Stored); {
			case d == nil && g.Field != nil && (!readsCells(c, g.Value) || !isQualifierOf(g, c.Stored)):
				found = append(found, conflict{what: fmt.Sprintf("column %s.%s is left out, and would be taken for a dynamic one", f.Name, c.Name), cells: one})
			case d == nil || d.Repeats != "" && c.Repeats == "":
				found = append(found, conflict{fmt.Sprintf("column %s.%s is left out", f.Name, c.Name), one, true})
			case !readsCells(c, d):
				found = append(found, conflict{what: fmt.Sprintf("column %s.%s changes from %s to %s", f.Name, c.Name, describe(c), describe(d)), cells: one})
			}
		}
		for _, d := range g.Columns {
			if f.Field != nil && f.Column(d.Stored) == nil && isQualifierOf(f, d.Stored) {
				one := store.Select{Columns: []store.Column{{Family: f.Name, Qualifier: d.Stored}}}
				found = append(found, conflict{fmt.Sprintf("column %s.%s takes the place of a dynamic one", f.Name, d.Name), one, readsCells(f.Value, d)})
			}
		}
		switch {
		case f.Field == nil:
		case g.Field == nil:
			found = append(found, conflict{fmt.Sprintf("the dynamic columns of %s are left out", f.Name), whole, true})
		case !readsKeys(f.Recipe, g.Recipe) || !readsCells(f.Value, g.Value):
			changed := conflict{what: fmt.Sprintf("the qualifier or the value of family %s changes", f.Name), cells: whole}
			found = append(found, changed)
			if !old.Plain {
				nulls := filter.ColumnPrefix{Prefix: layout.About(layout.NullPrefix, f.Name, nil)}
				changed.cells = store.Select{Families: []string{layout.Reserved}, Filter: nulls}
				found = append(found, changed)
			}
		}
	}
	if next.Plain && !old.Plain {
		found = append(found, conflict{"bookkeeping is turned off", store.Select{Families: []string{layout.Reserved}}, true})
	}
	return found
}

func describe(c *layout.Column) string {
	if c.Format != "" {
		return fmt.Sprintf("%v as %s", c.Type, c.Format)
	}
	return fmt.Sprintf("%v as %s", c.Type, c.Codec.Encoding)
}

func isQualifierOf(dynamic *layout.Family, qualifier []byte) bool {
	_, err := dynamic.Label(qualifier)
	return err == nil
}

// readsKeys lets a field be renamed, but not take the name of another:
// {to}_{from} writes the same bytes as {from}_{to}, and means the opposite.
func readsKeys(old, next *rowkey.Recipe) bool {
	return old.SameBytes(next) && slices.EqualFunc(old.Fields, next.Fields, func(a, b rowkey.Field) bool {
		moved := a.Name != b.Name && slices.ContainsFunc(old.Fields, func(f rowkey.Field) bool { return strings.EqualFold(f.Name, b.Name) && f != a })
		return !moved && widens(a.Type, b.Type)
	})
}

// tradesNames reports whether a key field takes a column's name, or a column a
// key field's. That is another key, and no renaming. Both keys are equally long.
func tradesNames(old, next *layout.Table) bool {
	hasColumn := func(t *layout.Table, name string) bool {
		return slices.ContainsFunc(t.Fields[len(t.KeyFields):], func(f *layout.Field) bool {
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

func readsCells(old, next *layout.Column) bool {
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
