package apply

import (
	"bytes"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
)

// scanLimit is how many columns of a row are searched without a map.
const scanLimit = 24

// batch is the changes to target cells that the next journal holds.
type batch struct {
	rows  []*rowChange
	byKey map[rowKey]*rowChange
	// taken says, of the places of guarded feeds that the batch has touched, which have a row.
	taken map[place]bool
	// arrivals took places that must turn out to be free in the target.
	arrivals []arrival
	// clashes took places that the batch itself had filled.
	clashes []arrival

	transaction    int
	changes, bytes int
	begun          time.Time
}

type rowKey struct {
	target *mapping.Target
	key    string
}

type place struct {
	part           *mapping.Part
	key, qualifier string
}

type arrival struct {
	piece mapping.Piece
	row   source.Row
}

type columnKey struct{ family, qualifier string }

type rowChange struct {
	target  *mapping.Target
	key     []byte
	columns []columnChange
	byKey   map[columnKey]int
	// reread says that finishing the change takes the stored row.
	reread bool
}

// columnChange is the history of a column within a batch, as far as it will show.
type columnChange struct {
	family    string
	qualifier []byte
	versions  int
	earlier   []step
	last      step
	// baseline replaces what the copy wrote, which may be a later value.
	baseline *step
}

type step struct {
	value       []byte
	deleted     bool
	time        int64
	transaction int
}

func newBatch() *batch {
	return &batch{byKey: map[rowKey]*rowChange{}, taken: map[place]bool{}, begun: time.Now()}
}

func (b *batch) row(target *mapping.Target, key []byte) *rowChange {
	r := b.byKey[rowKey{target, string(key)}]
	if r == nil {
		r = &rowChange{target: target, key: key}
		b.byKey[rowKey{target, string(key)}], b.rows = r, append(b.rows, r)
	}
	return r
}

// vacate notes that a source row has left its place in a wide row.
func (b *batch) vacate(p *mapping.Piece) {
	if len(p.Feed.Wide.Shared) > 0 {
		b.row(p.Target, p.Key).reread = true
	}
	if p.Feed.Guarded {
		b.taken[place{p.Feed.Part, string(p.Key), string(p.Qualifier)}] = false
	}
}

// occupy notes that a source row has taken a place. If the target can be trusted to
// match the log, the place must be free.
func (b *batch) occupy(p *mapping.Piece, row source.Row, trusted bool) {
	if !p.Feed.Guarded {
		return
	}
	at := place{p.Feed.Part, string(p.Key), string(p.Qualifier)}
	taken, known := b.taken[at]
	b.taken[at] = true
	switch {
	case trusted && taken:
		b.clashes = append(b.clashes, arrival{*p, row})
	case trusted && !known:
		b.arrivals = append(b.arrivals, arrival{*p, row})
	}
}

// column returns the change of a column, and whether it has just been added.
func (r *rowChange) column(family string, qualifier []byte) (*columnChange, bool) {
	if i := r.find(family, qualifier); i >= 0 {
		return &r.columns[i], false
	}
	r.columns = append(r.columns, columnChange{family: family, qualifier: qualifier, versions: 1})
	if len(r.columns) > scanLimit {
		if r.byKey == nil {
			r.byKey = map[columnKey]int{}
		}
		for i := len(r.byKey); i < len(r.columns); i++ {
			r.byKey[columnKey{r.columns[i].family, string(r.columns[i].qualifier)}] = i
		}
	}
	return &r.columns[len(r.columns)-1], true
}

func (r *rowChange) find(family string, qualifier []byte) int {
	if r.byKey == nil {
		for i := range r.columns {
			if c := &r.columns[i]; c.family == family && bytes.Equal(c.qualifier, qualifier) {
				return i
			}
		}
	} else if i, ok := r.byKey[columnKey{family, string(qualifier)}]; ok {
		return i
	}
	return -1
}

// push adds a step. It replaces a step of the same transaction.
func (c *columnChange) push(s step, first bool) {
	if !first && c.versions > 1 && c.last.transaction != s.transaction {
		if c.last.deleted {
			c.earlier = c.earlier[:0]
		}
		c.earlier = append(c.earlier, c.last)
	}
	c.last = s
}

// steps returns the earlier steps that the last leaves visible.
func (c *columnChange) steps() []step {
	if c.last.deleted {
		return nil
	}
	return c.earlier[max(0, len(c.earlier)-(c.versions-1)):]
}

// after returns the cells of the stored row once the change is made.
func (r *rowChange) after(stored cell.Row) cell.Row {
	row := cell.Row{Key: r.key}
	for _, c := range stored.Cells {
		if r.find(c.Family, c.Qualifier) < 0 {
			row.Cells = append(row.Cells, c)
		}
	}
	for _, c := range r.columns {
		if !c.last.deleted {
			row.Cells = append(row.Cells, c.cell(c.last, 0))
		}
	}
	slices.SortFunc(row.Cells, cell.Compare)
	return row
}

func (c *columnChange) cell(s step, stamp int64) cell.Cell {
	if s.deleted {
		return cell.Cell{Family: c.family, Qualifier: c.qualifier, Timestamp: stamp, Kind: cell.DeleteColumn}
	}
	return cell.Cell{Family: c.family, Qualifier: c.qualifier, Timestamp: stamp, Kind: cell.Put, Value: s.value}
}

// stamper turns commit times into timestamps. It keeps them from passing the
// target's clock, where they would hide other clients' writes, unless order demands it.
type stamper struct{ floor, now, highest int64 }

func (s *stamper) stamp(commit, above int64) int64 {
	stamp := max(min(commit, s.now), s.floor, above+1)
	s.highest = max(s.highest, stamp)
	return stamp
}

// writes stamps the batch.
func (b *batch) writes(clock *stamper, copyStamp int64) writes {
	w := writes{}
	for _, r := range b.rows {
		row := cell.Row{Key: r.key, Cells: make([]cell.Cell, 0, len(r.columns))}
		for i := range r.columns {
			c := &r.columns[i]
			if c.baseline != nil {
				row.Cells = append(row.Cells, c.cell(*c.baseline, copyStamp))
			}
			var stamp int64
			for _, s := range c.steps() {
				stamp = clock.stamp(s.time, stamp)
				row.Cells = append(row.Cells, c.cell(s, stamp))
			}
			row.Cells = append(row.Cells, c.cell(c.last, clock.stamp(c.last.time, stamp)))
		}
		if len(row.Cells) > 0 {
			w[r.target.Table] = append(w[r.target.Table], row)
		}
	}
	return w
}
