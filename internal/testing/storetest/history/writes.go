package history

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

func (g *Generator) mutation(row []byte) store.Mutation {
	switch key := string(row); {
	case g.counting[key] && g.oneIn(4):
		return g.update(row)
	case !g.counting[key] && !g.stamped[key] && g.oneIn(100):
		g.stamped[key] = true
		return g.serverStamped(row)
	}
	return g.selfStamped(row)
}

func (g *Generator) selfStamped(row []byte) store.Mutation {
	if g.oneIn(4) {
		return g.delete(row)
	}
	return g.put(row)
}

// cellTTL goes by the timestamp, so that a put has the TTL of any that it overwrites.
// Until a flush, HBase shows the overwritten cell again once the other expires.
func cellTTL(timestamp int64) time.Duration {
	return [...]time.Duration{0, 0, 0, briefTTL, 0, 0, 0, longTTL}[timestamp%8]
}

func (g *Generator) put(row []byte) store.Mutation {
	m := store.Put(row)
	m.Durability = pick(g, store.DefaultDurability, store.SkipWAL, store.AsyncWAL)
	for _, t := range several(g, 1, 8, g.timestamp) {
		if len(m.Cells) == 0 {
			m.TTL = cellTTL(t)
		}
		if cellTTL(t) == m.TTL {
			m = m.SetAt(g.familyName(), g.qualifier(), t, g.value())
		}
	}
	if g.oneIn(20) {
		// A value for a counter to start from, not always of the right width.
		start := pick(g, g.value(), binary.BigEndian.AppendUint64(nil, math.MaxInt64-2))
		return store.Put(row).SetAt(counters, []byte(pick(g, numberColumn, textColumn)), recent+int64(g.step), start)
	}
	return m
}

func (g *Generator) delete(row []byte) store.Mutation {
	if g.oneIn(15) {
		return store.DeleteUpTo(row, g.markerTimestamp())
	}
	m := store.Delete(row)
	for _, t := range several(g, 1, 3, g.markerTimestamp) {
		switch family := g.familyName(); g.rng.IntN(8) {
		case 0:
			m = m.DeleteFamily(family, t)
		case 1, 2:
			m = m.DeleteFamilyVersion(family, t)
		case 3, 4:
			m = m.DeleteColumn(family, g.qualifier(), t)
		default:
			m = m.DeleteVersion(family, g.qualifier(), t)
		}
	}
	return m
}

func (g *Generator) serverStamped(row []byte) store.Mutation {
	family, qualifier := g.familyName(), g.qualifier()
	return pick(g,
		store.Put(row).Set(family, qualifier, g.value()).Set(g.familyName(), g.qualifier(), g.value()),
		store.Put(row).Set(family, qualifier, g.value()),
		store.Delete(row).DeleteVersion(family, qualifier, cell.Latest).DeleteVersion(family, qualifier, cell.Latest),
		store.Delete(row).DeleteColumn(family, qualifier, cell.Latest),
		store.Delete(row).DeleteFamily(family, cell.Latest),
		store.Delete(row),
	)
}

func (g *Generator) update(row []byte) store.Mutation {
	if g.oneIn(3) {
		return store.Append(row).Set(counters, []byte(textColumn), g.value())
	}
	return store.Increment(row).Add(counters, []byte(numberColumn), int64(g.rng.IntN(9)-3))
}

// batch may write a row several times, but increments or appends to it only once.
func (g *Generator) batch() []store.Mutation {
	seen := map[string]bool{}
	return several(g, 2, 6, func() store.Mutation {
		row := g.row()
		m := g.selfStamped(row)
		if !seen[string(row)] {
			m = g.mutation(row)
		}
		seen[string(row)] = true
		return m
	})
}

// changes are of different rows.
func (g *Generator) changes() []store.Change {
	rows := g.rng.Perm(len(rowKeys))
	return several(g, 1, pick(g, 1, 3), func() store.Change {
		row := []byte(rowKeys[rows[0]])
		rows = rows[1:]
		return g.change(row)
	})
}

func (g *Generator) change(row []byte) store.Change {
	if g.oneIn(8) {
		// The condition keeps the delete from finding nothing and being stamped "now".
		family, qualifier := pick(g, families...), g.qualifier()
		return store.Change{
			If:        &store.Condition{Family: family, Qualifier: qualifier, Op: filter.NotEqual},
			Mutations: []store.Mutation{store.Delete(row).DeleteVersion(family, qualifier, cell.Latest)},
		}
	}
	var change store.Change
	if !g.oneIn(4) {
		// HBase looks at the mutations' families only if the condition holds.
		change.If, g.misname = g.condition(), false
	}
	change.Mutations = several(g, 1, 3, func() store.Mutation { return g.selfStamped(row) })
	if g.counting[string(row)] && g.oneIn(3) {
		change.Mutations = slices.Insert(change.Mutations[1:], g.rng.IntN(len(change.Mutations)), g.update(row))
	}
	return change
}

func (g *Generator) condition() *store.Condition {
	if g.oneIn(3) {
		// It reads all families, and a time range that ends could show a counter's past.
		return &store.Condition{Filter: g.filterAt(place{}), Time: pick(g, store.TimeRange{}, store.TimeRange{From: g.timestamp()})}
	}
	c := &store.Condition{Family: g.familyName(), Qualifier: g.qualifier(), Op: g.op(), Value: g.value()}
	if g.oneIn(4) {
		c.Time = g.timeRange()
	}
	return c
}
