package limit

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/meter"
	"github.com/widerow/widerow/store"
)

// Small is the size of a request, row or page that a connection may always have
// in flight, so that clients who hoard the budget cannot lock the others out.
const Small = meter.Step

// ErrOverloaded refuses a call that has had no effect.
var ErrOverloaded = fmt.Errorf("too many bytes are in flight (--max-in-flight): %w", store.ErrBusy)

// Budget counts the bytes in flight. The servers of a process share one.
type Budget struct {
	Limits
	inFlight atomic.Int64
}

// New returns an unused budget.
func New(l Limits) *Budget { return &Budget{Limits: l.withDefaults()} }

// InFlight returns the bytes that claims hold.
func (b *Budget) InFlight() int64 { return b.inFlight.Load() }

// Claim returns an empty claim for a call that ctx bounds.
func (b *Budget) Claim(ctx context.Context) Claim { return Claim{Context: ctx, budget: b} }

// Claim is one call's part of a budget, for one goroutine at a time. As the
// context of a read, it counts rows while the store gathers them.
type Claim struct {
	context.Context
	budget *Budget
	held   int
	waited time.Duration // for room, in this call
}

// Value makes the claim its own [meter.Meter].
func (c *Claim) Value(key any) any {
	if key == (meter.Key{}) {
		return c
	}
	return c.Context.Value(key)
}

// Reading implements [meter.Meter]. Only a large row is refused: a page of small
// ones was sized by [Claim.Page].
func (c *Claim) Reading(rowBytes, more int) error {
	if err := c.budget.CheckRow(rowBytes); err != nil {
		return err
	}
	if rowBytes > Small {
		return c.Grow(more)
	}
	c.Add(more)
	return nil
}

// CheckRow refuses a row that is too large to read in one piece.
func (l *Limits) CheckRow(size int) error {
	if size > l.RowBytes {
		return store.Invalidf("a row is larger than %d bytes; read it in pieces, or raise the server's --max-row", l.RowBytes)
	}
	return nil
}

// Held returns the claim's bytes.
func (c *Claim) Held() int { return c.held }

// Add counts bytes that exist already, whatever the limit.
func (c *Claim) Add(size int) {
	if size != 0 {
		c.held += size
		c.budget.inFlight.Add(int64(size))
	}
}

// Set is [Claim.Add] for a new total.
func (c *Claim) Set(size int) { c.Add(size - c.held) }

// Release gives everything back, and readies the claim for another call.
func (c *Claim) Release() {
	c.Set(0)
	c.waited = 0
}

// Fits reports whether there is room for more bytes. A call that is nearly alone
// always has room, or one larger than the budget could never run.
func (c *Claim) Fits(size int) bool {
	total, limit := c.budget.inFlight.Load(), c.budget.BytesInFlight
	return total+int64(size) <= limit || total-int64(c.held) <= limit/4
}

// Await reports whether there is room. It waits a little in each call, since a
// burst passes sooner than a client would retry.
func (c *Claim) Await(size int) bool {
	const pause, waitsPerStall = 20 * time.Millisecond, 30
	for ; !c.Fits(size); c.waited += pause {
		if c.waited >= c.budget.Stall/waitsPerStall || c.Err() != nil {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// Grow counts bytes that are about to be allocated, or returns [ErrOverloaded].
func (c *Claim) Grow(size int) error {
	if c.held+size > Small && !c.Await(size) {
		return ErrOverloaded
	}
	c.Add(size)
	return nil
}

// Page counts and returns the size for a scan's next page: want, or less as room
// runs out. Scans thus slow down under load, and do not fail.
func (c *Claim) Page(want int) int {
	room := c.budget.BytesInFlight - c.budget.inFlight.Load()
	size := int(min(int64(want), max(room/8, Small)))
	c.Add(size)
	return size
}
