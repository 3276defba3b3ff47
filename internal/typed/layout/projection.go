package layout

import (
	"slices"

	"github.com/widerow/widerow/filter"
)

// FamiliesOf returns the families that hold the wanted fields.
func (t *Table) FamiliesOf(wanted []bool) (families []string) {
	for _, f := range t.Fields {
		if wanted[f.Position] && f.Family != nil {
			if families = append(families, f.Family.Name); f.Dynamic() && !t.Plain {
				families = append(families, Reserved)
			}
		}
	}
	slices.Sort(families)
	return slices.Compact(families)
}

// ValuesOnlyOf returns a filter that empties the cells of families that hold no
// wanted field. Leaving them out would hide a row whose wanted fields are NULL.
func (t *Table) ValuesOnlyOf(wanted []bool) filter.Filter {
	if wanted == nil {
		return nil
	}
	var kept filter.Or
	var emptied filter.And
	families := slices.DeleteFunc(t.FamiliesOf(wanted), func(name string) bool { return name == Reserved })
	for _, name := range families {
		kept = append(kept, filter.Family{Op: filter.Equal, Comparator: filter.Binary{Value: []byte(name)}})
		emptied = append(emptied, filter.Family{Op: filter.NotEqual, Comparator: filter.Binary{Value: []byte(name)}})
	}
	switch len(families) {
	case len(t.Families):
		return nil
	case 0:
		return filter.KeyOnly{}
	}
	return append(kept, append(emptied, filter.KeyOnly{}))
}
