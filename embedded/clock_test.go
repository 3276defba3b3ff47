package embedded

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// outrunWallClock leaves c as it is after the wall clock was set back a day.
func outrunWallClock(c *clock) {
	c.now()
	c.offset.Add(int64(24 * time.Hour))
}

func logTo(log *bytes.Buffer) Options {
	return Options{Logger: slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelWarn}))}
}

func TestClockKeepsItsPaceWhenTheWallClockGoesBack(t *testing.T) {
	c := newClock()
	ahead := c.now() + 24*time.Hour.Milliseconds()
	outrunWallClock(c)
	first := c.now()
	if second := c.after(first); first < ahead || second <= first {
		t.Errorf("readings %d and %d should rise from %d", first, second, ahead)
	}
}

func TestStampsRiseAfterACrashWithTheClockSetBack(t *testing.T) {
	old := store.Put(q).Set("a", q, []byte("old"))
	for name, write := range map[string]func(*Store){
		"put":    func(s *Store) { must(s.Mutate(t.Context(), "t", old)) },
		"delete": func(s *Store) { must(s.Mutate(t.Context(), "t", store.Delete(q))) },
		"load":   func(s *Store) { loadRow(t, s, cell.Row{Key: q, Cells: old.Cells}) },
	} {
		fs := vfs.NewCrashableMem()
		s := openOn(t, fs, "data", Options{})
		ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a")))
		outrunWallClock(s.clock)
		write(s)

		var log bytes.Buffer
		s = openOn(t, fs.CrashClone(vfs.CrashCloneCfg{}), "data", logTo(&log))
		must(s.Mutate(t.Context(), "t", store.Put(q).Set("a", q, []byte("new"))))
		if got := must(s.Get(t.Context(), "t", store.Get{Row: q})).Value("a", q); string(got) != "new" {
			t.Errorf("after a %s, the new put reads as %q", name, got)
		}
		if !strings.Contains(log.String(), "clock is behind") {
			t.Errorf("after a %s, the log is %q", name, &log)
		}
	}
}

func TestRestartsDoNotPushTheClockAhead(t *testing.T) {
	fs := vfs.NewMem()
	for i := range 5 {
		s := openOn(t, fs, "data", Options{})
		if i == 0 {
			ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a")))
		}
		must(s.Mutate(t.Context(), "t", store.Put(q).Set("a", q, q)))
		if stamp, wall := s.clock.now(), wallTime(); stamp > wall+1 {
			t.Errorf("run %d stamps %d at %d", i, stamp, wall)
		}
		ok(t, s.Close())
	}
}

func TestCellsExpireByTheWallClock(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	outrunWallClock(s.clock)
	put := store.Put(q).SetAt("a", q, wallTime(), q)
	put.TTL = time.Hour
	must(s.Mutate(t.Context(), "t", put))
	ok(t, s.Compact(t.Context(), "t", store.Compaction{Major: true}))
	if must(s.Get(t.Context(), "t", store.Get{Row: q})).Empty() || len(scanAll(t, s, "t", store.Scan{})) != 1 {
		t.Error("a cell with an hour to live has expired")
	}
}
