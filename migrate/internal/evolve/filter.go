package evolve

import (
	"cmp"
	"slices"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/migrate/internal/mapping"
)

// followFilter keeps a row filter on its columns through a rename. If one is dropped,
// the filter no longer fits, which holds the table.
func (a *alteration) followFilter() {
	filter, sources := a.wide.Where, sourcesOf(a.wide)
	spelled := a.spelling(sources, a.Before.Name)
	text := cmp.Or(filter.ByTable[spelled], filter.All)
	if text == "" {
		return
	}
	renamed, err := mapping.RenameInFilter(a.Before, text, func(was int) string {
		before, now := &a.Before.Columns[was], slices.Index(a.Origins, was)
		if now < 0 {
			a.stale()
			return before.Name
		}
		after := &a.After.Columns[now]
		if before.Collation != after.Collation || mapping.NaturalType(before) != mapping.NaturalType(after) {
			a.stale() // other rows may pass now
		}
		return after.Name
	})
	switch {
	case err != nil || renamed == text:
	case len(sources) == 1 && filter.All != "":
		a.wide.Where.All = renamed
	default:
		a.wide.Where = layout.RowFilter{ByTable: map[string]string{}}
		for _, other := range sources {
			a.wide.Where.ByTable[other] = cmp.Or(filter.ByTable[other], filter.All)
		}
		a.wide.Where.ByTable[spelled] = renamed
	}
}
