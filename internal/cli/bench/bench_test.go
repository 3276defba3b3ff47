package bench_test

import (
	"context"
	"errors"
	"slices"
	"testing"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/cli/bench"
)

func TestRunMeasuresEachWorkloadAndDropsItsTable(t *testing.T) {
	for name, stopAfter := range map[string]int{"to the end": 5, "interrupted": 2} {
		t.Run(name, func(t *testing.T) {
			db, err := embedded.OpenMemory(embedded.Options{})
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()

			var seen []string
			err = bench.Run(ctx, db, bench.Options{Rows: 250, Threads: 3}, func(r bench.Result) {
				if r.Workload == "batch" && (r.Rows != 250 || r.Calls != 3) || r.Calls == 0 || r.Rows < r.Calls || r.P50 > r.P99 {
					t.Errorf("got %+v", r)
				}
				if seen = append(seen, r.Workload); len(seen) == stopAfter {
					cancel()
				}
			})
			want := []string{"batch", "get", "scan", "put", "increment"}
			if finished := stopAfter == len(want); finished && err != nil || !finished && !errors.Is(err, context.Canceled) {
				t.Errorf("Run: %v", err)
			}
			if !slices.Equal(seen, want[:stopAfter]) {
				t.Errorf("ran %v, want %v", seen, want[:stopAfter])
			}
			if tables, err := db.Tables(t.Context()); err != nil || len(tables) != 0 {
				t.Errorf("tables afterwards: %v, %v", tables, err)
			}
		})
	}
}
