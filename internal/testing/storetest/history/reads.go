package history

import (
	"slices"

	"github.com/widerow/widerow/store"
)

func (g *Generator) get() store.Get {
	get := store.Get{Row: g.probe(), Select: g.selection()}
	if g.oneIn(2) {
		g.addFilter(&get.Select, false)
	}
	return get
}

func (g *Generator) scan() *store.Scan {
	s := &store.Scan{Select: g.selection(), Reversed: g.oneIn(3), ExcludeStart: g.oneIn(3), IncludeStop: g.oneIn(3)}
	bounds := []string{pick(g, probeKeys...), pick(g, probeKeys...)}
	if slices.Sort(bounds); s.Reversed != g.oneIn(30) {
		slices.Reverse(bounds)
	}
	s.Start, s.Stop = pick(g, nil, []byte(bounds[0])), pick(g, nil, []byte(bounds[1]))
	s.Limit, s.Caching = pick(g, 0, 0, 0, 1, 3), pick(g, 0, 0, 0, 0, 2, 5)
	// A request gets one fault at most, since either could be reported first.
	if g.oneIn(6) && !g.misname {
		s.Batch = pick(g, 2, 3, 7)
	}
	if !g.oneIn(3) {
		g.addFilter(&s.Select, s.Reversed)
	}
	if s.Raw = g.oneIn(8); s.Raw {
		if !g.oneIn(30) || g.misname {
			s.Columns = nil
		}
		if !g.seekColumns {
			// Which markers of the empty qualifier a filter sees depends on HBase's flushes.
			s.Filter = nil
		}
		s.Select = withoutCounters(s.Select)
	}
	return s
}

func (g *Generator) selection() store.Select {
	q := store.Select{Versions: pick(g, 0, 1, 2, 3, store.AllVersions)}
	if g.oneIn(2) {
		for _, family := range []string{g.familyName(), g.familyName(), counters} {
			if g.oneIn(3) {
				q.Families = append(q.Families, family)
			} else if g.oneIn(2) {
				q.Columns = append(q.Columns, several(g, 1, 4, func() store.Column { return store.Column{Family: family, Qualifier: g.qualifier()} })...)
			}
		}
	}
	if g.oneIn(4) {
		q.Time = g.timeRange()
		q = withoutCounters(q)
	}
	if g.oneIn(10) {
		q.FamilyTime = map[string]store.TimeRange{pick(g, families...): g.timeRange()}
	}
	if g.oneIn(10) {
		q.FamilyOffset, q.FamilyLimit = g.rng.IntN(3), g.rng.IntN(4)
	}
	return q
}

// withoutCounters is for reads that could show a counter's older versions. How many
// of those HBase still has depends on which reads were under way when it wrote.
func withoutCounters(q store.Select) store.Select {
	q.Families = slices.DeleteFunc(q.Families, func(family string) bool { return family == counters })
	q.Columns = slices.DeleteFunc(q.Columns, func(c store.Column) bool { return c.Family == counters })
	if len(q.Families)+len(q.Columns) == 0 {
		q.Families = families
	}
	return q
}
