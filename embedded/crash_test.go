package embedded

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/widerow/widerow/internal/testsize"
	"github.com/widerow/widerow/store"
)

const victimVariable = "WIDEROW_TEST_VICTIM"

func TestMain(m *testing.M) {
	if dir := os.Getenv(victimVariable); dir != "" {
		beVictim(dir, os.Args[1:])
	}
	os.Exit(m.Run())
}

func crashOptions(round int) Options {
	return Options{NoFsync: round%2 == 1, CacheSize: 8 << 20, SweepInterval: time.Millisecond}
}

// beVictim writes and churns until it is killed. Its arguments are the round and
// each writer's last step.
func beVictim(dir string, args []string) {
	round := must(strconv.Atoi(args[0]))
	s := must(Open(dir, crashOptions(round)))
	var l ledger
	for w := range l {
		l[w].Store(int64(must(strconv.Atoi(args[1+w]))))
	}
	l.run(context.Background(), s, func(writer int, step int64) { fmt.Println(writer, step) })
	for i := 0; ; i++ {
		if err := churn(context.Background(), s, round*1000+i); err != nil {
			panic(err)
		}
	}
}

func TestKillLosesNoAcknowledgedWrite(t *testing.T) {
	dir := t.TempDir()
	s := must(Open(dir, Options{}))
	ok(t, errors.Join(s.CreateTable(t.Context(), ledgerTable), s.Close()))
	random := rand.New(rand.NewPCG(1, 1))
	var acknowledged [ledgerWriters]int64
	for round := range testsize.Pick(6, 200) {
		victim := exec.Command(os.Args[0], strconv.Itoa(round))
		for _, step := range acknowledged {
			victim.Args = append(victim.Args, fmt.Sprint(step))
		}
		victim.Env, victim.Stderr = append(os.Environ(), victimVariable+"="+dir), os.Stderr
		reports := bufio.NewScanner(must(victim.StdoutPipe()))
		ok(t, victim.Start())
		left := 1 + random.IntN(3000)
		for reports.Scan() {
			var writer int
			var step int64
			must(fmt.Sscan(reports.Text(), &writer, &step))
			acknowledged[writer] = step
			if left--; left == 0 {
				ok(t, victim.Process.Kill())
			}
		}
		if err := victim.Wait(); left > 0 {
			t.Fatalf("round %d: the writer ended by itself: %v", round, err)
		}
		s := must(Open(dir, Options{}))
		checkLedger(t, s, ledgerTable.Name, acknowledged, oneFurther(acknowledged))
		checkChurn(t, s)
		ok(t, s.Close())
	}
}

// crash is a file system as a power loss left it, and the steps acknowledged by then.
type crash struct {
	fs                  *vfs.MemFS
	acknowledged, begun [ledgerWriters]int64
}

// runUntilCrash works on a store, and cuts the power at its nth file operation.
func runUntilCrash(t *testing.T, fs *vfs.MemFS, l *ledger, round, n int, loss vfs.CrashCloneCfg) crash {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var c crash
	var operations atomic.Int64
	var cut sync.Once
	watched := errorfs.Wrap(fs, errorfs.InjectorFunc(func(errorfs.Op) error {
		if operations.Add(1) >= int64(n) {
			cut.Do(func() {
				c.acknowledged = l.steps()
				c.fs = fs.CrashClone(loss)
				c.begun = oneFurther(l.steps())
				cancel()
			})
		}
		return nil
	}))
	s, err := open(&folder{fs: watched, dir: "data"}, crashOptions(round))
	ok(t, err)
	writers := l.run(ctx, s, func(int, int64) {})
	for i := 0; err == nil; i++ {
		err = churn(ctx, s, round*1000+i)
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("round %d: %v", round, err)
	}
	cancel()
	writers.Wait()
	ok(t, s.Close())
	return c
}

func TestPowerLossLosesNoAcknowledgedWrite(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	var fs *vfs.MemFS
	var l *ledger
	for round := range testsize.Pick(40, 2000) {
		// Each disk goes through several crashes, so recovery is interrupted too.
		if round%10 == 0 {
			fs, l = vfs.NewCrashableMem(), new(ledger)
			s := must(open(&folder{fs: fs, dir: "data"}, Options{}))
			ok(t, errors.Join(s.CreateTable(t.Context(), ledgerTable), s.Close()))
		}
		before := l.steps()
		loss := vfs.CrashCloneCfg{UnsyncedDataPercent: []int{0, 50, 90}[random.IntN(3)], RNG: rand.New(rand.NewPCG(3, uint64(round)))}
		c := runUntilCrash(t, fs, l, round, 1+random.IntN(1500), loss)
		if crashOptions(round).NoFsync {
			// Without fsync a power loss may take the latest writes, but nothing else.
			c.acknowledged = before
		}
		fs = c.fs
		s, err := open(&folder{fs: fs, dir: "data"}, Options{})
		if err != nil {
			t.Fatalf("round %d: %v", round, err)
		}
		checkLedger(t, s, ledgerTable.Name, c.acknowledged, c.begun)
		checkChurn(t, s)
		// Bring every writer to a known step for the next round.
		for w, last := range c.begun {
			for step := max(1, last-ledgerRows+1); step <= last; step++ {
				must(s.Mutate(t.Context(), ledgerTable.Name, ledgerStep(w, step)))
			}
			l[w].Store(last)
		}
		ok(t, s.Close())
	}
}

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
		if survived := storedCells(t, after, "t") == 1; survived != test.survives {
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
		return storedCells(t, openOn(t, fs.CrashClone(vfs.CrashCloneCfg{}), "data", Options{}), "t") == 1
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
	ctx, stop := context.WithCancel(t.Context())
	var l ledger
	defer l.run(ctx, s, func(int, int64) {}).Wait()
	defer stop()
	for i := range testsize.Pick(5, 50) {
		eventually(t, "more writes", func() bool { return l[0].Load() > int64(100*i) })
		name, before := fmt.Sprint("copy", i), l.steps()
		ok(t, s.TakeSnapshot(ctx, name, ledgerTable.Name))
		begun := oneFurther(l.steps())
		ok(t, s.CloneSnapshot(ctx, name, name))
		checkLedger(t, s, name, before, begun)
	}
}

// eventually waits for background work. Its limit only keeps a fault from hanging the tests.
func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(2 * time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
