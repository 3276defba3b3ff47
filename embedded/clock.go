package embedded

import (
	"sync/atomic"
	"time"
)

// clock gives the server's time. It follows the wall clock forwards; when that is
// set back, it keeps its own pace, so it neither repeats itself nor stands still.
type clock struct {
	start  time.Time
	offset atomic.Int64 // Unix nanoseconds at start, as best known
}

func newClock() *clock { return &clock{start: time.Now()} }

// now returns milliseconds since 1970.
func (c *clock) now() int64 { return c.nanoseconds() / int64(time.Millisecond) }

func (c *clock) nanoseconds() int64 {
	t := time.Now()
	elapsed := int64(t.Sub(c.start))
	for {
		offset, wall := c.offset.Load(), t.UnixNano()
		if wall-elapsed <= offset {
			return offset + elapsed
		}
		if c.offset.CompareAndSwap(offset, wall-elapsed) {
			return wall
		}
	}
}

// after waits until the time is later than millisecond, and returns it.
func (c *clock) after(millisecond int64) int64 {
	time.Sleep(time.Duration((millisecond+1)*int64(time.Millisecond) - c.nanoseconds()))
	return c.now()
}
