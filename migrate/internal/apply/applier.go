// Package apply writes the changes of the binary log to the target, each exactly
// once, whenever the process dies.
//
// Changes are reduced to a batch of cells with fixed timestamps. The batch is stored
// as a journal, atomically with the position that it reaches, and only then written.
// A run begins by writing the stored journal again, which changes nothing if it was
// written before. So whatever is read from the target, such as a parent's children,
// is as of an exact position, and a replay adds no version. Replaying from an
// earlier position instead would not do: a cascade is not idempotent.
//
// Each batch is stamped above all earlier ones, so no delete hides a later put, and
// the late writes of a superseded run hide nothing.
package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/widerow/widerow/migrate/internal/binlog"
	"github.com/widerow/widerow/migrate/internal/ddl"
	"github.com/widerow/widerow/migrate/internal/expiry"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
	"github.com/widerow/widerow/store"
)

const (
	// A batch ends with the transaction that fills it. Only a transaction that
	// overfills it several times is split.
	batchChanges = 2000
	batchBytes   = 2 << 20
	overfill     = 8
	// linger lets changes gather, so that a trickle does not cost a journal each.
	linger      = 20 * time.Millisecond
	queueLength = 16
)

// Config is what applying takes.
type Config struct {
	Server *source.Server
	Store  store.Store
	Model  *mapping.Model
	// Definitions holds all of the source's tables. The rows of the Doubted ones are not read.
	Definitions []*source.Table
	Doubted     []string
	// Spool, unless nil, gets the changes that its targets miss.
	Spool  *Spool
	Record *state.Record
	Ledger *expiry.Ledger
	// Limiter, unless nil, throttles the changes.
	Limiter *rate.Limiter
	Log     *slog.Logger
}

// Goal says when to stop: at the position, unless that is zero, or as soon as
// Interrupt, unless nil, returns true.
type Goal struct {
	Position  source.Position
	Interrupt func() bool
}

// Redefinition is how [Run] ends at a transaction that redefines tables. All before it
// is stored. The caller is to store its mark, together with a model that fits.
type Redefinition struct {
	Statements [][]ddl.Change
	Mark       binlog.Mark
}

func (r *Redefinition) Error() string { return "tables are redefined before " + r.Mark.String() }

type applier struct {
	Config
	families map[*mapping.Target]map[string]retention
	start    state.State

	// What has been taken in: all up to mark, and skip changes of the next transaction.
	mark binlog.Mark
	skip int
	// seen counts the changes of that transaction read so far.
	seen      int
	committed int64
	// redefinition is nil unless that transaction has one.
	redefinition *Redefinition

	paused, behind map[*mapping.Target]bool
	// replaying is nil if the changes come from the log.
	replaying *Spool

	transaction transaction
	batch       *batch
	mapper      mapping.Mapper
	cascade     cascade
}

// retention is how a family keeps its cells.
type retention struct {
	versions int
	// renews says that an update writes unchanged cells too, so that a row's cells expire together.
	renews bool
}

// Recover finishes the batch that an earlier run may have left half written.
func Recover(ctx context.Context, st store.Store, record *state.Record) error {
	journal, err := record.Journal(ctx)
	if err != nil || journal == nil {
		return err
	}
	writes, err := decodeJournal(journal)
	if err == nil {
		err = writes.run(ctx, st, func(table string, why error) { record.Note(func(s *state.State) { s.Hold(table, why) }) })
	}
	if err != nil {
		return err
	}
	return record.SaveWithJournal(ctx, nil, func(s *state.State) { s.Applied = s.Mark.Position })
}

// Run applies the log from the stored position to the goal. The journal must have
// been recovered.
func Run(ctx context.Context, config Config, goal Goal) error {
	s := config.Record.State()
	a := &applier{Config: config, start: s, mark: s.Mark, skip: s.Skip, committed: s.Committed}
	if a.reached(goal) {
		return nil
	}
	if err := a.prepare(ctx); err != nil {
		return err
	}
	events, stop := a.read(ctx)
	err := a.consume(ctx, events, goal)
	if readErr := stop(); errors.Is(err, errEnded) {
		err = readErr
	} else if _, redefined := errors.AsType[*Redefinition](err); err != nil && !redefined {
		return err
	}
	// What was read before the log failed is good, and the run stops right behind it.
	if ctx.Err() == nil {
		if err := a.finish(ctx); err != nil {
			return err
		}
	}
	return err
}

var errEnded = errors.New("the log's reader has ended")

func (a *applier) describeTargets(ctx context.Context) error {
	a.families = map[*mapping.Target]map[string]retention{}
	for _, w := range a.Model.Wides {
		if a.paused[w.Data] {
			continue
		}
		descriptor, err := a.Store.Table(ctx, w.Name)
		if err != nil {
			return err
		}
		a.families[w.Data] = map[string]retention{}
		for _, f := range descriptor.Families {
			a.families[w.Data][f.Name] = retention{versions: f.Versions(), renews: f.TTL() > 0 && f.Versions() == 1}
		}
	}
	return nil
}

// read decodes the log ahead of the writes. Stop ends that, and returns its error.
func (a *applier) read(ctx context.Context) (_ <-chan binlog.Event, stop func() error) {
	ctx, cancel := context.WithCancel(ctx)
	reader := binlog.Reader{Server: a.Server, Log: a.Log, Tables: a.Model.Projections(), Definitions: a.Definitions}
	maps.DeleteFunc(reader.Tables, func(name string, _ *source.Projection) bool { return slices.Contains(a.Doubted, name) })
	events, failure, from := make(chan binlog.Event, queueLength), make(chan error, 1), a.mark
	go func() {
		defer close(events)
		failure <- reader.Read(ctx, from, func(e binlog.Event) error {
			select {
			case events <- e:
				return nil
			case <-ctx.Done():
				return ctx.Err()
			}
		})
	}()
	return events, func() error {
		cancel()
		return <-failure
	}
}

func (a *applier) reached(goal Goal) bool {
	return !goal.Position.IsZero() && !a.mark.Before(goal.Position)
}

func (a *applier) consume(ctx context.Context, events <-chan binlog.Event, goal Goal) error {
	timer := time.NewTimer(linger)
	defer timer.Stop()
	for due := false; !a.reached(goal); {
		select {
		case e, ok := <-events:
			if !ok {
				return errEnded
			}
			if err := a.handle(ctx, e); err != nil {
				return err
			}
		case <-timer.C:
			due = true
		}
		if a.seen > 0 || !a.full(1) && (!due || len(events) > 0 && time.Since(a.batch.begun) < 10*linger) {
			continue
		}
		if err := a.flush(ctx); err != nil || a.skip == 0 && a.redefinition == nil && goal.Interrupt != nil && goal.Interrupt() {
			return err
		}
		due = false
		timer.Reset(linger)
	}
	return nil
}

func (a *applier) handle(ctx context.Context, e binlog.Event) error {
	switch e.Kind {
	case binlog.Stale:
		a.markStale(e.Tables)
	case binlog.Redefined:
		a.redefinition = cmp.Or(a.redefinition, &Redefinition{})
		a.redefinition.Statements = append(a.redefinition.Statements, e.Definitions)
	case binlog.Commit:
		if a.settle(); a.redefinition != nil {
			a.redefinition.Mark, a.seen = e.Mark, 0
			return a.redefinition
		}
		a.mark, a.skip, a.seen, a.committed = e.Mark, 0, 0, max(a.committed, e.Time)
	case binlog.Rows:
		a.transaction.time = e.Time
		if a.batch.changes == 0 { // so nothing older is waiting
			a.Record.Note(func(s *state.State) { s.Committed = max(s.Committed, e.Time) })
		}
		if err := a.readCounts(ctx, a.Model.Sources[e.Table], e.Changes...); err != nil {
			return err
		}
		for _, change := range e.Changes {
			if a.seen++; a.seen <= a.skip {
				continue
			}
			if err := a.take(ctx, a.Model.Sources[e.Table], change, e.Cascades); err != nil {
				return err
			}
			a.skip = a.seen
			if err := a.grow(ctx, e.Size/len(e.Changes)); err != nil {
				return err
			}
		}
	}
	return nil
}

// grow counts a change into the batch, which it writes if that is overfull.
func (a *applier) grow(ctx context.Context, bytes int) error {
	a.batch.changes, a.batch.bytes = a.batch.changes+1, a.batch.bytes+bytes
	if a.Limiter != nil {
		if err := a.Limiter.Wait(ctx); err != nil {
			return err
		}
	}
	if a.full(overfill) {
		return a.flush(ctx)
	}
	return nil
}

func (a *applier) full(times int) bool {
	return a.batch.changes >= times*batchChanges || a.batch.bytes >= times*batchBytes
}

// exact reports whether the target is known to lack the current change. After an
// interrupted copy, parts of it are ahead of the log for a while.
func (a *applier) exact() bool { return !a.mark.Before(a.start.ExactFrom) }

func (a *applier) reset() {
	a.batch = newBatch()
	a.mapper.Reset()
	a.cascade.reset()
}

func (a *applier) advance(s *state.State) {
	s.Mark, s.Skip = a.mark, a.skip
}

func (a *applier) flush(ctx context.Context) error {
	if a.batch.changes > 0 {
		if err := a.write(ctx); err != nil {
			return err
		}
	}
	if a.batch.begun = time.Now(); a.replaying != nil {
		return nil
	}
	if a.seen == 0 {
		if err := a.Spool.publish(); err != nil {
			return err
		}
	}
	a.Record.Note(func(s *state.State) {
		a.advance(s)
		s.Applied, s.Committed = a.mark.Position, max(s.Committed, a.committed)
	})
	return nil
}

func (a *applier) write(ctx context.Context) (err error) {
	a.settle()
	if err := a.complete(ctx); err != nil {
		return err
	}
	a.batch.rows = slices.DeleteFunc(a.batch.rows, func(r *rowChange) bool { return a.paused[r.target] })
	clock := stamper{floor: a.Record.State().Stamp + 1, now: a.Record.Now()}
	writes := a.batch.writes(&clock, a.start.CopyStamp)
	writes.addReceipts(a.Ledger)
	if a.replaying != nil {
		ctx = context.WithoutCancel(ctx) // or a write could land after the next comparison
		err = a.Record.Save(ctx, func(s *state.State) { s.Stamp = max(s.Stamp, clock.highest) })
	} else {
		err = a.Record.SaveWithJournal(ctx, writes.encode(), func(s *state.State) {
			a.advance(s)
			s.Stamp, s.Changes = max(s.Stamp, clock.highest), s.Changes+int64(a.batch.changes)
		})
	}
	if err != nil {
		return err
	}
	err = writes.run(ctx, a.Store, func(table string, why error) {
		a.hold(a.Model.Wides[slices.IndexFunc(a.Model.Wides, func(w *mapping.Wide) bool { return w.Name == table })].Data, why)
	})
	if err != nil {
		return fmt.Errorf("write the changes up to %s: %w", a.mark.Position, err)
	}
	a.reset()
	return nil
}

// finish leaves no journal behind. It drops a batch that ends inside a transaction,
// which the next run reads again.
func (a *applier) finish(ctx context.Context) error {
	if a.seen == 0 {
		if err := a.flush(ctx); err != nil {
			return err
		}
	}
	return a.Record.SaveWithJournal(ctx, nil, func(*state.State) {})
}
