package native

import (
	"context"
	"sync/atomic"
)

const maxIdleWorkers = 256

// workers run calls on goroutines that are reused, because growing a new stack to
// the store's depth costs a tenth of a small call. A call never waits for one.
type workers struct {
	next chan *call
	stop <-chan struct{}
	idle atomic.Int32
}

func (w *workers) init(ctx context.Context) { w.next, w.stop = make(chan *call), ctx.Done() }

func (w *workers) run(c *call) {
	select {
	case w.next <- c:
	default:
		go w.work(c)
	}
}

func (w *workers) work(c *call) {
	for c != nil {
		c.runDetached()
		c = w.await()
	}
}

// await returns the next call, or nil if this worker is no longer needed.
func (w *workers) await() *call {
	defer w.idle.Add(-1)
	if w.idle.Add(1) > maxIdleWorkers {
		return nil
	}
	select {
	case c := <-w.next:
		return c
	case <-w.stop:
		return nil
	}
}
