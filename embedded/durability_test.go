package embedded

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/store"
)

func TestEachDurabilityLevelSurvivesWhatItPromises(t *testing.T) {
	const powerLoss, kill = 0, 100
	for _, test := range []struct {
		name     string
		opts     Options
		level    store.Durability
		crash    int
		survives bool
	}{
		{"default, power loss", Options{}, store.DefaultDurability, powerLoss, true},
		{"no fsync, kill", Options{NoFsync: true}, store.DefaultDurability, kill, true},
		{"no fsync, power loss", Options{NoFsync: true}, store.DefaultDurability, powerLoss, false},
		{"no fsync but FSYNC_WAL, power loss", Options{NoFsync: true}, store.FsyncWAL, powerLoss, true},
	} {
		fs := vfs.NewCrashableMem()
		s := openOn(t, fs, "data", test.opts)
		ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a")))
		put := store.Put(q).Set("a", q, q)
		put.Durability = test.level
		must(s.Mutate(t.Context(), "t", put))

		after := openOn(t, fs.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: test.crash, RNG: rand.New(rand.NewPCG(1, 1))}), "data", Options{})
		if survived := storedCells(t, after) == 1; survived != test.survives {
			t.Errorf("%s: the write survived = %v, want %v", test.name, survived, test.survives)
		}
	}
}

func TestAsyncWriteReachesTheLogUnprompted(t *testing.T) {
	fs := vfs.NewCrashableMem()
	s := openOn(t, fs, "data", Options{})
	ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a").With(store.AttrDurability, "ASYNC_WAL")))
	must(s.Mutate(t.Context(), "t", store.Put(q).Set("a", q, q)))
	eventually(t, "the write to be on disk", func() bool {
		return storedCells(t, openOn(t, fs.CrashClone(vfs.CrashCloneCfg{}), "data", Options{})) == 1
	})
}

func TestRepeatedIncrementIsRecognisedAfterACrash(t *testing.T) {
	fs := vfs.NewCrashableMem()
	s := openOn(t, fs, "data", Options{})
	ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a")))
	add := store.Increment(q).Add("a", q, 5)
	add.Nonce = store.Nonce{Group: 1, ID: 2}
	must(s.Mutate(t.Context(), "t", add))

	s = openOn(t, fs.CrashClone(vfs.CrashCloneCfg{}), "data", Options{})
	for _, test := range []struct {
		id   uint64
		want int64
	}{{2, 5}, {3, 10}, {3, 10}} {
		add.Nonce.ID = test.id
		if got := must(s.Mutate(t.Context(), "t", add)).Value("a", q); string(got) != string(number(test.want)) {
			t.Errorf("nonce %d gave %v, want %d", test.id, got, test.want)
		}
	}
}

func TestSnapshotsUnderLoadHoldWholeRowsOfOneMoment(t *testing.T) {
	s := openOn(t, vfs.Default, t.TempDir(), Options{NoFsync: true, CacheSize: 8 << 20})
	ok(t, s.CreateTable(t.Context(), ledgerTable))
	ctx := t.Context()
	var l ledger
	for i := range testsize.Pick(5, 50) {
		writing, stop := context.WithCancel(ctx)
		from, wait := l[0].Load(), l.run(writing, s, func(int, int64) {})
		eventually(t, "more writes", func() bool { return l[0].Load() > from+100 })
		name, before := fmt.Sprint("copy", i), l.steps()
		err := s.TakeSnapshot(ctx, name, ledgerTable.Name)
		begun := oneFurther(l.steps())
		// Left to run, the writers would make each clone larger and slower than the last.
		stop()
		wait()
		ok(t, errors.Join(err, s.Compact(ctx, ledgerTable.Name, store.Compaction{Major: true}), s.CloneSnapshot(ctx, name, name)))
		ok(t, checkLedger(ctx, s, name, before, begun))
	}
}
