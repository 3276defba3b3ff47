package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/widerow/widerow/internal/typed/collate"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/internal/typed/where"
	"github.com/widerow/widerow/migrate/internal/source"
)

// Takes reports whether a source row passes the feed's filter.
func (f *Feed) Takes(row source.Row) bool {
	return f.filter == nil || f.filter.Holds(layout.Record(row))
}

func (w *Wide) bindFilters() error {
	for _, name := range slices.Sorted(maps.Keys(w.Where.ByTable)) {
		if !slices.ContainsFunc(w.parts, func(p *Part) bool { return p.From == name }) {
			return fmt.Errorf(`where: %s is not one of the table's sources; spell it as "from:" does`, name)
		}
	}
	for _, f := range w.Feeds {
		if text := cmp.Or(w.Where.ByTable[f.From], w.Where.All); text != "" {
			if err := f.bindFilter(text); err != nil {
				return fmt.Errorf("where: %w", err)
			}
		}
	}
	return nil
}

func (f *Feed) bindFilter(text string) error {
	s := f.Source
	table, err := asRecords(s.Table)
	if err != nil {
		return err
	}
	if f.filter, err = where.Parse(table, text); err != nil {
		return err
	}
	read := make([]bool, len(s.Columns))
	f.filter.Mark(read)
	for i, c := range s.Columns {
		if !read[i] {
			continue
		}
		if _, err := collationOf(&c); err != nil {
			return fmt.Errorf("column %s.%s cannot be compared as the source does it: %w", s.Name, c.Name, err)
		}
		if err := s.read(i, layout.Mask{}, "the where of wide table "+f.Wide.Name); err != nil {
			return err
		}
	}
	return nil
}

// RenameInFilter returns a condition on a table with the name that rename gives for each column in it, by position.
func RenameInFilter(t *source.Table, text string, rename func(column int) string) (string, error) {
	table, err := asRecords(t)
	if err != nil {
		return "", err
	}
	return where.Rename(table, text, func(f *layout.Field) string { return rename(f.Position) })
}

// asRecords describes a source table so that its rows are records.
func asRecords(t *source.Table) (*layout.Table, error) {
	family := &layout.Family{Name: "source"}
	for i := range t.Columns {
		c := &t.Columns[i]
		collation, _ := collationOf(c) // which matters only if the condition names the column
		family.Columns = append(family.Columns, &layout.Column{Name: c.Name, Type: NaturalType(c), Collation: collation, Qualifier: strconv.Itoa(i)})
	}
	table := &layout.Table{Name: "source", Key: "{key}", Families: []*layout.Family{family}}
	for t.Column(table.Key[1:len(table.Key)-1]) >= 0 {
		table.Key = "{_" + table.Key[1:]
	}
	if err := table.Compile(); err != nil {
		return nil, err
	}
	table.Name = t.Name
	return table.WithoutKey(), nil
}

func collationOf(c *source.Column) (*collate.Collation, error) {
	if c.Collation == "" || c.Collation == "binary" || NaturalType(c).Kind != value.String {
		return nil, nil
	}
	return collate.Named(c.Collation)
}
