package embedded

import (
	"slices"
	"sync"
	"sync/atomic"
)

// maxResting scanners keep their iterators between pages, which saves a busy one a
// seek for each. An iterator holds a block of every level, and a block can be as
// large as a cell, so the others are parked.
const maxResting = 4

// resting holds the scanners that wait for their next call and are not parked.
type resting struct {
	flushes  atomic.Uint64
	mu       sync.Mutex
	scanners []*scanner // the longest idle first
}

// add takes charge of a scanner until it is removed.
func (r *resting) add(sc *scanner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if sc.flushesSeen != r.flushes.Load() {
		sc.rows.Park()
		return
	}
	if len(r.scanners) == maxResting {
		r.scanners[0].rows.Park()
		r.scanners = slices.Delete(r.scanners, 0, 1)
	}
	r.scanners = append(r.scanners, sc)
}

func (r *resting) remove(sc *scanner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i := slices.Index(r.scanners, sc); i >= 0 {
		r.scanners = slices.Delete(r.scanners, i, i+1)
	} else {
		sc.flushesSeen = r.flushes.Load()
	}
}

// noteFlush parks every scanner, now or when its call ends, since it holds write
// buffers that nothing else needs. It does not block.
func (r *resting) noteFlush() {
	r.flushes.Add(1)
	go func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		for _, sc := range r.scanners {
			sc.rows.Park()
		}
		r.scanners = nil
	}()
}
