package layout

import (
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/typed/value"
)

// compileCollations gives each field's type its column's collation. Recipes and
// codecs never get one, since what is stored stays as it was written.
func (t *Table) compileCollations() error {
	for _, f := range t.Fields {
		if c := f.Column; c != nil && c.Collation != nil {
			if f.Type.Kind != value.String {
				return c.wrap("field", f.Name, fmt.Errorf("a collation is for the type string, not %v", f.Type))
			}
			if f.Type.Collation = c.Collation; f.Family == nil {
				t.Recipe.CompareAs(f.Position, f.Type)
			}
		}
	}
	for _, f := range t.Families {
		for _, c := range f.QualifierFields {
			if c.Collation != nil {
				return c.wrap("field", c.Name, errors.New("a dynamic column is found by its exact qualifier, so this field takes no collation"))
			}
		}
		for _, c := range f.Columns {
			if c.Repeats != "" && c.Collation != nil {
				return c.wrap("column", c.Name, fmt.Errorf("it repeats the key field %q; put the collation on that", c.Repeats))
			}
		}
	}
	return nil
}

func (t *Table) collationAdvice() (warnings []string) {
	for _, c := range t.KeyFields {
		if c.Collation != nil && !slices.ContainsFunc(t.Indexes, func(x *Index) bool { return slices.Contains(x.Fields, c.Field) }) {
			warnings = append(warnings, fmt.Sprintf("%s has a collation, and the key keeps its bytes, so a condition on it takes a skip scan or reads every row, and equal texts make separate rows; "+
				"add a unique index on the key's fields", c.Name))
		}
	}
	return warnings
}
