package history

import (
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/widerow/widerow/store"
)

// Timestamps come from three eras, so far apart that what has expired does not
// depend on when a history runs. The server's clock lies between recent and future.
const (
	ancient   = 0                 // 1970
	recent    = 1_700_000_000_000 // 2023
	future    = 4_000_000_000_000 // 2096
	eraLength = 1_000_000

	// longTTL has expired only the ancient cells, and briefTTL all but the future ones.
	longTTL  = 50 * 365 * 24 * time.Hour
	briefTTL = 24 * time.Hour

	// The timestamps in use move on by one every stepsPerTick ops, so that new puts
	// keep getting out from under old markers.
	window       = 10
	stepsPerTick = 25
)

// The family that takes increments and appends, and its two columns. It keeps one
// version, and only in the rows that have counters does the server stamp it.
const (
	counters     = "n"
	numberColumn = "a"
	textColumn   = "c"
)

var (
	// Keys avoid neighbouring letters: HBase loops for ever when a filter's hint in a
	// reversed scan, which is a prefix plus one, is the key of the current row.
	rowKeys    = []string{"a", "a\x00", "aa", "ac", "aca", "c", "ca", "ca\xff", "cc", "ce", "e", "ea", "ec", "e\xff"}
	probeKeys  = append([]string{"\x00", "ae", "cca", "ee", "g"}, rowKeys...)
	prefixes   = []string{"a", "ac", "c", "ca", "cc", "e", "ee", "g"}
	qualifiers = []string{"", "a", "a\x00", "ac", "c", "风"}
	values     = []string{"", "a", "ab", "b", "Ab\n", "风速", "\xff\x00"}
	families   = []string{"f", "g", "h"}
)

// Scope says how much of HBase's behaviour a history draws on.
type Scope uint8

const (
	// Plain histories use only filters that amount to predicates.
	Plain Scope = iota
	// Full histories use every filter whose answer is repeatable, in any nesting.
	Full
)

// Generator makes one history. The same seed and scope give the same history.
type Generator struct {
	rng   *rand.Rand
	seed  uint64
	scope Scope
	step  int

	table  store.Table
	splits [][]byte
	eras   []int64 // to draw from; the first is the usual one
	// counting rows take increments and appends. Each of the others takes one
	// server-stamped request, and is then in stamped.
	counting, stamped map[string]bool
	// A column seek in HBase passes over the family markers that lie behind a cell of
	// the empty qualifier. So a Full history has such cells or such seeks, not both.
	qualifiers  []string
	seekColumns bool
	// misname lets the current op name a family that the table lacks.
	misname bool
}

// New begins a history.
func New(seed uint64, scope Scope) *Generator {
	g := &Generator{rng: rand.New(rand.NewPCG(seed, 0)), seed: seed, scope: scope, counting: map[string]bool{}, stamped: map[string]bool{}}
	g.table = store.NewTable("", counters)
	for _, name := range families {
		g.table = g.table.WithFamily(g.family(name))
	}
	for _, key := range []string{"ac", "c", "cca", "ce", "ea"} {
		if g.oneIn(2) {
			g.splits = append(g.splits, []byte(key))
		}
	}
	for _, key := range rowKeys {
		g.counting[key] = g.oneIn(2)
	}
	g.eras = pick(g, []int64{recent, ancient}, []int64{ancient, recent}, []int64{recent, ancient, future})
	g.qualifiers, g.seekColumns = qualifiers, scope == Plain
	if scope == Full && g.oneIn(2) {
		g.qualifiers, g.seekColumns = qualifiers[1:], true
	}
	return g
}

func (g *Generator) family(name string) store.Family {
	versions := pick(g, 1, 2, 3, 5)
	f := store.Family{Name: name}.WithVersions(versions).With(store.AttrKeepDeleted, pick(g, "FALSE", "FALSE", "TRUE", "TTL"))
	if g.oneIn(2) {
		f = f.WithTTL(longTTL).With(store.AttrMinVersions, strconv.Itoa(g.rng.IntN(versions)))
	}
	return f
}

// Table returns the table that the history needs, under a name, and its splits.
func (g *Generator) Table(name string) (store.Table, [][]byte) {
	table := g.table.Clone()
	table.Name = name
	// HBase would reserve 2 MiB for each family of each region, and then flush to
	// make room. A flush drops hidden cells, which changes later answers.
	table.Configuration = map[string]string{"hbase.hregion.memstore.mslab.enabled": "false"}
	return table, g.splits
}

// Next returns the next op.
func (g *Generator) Next() Op {
	g.step++
	g.misname = g.oneIn(30)
	switch n := g.rng.IntN(100); {
	case n < 20:
		return Op{Mutations: []store.Mutation{g.mutation(g.row())}}
	case n < 28:
		return Op{Mutations: g.batch()}
	case n < 40:
		return Op{Changes: g.changes()}
	case n < 58:
		return Op{Gets: []store.Get{g.get()}}
	case n < 62:
		return Op{Gets: several(g, 2, 4, g.get)}
	}
	return Op{Scan: g.scan()}
}

func (g *Generator) oneIn(n int) bool { return g.rng.IntN(n) == 0 }

func pick[T any](g *Generator, choices ...T) T { return choices[g.rng.IntN(len(choices))] }

func several[T any](g *Generator, least, most int, draw func() T) []T {
	items := make([]T, least+g.rng.IntN(most-least+1))
	for i := range items {
		items[i] = draw()
	}
	return items
}

func (g *Generator) row() []byte       { return []byte(pick(g, rowKeys...)) }
func (g *Generator) probe() []byte     { return []byte(pick(g, probeKeys...)) }
func (g *Generator) qualifier() []byte { return []byte(pick(g, g.qualifiers...)) }
func (g *Generator) value() []byte     { return []byte(pick(g, values...)) }

// familyName is, once in a while, one that the table lacks.
func (g *Generator) familyName() string {
	if g.misname && g.oneIn(5) {
		return "unknown"
	}
	return pick(g, families...)
}

func (g *Generator) timestamp() int64 {
	era := g.eras[0]
	if g.oneIn(8) {
		era = pick(g, g.eras...)
	}
	return era + int64(g.step/stepsPerTick+g.rng.IntN(window))
}

// markerTimestamp keeps markers in the usual era or an earlier one, and a little
// behind the puts, so that they do not hide all that follows.
func (g *Generator) markerTimestamp() int64 {
	t := g.timestamp()
	if t >= g.eras[0]+eraLength {
		t = g.eras[0] + t%eraLength
	}
	return t - min(t%eraLength, 2)
}

func (g *Generator) timeRange() store.TimeRange {
	from, to := g.timestamp(), g.timestamp()
	from, to = min(from, to), max(from, to)
	return pick(g, store.Between(from, to+1), store.Between(from, to), store.At(from), store.Before(to), store.TimeRange{From: from})
}
