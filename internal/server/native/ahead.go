package native

import (
	"context"
	"time"

	"github.com/widerow/widerow/internal/server/limit"
	"github.com/widerow/widerow/store"
)

// Java asks for a scan's next page only when it has worked through the last. Reading
// that page meanwhile keeps both ends busy. It is done only for scans whose pages are
// large, and while little else is in flight. A page must also be cheap and of a known
// size, so the scan has no filter and may be cut inside a row.
const (
	minAheadBytes   = 128 << 10
	aheadBudgetPart = 8
)

// pageAhead is a page that is read before it is asked for.
type pageAhead struct {
	claim  limit.Claim
	cancel context.CancelFunc
	done   chan struct{}
	page   *store.Page
	err    error
	taken  int // rows
}

// readAhead starts on the page that the same request would get next.
func (c *call) readAhead(l *lease, limits store.PageLimits) {
	budget := c.server.limits
	if !l.plain || len(c.cells.Block) < minAheadBytes || limits.Rows > 0 || budget.InFlight()+int64(limits.Bytes) > budget.BytesInFlight/aheadBudgetPart {
		return
	}
	ctx, cancel := context.WithCancel(c.server.ctx)
	a := &pageAhead{claim: budget.Claim(ctx), cancel: cancel, done: make(chan struct{}), page: pages.Get().(*store.Page)}
	a.claim.Add(limits.Bytes)
	if !limits.Deadline.IsZero() {
		limits.Deadline = time.Now().Add(c.patience(budget.ScannerLease / 2))
	}
	l.ahead = a
	go func(scanner store.Scanner) {
		defer close(a.done)
		a.err = scanner.Next(&a.claim, a.page, limits)
	}(l.scanner)
}

// take returns as many of the remaining rows as the request allows, and reports
// whether they were the last. They are valid until the page is discarded.
func (a *pageAhead) take(limits store.PageLimits) (page store.Page, last bool, err error) {
	if <-a.done; a.err != nil {
		return page, true, a.err
	}
	rows, count := a.page.Rows[a.taken:], 0
	for completed := 0; count < min(len(rows), limits.Results) && (limits.Rows == 0 || completed < limits.Rows); count++ {
		if !rows[count].Partial {
			completed++
		}
	}
	if a.taken += count; count < len(rows) {
		return store.Page{Rows: rows[:count], More: true}, false, nil
	}
	return store.Page{Rows: rows, More: a.page.More, FilterDone: a.page.FilterDone, Cursor: a.page.Cursor}, true, nil
}

// discardAhead leaves a locked lease with its scanner to itself.
func (l *lease) discardAhead() {
	a := l.ahead
	if a == nil {
		return
	}
	a.cancel()
	<-a.done
	if a.claim.Held() <= 2*maxPooledBytes {
		pages.Put(a.page)
	}
	a.claim.Release()
	l.ahead = nil
}
