package cluster

import (
	"bytes"
	"slices"
	"sort"
	"sync"

	"github.com/widerow/widerow/store"
)

// region is a region and the server process that held it when it was looked up.
// It never changes.
type region struct {
	store.Region
	name      []byte
	startCode uint64 // tells a server from its successor at the same address
}

// place is a point in a table: a row, or the gap just before it. The gap before
// the empty row is the table's end, where a reversed scan begins.
type place struct {
	row    []byte
	before bool
}

func (p place) isEnd() bool { return p.before && len(p.row) == 0 }

// reaches reports whether the place lies at or after the start of r.
func (p place) reaches(r *region) bool {
	if p.before {
		return p.isEnd() || bytes.Compare(r.Start, p.row) < 0
	}
	return bytes.Compare(r.Start, p.row) <= 0
}

func (r *region) holds(p place) bool {
	if !p.before {
		return r.Contains(p.row)
	}
	return p.reaches(r) && (len(r.End) == 0 || !p.isEnd() && bytes.Compare(p.row, r.End) <= 0)
}

func (r *region) overlaps(other *region) bool {
	return r.Contains(other.Start) || other.Contains(r.Start)
}

// regionCache holds the known regions of one table.
type regionCache struct {
	// lookup is held while hbase:meta is read, so that callers who miss together
	// share one answer.
	lookup chan struct{}

	mu      sync.RWMutex
	regions []*region // disjoint, in key order
	// doubted is set when a region turns out not to be where it was. Its table may
	// have been disabled or dropped, which the region's own row does not show.
	doubted bool
}

func newRegionCache() *regionCache { return &regionCache{lookup: make(chan struct{}, 1)} }

func (c *regionCache) find(p place) *region {
	c.mu.RLock()
	defer c.mu.RUnlock()
	i := sort.Search(len(c.regions), func(i int) bool { return !p.reaches(c.regions[i]) })
	if i > 0 && c.regions[i-1].holds(p) {
		return c.regions[i-1]
	}
	return nil
}

// add records a region in place of those that it overlaps.
func (c *regionCache) add(r *region) {
	c.mu.Lock()
	defer c.mu.Unlock()
	from := sort.Search(len(c.regions), func(i int) bool { return bytes.Compare(c.regions[i].Start, r.Start) >= 0 })
	if from > 0 && c.regions[from-1].overlaps(r) {
		from--
	}
	to := from
	for to < len(c.regions) && c.regions[to].overlaps(r) {
		to++
	}
	c.regions = slices.Replace(c.regions, from, to, r)
}

// forget drops the regions that match.
func (c *regionCache) forget(match func(*region) bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := len(c.regions)
	c.regions = slices.DeleteFunc(c.regions, match)
	c.doubted = c.doubted || len(c.regions) < known
}

// setDoubted returns what the flag was.
func (c *regionCache) setDoubted(doubted bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	doubted, c.doubted = c.doubted, doubted
	return doubted
}
