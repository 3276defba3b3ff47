//go:build unix

package embedded

import (
	"context"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// watchedContext tells of each look that a scan takes at it.
type watchedContext struct {
	context.Context
	looked func()
}

func (c watchedContext) Err() error {
	c.looked()
	return c.Context.Err()
}

// A call's wait is counted in the scans that run before it, not in time. Go's own
// scheduler would put it behind all of them.
func TestCallFromTheNetworkOvertakesBusyScans(t *testing.T) {
	const scans, calls = 16, 21
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	for i := range 2000 {
		must(s.Mutate(t.Context(), "t", tenColumns(rowKey(i))))
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	server, client, err := os.Pipe()
	ok(t, err)
	defer server.Close()
	defer client.Close()

	var running, switches, sentAt atomic.Int64
	var sendDue atomic.Bool
	var begun, ended sync.WaitGroup
	begun.Add(scans)
	ctx, cancel := context.WithCancel(t.Context())
	defer ended.Wait()
	defer cancel()
	noMatch := store.Scan{Select: store.Select{Filter: must(filter.Parse("ValueFilter(=, 'substring:none')"))}}
	for id := range int64(scans) {
		begin := sync.OnceFunc(begun.Done)
		watched := watchedContext{ctx, func() {
			if begin(); running.Swap(id) != id {
				switches.Add(1)
			}
			if sendDue.Swap(false) {
				sentAt.Store(switches.Load())
				must(client.Write(q))
			}
		}}
		ended.Go(func() {
			for ctx.Err() == nil {
				for range s.Scan(watched, "t", noMatch) {
					break // only the cancellation is yielded
				}
			}
		})
	}
	begun.Wait()

	var waits []int64
	for range calls {
		sendDue.Store(true)
		must(server.Read(make([]byte, 1)))
		waits = append(waits, switches.Load()-sentAt.Load())
	}
	if slices.Sort(waits); waits[calls/2] > 2 {
		t.Errorf("of %d scans, so many ran before each call was noticed: %v", scans, waits)
	}
}

func TestScanThatFindsNothingStopsWithItsContext(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	for i := range 20 {
		must(s.Mutate(t.Context(), "t", store.Put(rowKey(i)).Set("a", q, make([]byte, 100_000))))
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	looks := 0
	watched := watchedContext{ctx, func() {
		if looks++; looks == 10 {
			cancel()
		}
	}}
	var last error
	for _, last = range s.Scan(watched, "t", store.Scan{Select: store.Select{Filter: must(filter.Parse("ValueFilter(=, 'substring:none')"))}}) {
		break
	}
	if last == nil || looks != 10 {
		t.Errorf("the scan of a few large cells looked at its context %d times, and ended with %v", looks, last)
	}
}
