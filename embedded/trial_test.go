package embedded

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

// trial runs the ledger's writers and the chores, and strikes at one file operation
// of one activity. Its exported fields can be sent to another process.
type trial struct {
	Options Options
	From    [ledgerWriters]int64 // each writer's last step
	During  activity
	Nth     int64 // file operation during that activity
	SkipLog bool  // in counting, where the writers' operations would drown the others

	ledger     ledger
	choresDone atomic.Int64
	current    atomic.Value // activity
	operations atomic.Int64
	struck     atomic.Bool
	// turns lets the writers take steps beside every chore and every file operation
	// of one, without taking all the processor.
	turns chan struct{}
}

// newTrial takes the activities in turn, each with and without fsync.
func newTrial(round int, from [ledgerWriters]int64, random *rand.Rand) *trial {
	tr := &trial{
		Options: Options{NoFsync: round/len(activities)%2 == 1, CacheSize: 8 << 20, SweepInterval: time.Millisecond},
		From:    from, During: activities[round%len(activities)],
	}
	// About as many operations as the activity makes in a cycle of chores.
	switch tr.During {
	case writing, splitting:
		tr.Nth = 1 + random.Int64N(8)
	case opening:
		tr.Nth = 1 + random.Int64N(60)
	case defining, loading:
		tr.Nth, tr.SkipLog = 1+random.Int64N(30), random.IntN(3) > 0
	default:
		tr.Nth, tr.SkipLog = 1+random.Int64N(120), random.IntN(3) > 0
	}
	return tr
}

// watch calls strike before the chosen operation and every later one.
func (tr *trial) watch(fs vfs.FS, strike func(op errorfs.Op, first bool) error) vfs.FS {
	tr.turns = make(chan struct{}, 4*ledgerWriters)
	return errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if tr.struck.Load() {
			return strike(op, false)
		}
		ofLog := strings.HasSuffix(op.Path, ".log") || strings.HasSuffix(op.Path, witnessFile)
		if !ofLog && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			signal(tr.turns)
		}
		if tr.current.Load() != tr.During || tr.SkipLog && ofLog || tr.operations.Add(1) != tr.Nth {
			return nil
		}
		defer tr.struck.Store(true)
		return strike(op, true)
	}))
}

// progress is how far a trial has come.
type progress struct {
	Steps  [ledgerWriters]int64
	Chores int
}

func (tr *trial) progress() progress { return progress{tr.ledger.steps(), int(tr.choresDone.Load())} }

func (p progress) next() progress { return progress{oneFurther(p.Steps), p.Chores + 1} }

// run works until the given number of chores after the strike, or an error. It tells
// acknowledged of each step, and of each chore as if by writer -1.
func (tr *trial) run(ctx context.Context, fs vfs.FS, dir string, choresAfter int, acknowledged func(writer int, step int64)) []error {
	for w, step := range tr.From {
		tr.ledger[w].Store(step)
	}
	tr.current.Store(opening)
	s, err := open(&folder{fs: fs, dir: dir}, tr.Options)
	for err == nil && tr.During == opening && !tr.struck.Load() {
		if err = s.Close(); err == nil {
			s, err = open(&folder{fs: fs, dir: dir}, tr.Options)
		}
	}
	if err != nil {
		return []error{err}
	}
	writing, stop := context.WithCancel(ctx)
	wait := tr.ledger.run(writing, s, func(writer int, step int64) {
		acknowledged(writer, step)
		select {
		case <-tr.turns:
		case <-writing.Done():
		}
	})
	for err == nil && (!tr.struck.Load() || choresAfter > 0) {
		c := chores[int(tr.choresDone.Load())%len(chores)]
		if tr.current.Store(c.activity); tr.struck.Load() {
			choresAfter--
		}
		for range cap(tr.turns) {
			signal(tr.turns)
		}
		if err = c.do(ctx, s); err == nil {
			acknowledged(-1, tr.choresDone.Add(1))
		}
	}
	stop()
	var errs []error
	for _, err := range append(wait(), err, s.Close()) {
		if err != nil && !errors.Is(err, context.Canceled) {
			errs = append(errs, err)
		}
	}
	return errs
}

func createLedger(t *testing.T, fs vfs.FS, dir string) {
	t.Helper()
	s := must(open(&folder{fs: fs, dir: dir}, Options{}))
	ok(t, errors.Join(s.CreateTable(t.Context(), ledgerTable), s.Close()))
}

// checkAftermath fails unless the store opens, and holds all that was acknowledged
// and nothing that was not begun. It leaves the writers at the begun steps.
func checkAftermath(ctx context.Context, fs vfs.FS, dir string, acknowledged, begun progress) error {
	s, err := open(&folder{fs: fs, dir: dir}, Options{})
	if err != nil {
		return err
	}
	return errors.Join(
		checkLedger(ctx, s, ledgerTable.Name, acknowledged.Steps, begun.Steps), checkChores(ctx, s, acknowledged.Chores, begun.Chores),
		catchUp(ctx, s, begun.Steps), s.Close(),
	)
}

// checkLandings fails if some activity was never interrupted.
func checkLandings(t *testing.T, landed map[activity]int) {
	t.Helper()
	t.Log("landed in", landed)
	for _, a := range activities {
		if landed[a] == 0 {
			t.Errorf("no fault landed in %s", a)
		}
	}
}
