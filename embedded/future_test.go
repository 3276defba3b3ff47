package embedded

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

const hiddenWarning = "hidden by a cell stamped in the future"

func TestWriteHiddenByAFutureCellIsLoggedOnce(t *testing.T) {
	tomorrow := time.Now().Add(24 * time.Hour).UnixMilli()
	put, futurePut := store.Put(q).Set("a", q, q), store.Put(q).SetAt("a", q, tomorrow, q)
	for name, c := range map[string]struct {
		first, then store.Mutation
		warnings    int
	}{
		"put under a put":          {futurePut, put, 1},
		"put stamped by a client":  {futurePut, store.Put(q).SetAt("a", q, wallTime(), q), 1},
		"put under the last stamp": {store.Put(q).SetAt("a", q, cell.Latest-1, q), put, 1},
		"put under a marker":       {store.DeleteUpTo(q, tomorrow), put, 1},
		"increment under a marker": {store.DeleteUpTo(q, tomorrow), store.Increment(q).Add("a", q, 1), 1},
		"delete of the row":        {futurePut, store.Delete(q), 1},
		"delete of the column":     {futurePut, store.Delete(q).DeleteColumn("a", q, cell.Latest), 1},
		"put to another column":    {futurePut, store.Put(q).Set("a", nil, q), 0},
		"delete of old cells":      {futurePut, store.DeleteUpTo(q, 5), 0},
		"delete that reaches it":   {futurePut, store.DeleteUpTo(q, tomorrow), 0},
		"delete under a marker":    {store.DeleteUpTo(q, tomorrow), store.Delete(q), 0},
	} {
		var log bytes.Buffer
		s := openWith(t, logTo(&log), store.NewTable("t", "a"))
		for _, m := range []store.Mutation{c.first, c.then, c.then} {
			must(s.Mutate(t.Context(), "t", m))
		}
		if got := strings.Count(log.String(), hiddenWarning); got != c.warnings || got > 0 && !strings.Contains(log.String(), "table=t row=q") {
			t.Errorf("%s: want %d warnings, got %q", name, c.warnings, &log)
		}
	}
}

func TestFutureCellsAreKnownAfterALoadACloneAndARestart(t *testing.T) {
	ctx, fs := t.Context(), vfs.NewMem()
	s := openOn(t, fs, "data", Options{})
	ok(t, s.CreateTable(ctx, store.NewTable("t", "a")))
	loadRow(t, s, cell.Row{Key: q, Cells: store.Put(q).SetAt("a", q, time.Now().Add(24*time.Hour).UnixMilli(), q).Cells})
	ok(t, s.TakeSnapshot(ctx, "snapshot", "t"))
	ok(t, s.CloneSnapshot(ctx, "snapshot", "clone"))
	for _, table := range []string{"t", "clone"} {
		ok(t, s.Close())
		var log bytes.Buffer
		s = openOn(t, fs, "data", logTo(&log))
		must(s.Batch(ctx, table, []store.Mutation{store.Put(q).Set("a", q, q)}))
		if !strings.Contains(log.String(), hiddenWarning) {
			t.Errorf("table %s: the log is %q", table, &log)
		}
	}
}

func TestWritesAwayFromAFutureCellAreNotReadBack(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a", "b"))
	must(s.Mutate(t.Context(), "t", store.Put(q).SetAt("a", q, cell.Latest-1, q)))
	const rows = 1000
	ok(t, s.write(t.Context(), "t", func(w *writer) error {
		w.now = s.clock.now()
		for i := range rows {
			must(w.stage(store.Change{Mutations: []store.Mutation{store.Put(rowKey(i)).Set("a", q, q).Set("b", q, q)}}))
		}
		if len(w.suspects) > rows/100 {
			t.Errorf("%d of %d rows would be read back", len(w.suspects), rows)
		}
		w.commit()
		return nil
	}))
}
