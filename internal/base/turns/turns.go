// Package turns makes long computations give way to short calls from the network.
//
// Go looks at its sockets only when a core runs out of work, or every 10 ms, and then
// queues what it finds behind all that is ready to run. Beside 64 busy scans, a get
// would so wait for a third of a second. [runtime.Gosched] is no help, since the
// goroutine that yields is itself work.
//
// Here, a long computation stops after each slice of time and joins a line. The first
// in line goes on only when a core has run out of work and has looked at the sockets.
// Nothing is held during a slice, so one that waits for the disk or for memory keeps no
// other back, and no core idles while any is in line.
package turns

import (
	"runtime"
	"sync/atomic"
	"time"
)

// A slice lasts as long as its turn waited for a core, within these bounds. Without
// that, other work that never rests would leave the line almost nothing.
const (
	minSlice = 400 * time.Microsecond
	maxSlice = 10 * time.Millisecond
)

var (
	first   = make(chan struct{}, 1) // full while one is first in line; a channel keeps the others in order
	waiting atomic.Int32
	slices  atomic.Int64 // ended so far, by all
)

// Taker is one computation's state. The zero value is ready for use.
type Taker struct {
	due  time.Time
	seen int64 // the count of slices when its own began
}

// Yield waits for another turn if this one is over. Call it every few microseconds
// to tenths of a millisecond, and with no lock held.
func (t *Taker) Yield(now time.Time) {
	if t.due.IsZero() {
		t.begin(now, minSlice)
	}
	if now.Before(t.due) {
		return
	}
	// While cores are spare, one of them watches the sockets anyway.
	if others := slices.Add(1) - 1 - t.seen; waiting.Load() == 0 && others < int64(runtime.GOMAXPROCS(0)/2) {
		t.begin(now, minSlice)
		return
	}
	waiting.Add(1)
	first <- struct{}{}
	start := time.Now()
	awaitIdleCore()
	waited := time.Since(start)
	// The calls that the same look has found go first. The next in line must not start
	// its wait before then, or that would take in this slice, and slices would only grow.
	runtime.Gosched()
	<-first
	waiting.Add(-1)
	t.begin(time.Now(), min(max(waited, minSlice), maxSlice))
}

func (t *Taker) begin(now time.Time, slice time.Duration) {
	t.due, t.seen = now.Add(slice), slices.Load()
}
