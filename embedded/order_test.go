package embedded

import (
	"bytes"
	"log/slog"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

func TestWriteStraightAfterADeleteIsNeverLost(t *testing.T) {
	var log bytes.Buffer
	s := openWith(t, Options{Logger: slog.New(slog.NewTextHandler(&log, nil))}, store.NewTable("t", "a"))
	deletes := []func(row []byte) store.Mutation{
		store.Delete,
		func(row []byte) store.Mutation { return store.Delete(row).DeleteFamily("a", cell.Latest) },
		func(row []byte) store.Mutation { return store.Delete(row).DeleteColumn("a", q, cell.Latest) },
		func(row []byte) store.Mutation { return store.Delete(row).DeleteVersion("a", q, cell.Latest) },
	}
	// Nearly every round waits out a millisecond, so ten rows share the rounds.
	var rows sync.WaitGroup
	for i := range 10 {
		rows.Go(func() {
			row := rowKey(i)
			for round := range int64(1000) {
				write := store.Put(row).Set("a", q, number(round))
				switch round % 8 {
				case 1:
					write = store.Increment(row).Add("a", q, round)
				case 2:
					write = store.Append(row).Set("a", q, number(round))
				}
				must(s.Mutate(t.Context(), "t", deletes[round%4](row)))
				must(s.Mutate(t.Context(), "t", write))
				if got := must(s.Get(t.Context(), "t", store.Get{Row: row})).Value("a", q); !bytes.Equal(got, number(round)) {
					t.Errorf("round %d read %v", round, got)
					return
				}
			}
		})
	}
	rows.Wait()
	if n := strings.Count(log.String(), "HBase could lose it"); n < 1 || n > 10 {
		t.Errorf("logged %d warnings, want a few", n)
	}
}

func TestSuccessivePutsAreSeparateVersions(t *testing.T) {
	const versions = 200
	s := openWith(t, Options{}, store.Table{Name: "t"}.WithFamily(store.Family{Name: "a"}.WithVersions(versions)))
	for i := range int64(versions) {
		must(s.Mutate(t.Context(), "t", store.Put(q).Set("a", q, number(i))))
	}
	if got := storedCells(t, s); got != versions {
		t.Errorf("%d puts left %d versions", versions, got)
	}
}

func TestHotCounterIsExactAndDoesNotRunAheadOfTheClock(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	var writers sync.WaitGroup
	for range 8 {
		writers.Go(func() {
			for range 1000 {
				must(s.Mutate(t.Context(), "t", store.Increment(q).Add("a", q, 1)))
			}
		})
	}
	writers.Wait()
	counter, _ := must(s.Get(t.Context(), "t", store.Get{Row: q})).Newest("a", q)
	if !bytes.Equal(counter.Value, number(8000)) || counter.Timestamp > s.clock.now() || storedCells(t, s) != 1 {
		t.Errorf("counter is %+v in %d cells, want 8000 in one, stamped by %d", counter, storedCells(t, s), s.clock.now())
	}
	must(s.Mutate(t.Context(), "t", store.Delete(q)))
	if row := must(s.Get(t.Context(), "t", store.Get{Row: q})); !row.Empty() {
		t.Errorf("the delete missed the counter: %+v", row)
	}
}
