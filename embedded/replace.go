package embedded

import (
	"context"
	"slices"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// ReplaceTables implements [store.Replacer]. No cell is copied, and the tables come out enabled.
func (s *Store) ReplaceTables(ctx context.Context, replacements ...store.Replacement) error {
	return s.change(ctx, func(e *edit) error {
		// All leave first, so that one may take the name of another.
		var arriving []arrival
		for _, r := range replacements {
			a, err := e.takeOut(r)
			if err != nil {
				return err
			}
			if name := a.to.Name; name != "" {
				if slices.ContainsFunc(arriving, func(other arrival) bool { return other.to.Name == name }) {
					return store.Invalidf("two tables cannot both be named %q", name)
				}
				arriving = append(arriving, a)
			}
		}
		for _, a := range arriving {
			if err := e.bringIn(a, s.clock.now()); err != nil {
				return err
			}
		}
		return nil
	})
}

// arrival is a table on its way to another name.
type arrival struct {
	to          store.Table
	from, index *table // the index may be nil
}

func (e *edit) takeOut(r store.Replacement) (a arrival, err error) {
	if a.from, err = e.table(r.From); err != nil {
		return a, err
	}
	a.index = e.removeWithIndex(a.from)
	if r.To.Name == "" {
		return a, nil
	}
	a.to, err = acceptDescriptor(r.To)
	if err == nil && !slices.EqualFunc(a.to.Families, a.from.Descriptor.Families, func(a, b store.Family) bool { return a.Name == b.Name }) {
		err = store.Invalidf("table %q cannot become %q, whose families differ", a.from.Name, a.to.Name)
	}
	return a, err
}

// removeWithIndex returns the index table that went too, if there was one.
func (e *edit) removeWithIndex(t *table) *table {
	index, found := e.tables.get(layout.IndexTable(t.Name))
	if e.removeTable(t); !found || !hasSchema(t.Descriptor) {
		return nil
	}
	e.removeTable(index)
	return index
}

func (e *edit) bringIn(a arrival, now int64) error {
	if old, found := e.tables.get(a.to.Name); found {
		// Clients tell the regions apart by their ids.
		for _, r := range old.Regions {
			now = max(now, r.ID+1)
		}
		e.removeWithIndex(old)
	}
	place := func(t *table, descriptor store.Table) error {
		err := e.checkVacant(descriptor.Name)
		if err == nil {
			e.putTable(tableRecord{Descriptor: descriptor, Spaces: t.Spaces, Regions: t.renewedRegions(now)})
		}
		return err
	}
	if a.index != nil && hasSchema(a.to) {
		descriptor := a.index.Descriptor.Clone()
		descriptor.Name = layout.IndexTable(a.to.Name)
		if err := place(a.index, descriptor); err != nil {
			return err
		}
	}
	return place(a.from, a.to)
}
