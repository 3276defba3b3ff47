// Package bench measures a store, in a table of its own that it drops afterwards.
package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/store"
)

// TablePrefix starts the name of every benchmark's table.
const TablePrefix = "widerow_bench_"

const cleanupTime = time.Minute

// Options size a benchmark.
type Options struct {
	Rows     int // to load, and then to choose from
	Threads  int
	Duration time.Duration // of each workload after the load
}

// Result is the speed of one workload. The latencies are those of whole calls.
type Result struct {
	Workload       string
	Calls, Rows    int64
	Took, P50, P99 time.Duration
}

// Run reports each workload as it ends. It drops its table even if ctx is cancelled.
func Run(ctx context.Context, db store.Store, opts Options, report func(Result)) (err error) {
	t := table{db: db, name: TablePrefix + strings.ToLower(rand.Text()[:8]), rows: opts.Rows}
	// A create that is cut off can still take effect, and leave the table behind.
	if err := t.create(context.WithoutCancel(ctx)); err != nil {
		return err
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTime)
		defer cancel()
		if dropErr := errors.Join(db.DisableTable(ctx, t.name), db.DropTable(ctx, t.name)); dropErr != nil {
			err = errors.Join(err, fmt.Errorf("table %s is left behind; drop it in the shell: %w", t.name, dropErr))
		}
	}()
	for _, w := range workloads {
		result, err := w.measure(ctx, &t, opts)
		if err != nil && ctx.Err() != nil {
			return fmt.Errorf("the benchmark was interrupted: %w", ctx.Err())
		} else if err != nil {
			return fmt.Errorf("%s: %w", w.name, err)
		}
		report(result)
	}
	return nil
}

func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(100, time.Hour.Nanoseconds(), 2)
}

func (w workload) measure(ctx context.Context, t *table, opts Options) (Result, error) {
	group, ctx := errgroup.WithContext(ctx)
	callers, start := make([]*caller, opts.Threads), time.Now()
	for i := range callers {
		c := newCaller(t)
		callers[i] = c
		group.Go(func() error {
			for {
				called := time.Now()
				rows, err := w.call(c, ctx)
				if err != nil || rows == 0 {
					return err
				}
				c.rows += int64(rows)
				if err := c.nanos.RecordValue(time.Since(called).Nanoseconds()); err != nil {
					return err
				}
				if w.timed && called.Sub(start) >= opts.Duration {
					return nil
				}
			}
		})
	}
	if err := group.Wait(); err != nil {
		return Result{}, err
	}
	result, nanos := Result{Workload: w.name, Took: time.Since(start)}, newHistogram()
	for _, c := range callers {
		result.Rows += c.rows
		nanos.Merge(c.nanos)
	}
	result.Calls = nanos.TotalCount()
	result.P50, result.P99 = time.Duration(nanos.ValueAtQuantile(50)), time.Duration(nanos.ValueAtQuantile(99))
	return result, nil
}
