package mapping

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate/internal/source"
)

// Uncovered names those of the source's present tables, and as "table.column" those
// of their columns, that are neither migrated nor left out. It also returns the
// setting that would leave them out too. To be both migrated and left out is an error.
func (m *Model) Uncovered(tables []*source.Table, leftOut layout.LeftOut) (names []string, all layout.LeftOut, err error) {
	all = layout.LeftOut{Tables: slices.Clone(leftOut.Tables), Columns: map[string][]string{}}
	maps.Copy(all.Columns, leftOut.Columns)
	whole, partly := map[*source.Table]bool{}, map[*source.Table][]string{}
	for _, name := range leftOut.Tables {
		found, pattern := Resolve(m.server, tables, name)
		for _, t := range found {
			s := m.Sources[t.Name]
			whole[t] = whole[t] || !pattern || s == nil || len(s.Feeds) == 0 // a pattern means only the rest
		}
	}
	for name, columns := range leftOut.Columns {
		found, _ := Resolve(m.server, tables, name)
		for _, t := range found {
			partly[t] = append(partly[t], columns...)
		}
	}
	contradiction := func(name string) error {
		return fmt.Errorf("the schema file both migrates %s and names it under left_out; remove it from one of the two", name)
	}
	for _, t := range tables {
		switch s := m.Sources[t.Name]; {
		case t.View:
		case s == nil || len(s.Feeds) == 0:
			if !whole[t] && !Shadow(tables, t.Name) {
				names, all.Tables = append(names, t.Name), append(all.Tables, t.Name)
			}
		case whole[t]:
			return nil, all, contradiction(t.Name)
		default:
			kept := s.Names(s.kept())
			for _, c := range t.Columns {
				is := func(name string) bool { return strings.EqualFold(name, c.Name) }
				switch migrated, named := slices.ContainsFunc(kept, is), slices.ContainsFunc(partly[t], is); {
				case migrated && named:
					return nil, all, contradiction(t.Name + "." + c.Name)
				case !migrated && !named:
					names, all.Columns[t.Name] = append(names, t.Name+"."+c.Name), append(slices.Clip(all.Columns[t.Name]), c.Name)
				}
			}
		}
	}
	return names, all, nil
}

// kept lists the columns whose values reach a wide table. Others may be read all
// the same, to follow the table by its key or to carry out a cascade.
func (s *Source) kept() []int {
	var columns []int
	for _, f := range s.Feeds {
		columns = append(columns, f.Identity()...)
		for _, c := range f.columns {
			columns = append(columns, positions([]input{c.input})...)
		}
		for _, d := range f.folds {
			if d.value != nil {
				columns = append(columns, positions([]input{*d.value})...)
			}
			if !f.Wide.Plain {
				columns = append(columns, d.childKey...)
			}
		}
	}
	return columns
}
