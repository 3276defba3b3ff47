package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/widerow/widerow/internal/cli/bench"
)

const (
	maxBenchThreads = 1024
	benchLine       = "%-10s %12v %12v %10v %10v\n"
)

type benchCmd struct {
	storeFlag
	Rows     int           `help:"Rows to load, each of ten 100-byte cells." default:"100000"`
	Threads  int           `help:"Callers at once." default:"8"`
	Duration time.Duration `help:"Time for each workload after the load." default:"3s"`
	Format   string        `help:"Output format: table or jsonl." enum:"table,jsonl" default:"table"`
}

func (c *benchCmd) Validate() error {
	switch {
	case c.Rows < 1:
		return errors.New("--rows must be 1 or more")
	case c.Threads < 1 || c.Threads > maxBenchThreads:
		return fmt.Errorf("--threads must be from 1 to %d", maxBenchThreads)
	case c.Duration <= 0:
		return errors.New("--duration must be above zero, such as 10s")
	}
	return nil
}

func (c *benchCmd) Run(ctx context.Context, std *stdio) (err error) {
	db, err := c.open(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	tables, err := db.Tables(ctx)
	if err != nil {
		return err
	}
	for _, t := range tables {
		if strings.HasPrefix(t.Name, bench.TablePrefix) {
			fmt.Fprintf(std.Err, "table %s is another benchmark's; if that one was killed, drop it in the shell\n", t.Name)
		}
	}
	if c.Format == "table" {
		fmt.Fprintf(std.Out, benchLine, "workload", "calls/s", "rows/s", "p50 ms", "p99 ms")
	}
	return bench.Run(ctx, db, bench.Options{Rows: c.Rows, Threads: c.Threads, Duration: c.Duration}, func(r bench.Result) {
		calls, rows := int64(float64(r.Calls)/r.Took.Seconds()), int64(float64(r.Rows)/r.Took.Seconds())
		p50, p99 := inMilliseconds(r.P50), inMilliseconds(r.P99)
		if c.Format == "table" {
			fmt.Fprintf(std.Out, benchLine, r.Workload, calls, rows, p50, p99)
			return
		}
		fmt.Fprintf(std.Out, `{"workload":%q,"calls_per_second":%d,"rows_per_second":%d,"p50_ms":%s,"p99_ms":%s}`+"\n", r.Workload, calls, rows, p50, p99)
	})
}

func inMilliseconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()*1000) }
