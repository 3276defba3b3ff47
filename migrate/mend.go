package migrate

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/widerow/widerow/migrate/internal/apply"
	"github.com/widerow/widerow/migrate/internal/compare"
	"github.com/widerow/widerow/migrate/internal/expiry"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
)

// align returns a snapshot, having applied the log to exactly its position. While
// the caller stays the writer, the target should equal that snapshot.
func (s *session) align(ctx context.Context) (*source.Snapshot, error) {
	const attempts, pause = 600, 100 * time.Millisecond
	for range attempts {
		snap, err := s.server.Snapshot(ctx, s.model.SourceNames(), s.Workers)
		if err != nil || !s.server.Logs() {
			return snap, err
		}
		if err := s.applyLog(ctx, apply.Goal{Position: snap.Position}); err != nil {
			snap.Close()
			return nil, err
		}
		// The log is sent a moment before its transactions are visible, so the target can be ahead.
		if stored := s.record.State(); stored.Mark.Position == snap.Position && stored.Skip == 0 {
			return snap, nil
		}
		snap.Close()
		if err := sleep(ctx, pause); err != nil {
			return nil, err
		}
	}
	return nil, errors.New("the source's snapshots stay behind its log; look for a commit that is stuck")
}

func (s *session) comparison(snap *source.Snapshot) *compare.Comparison {
	return &compare.Comparison{Store: s.Target, Model: s.model, Snapshot: snap, Pace: s.pace, Progress: s.report}
}

// openLedger returns the receipts of the cells that expire.
func (s *session) openLedger(ctx context.Context) (*expiry.Ledger, error) {
	tables := slices.DeleteFunc(s.model.Tables(), func(name string) bool { return name == s.model.LinkTable })
	return expiry.Open(ctx, s.Target, s.Name, tables)
}

// prepareLedger comes before any write but the copy's.
func (s *session) prepareLedger(ctx context.Context) (err error) {
	if s.ledger, err = s.openLedger(ctx); err != nil {
		return err
	}
	return s.ledger.Prepare(ctx)
}

// mend runs a comparison, and writes away what it finds once c.Found has had it.
func (s *session) mend(ctx context.Context, c *compare.Comparison, run func(context.Context, *compare.Comparison) error) error {
	// The stamp is stored first, so that later changes go above it even after a crash.
	if err := s.record.Save(ctx, func(st *state.State) { st.Stamp = max(st.Stamp, s.record.Now()) + 1 }); err != nil {
		return err
	}
	mender, found := compare.Mender{Store: s.Target, Ledger: s.ledger, Stamp: s.record.State().Stamp}, c.Found
	c.Found = func(d compare.RowDifference) error {
		if err := found(d); err != nil {
			return err
		}
		return mender.Add(ctx, d)
	}
	if err := run(ctx, c); err != nil {
		return err
	}
	return mender.Flush(ctx)
}

// mendAll is [session.mend] for every difference.
func (s *session) mendAll(ctx context.Context, c *compare.Comparison) error {
	rows := 0
	c.Found = func(compare.RowDifference) error {
		rows++
		return nil
	}
	err := s.mend(ctx, c, func(ctx context.Context, c *compare.Comparison) error { return c.Run(ctx) })
	if err == nil {
		s.Logger.Info("compared and mended", "rows_written", rows)
	}
	return err
}

func needsMending(st state.State) bool { return st.Gap || len(st.Stale) > 0 }

// mendStale brings up to date the tables whose changes the log did not spell out.
func (s *session) mendStale(ctx context.Context) error {
	if !needsMending(s.record.State()) {
		return nil
	}
	snap, err := s.catchUpExactly(ctx)
	if err == nil {
		snap.Close()
	}
	return err
}

// catchUpExactly is [session.align] that also mends the stale tables.
func (s *session) catchUpExactly(ctx context.Context) (*source.Snapshot, error) {
	s.record.Note(func(st *state.State) {
		if st.Gap {
			st.Gap, st.Stale = false, s.model.SourceNames()
		}
	})
	snap, err := s.align(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.mendStaleAt(ctx, snap); err != nil {
		snap.Close()
		return nil, err
	}
	return snap, nil
}

func (s *session) mendStaleAt(ctx context.Context, snap *source.Snapshot) error {
	c := s.comparison(snap)
	if c.Sources = s.record.State().Stale; len(c.Sources) == 0 {
		return nil
	}
	s.Logger.Info("comparing tables that the log alone cannot bring up to date", "tables", c.Sources)
	if err := s.mendAll(ctx, c); err != nil {
		return explainStop(err)
	}
	return s.record.Save(ctx, func(st *state.State) { st.Stale = nil })
}

// resync makes the target equal to a new snapshot, whatever it held before.
func (s *session) resync(ctx context.Context) error {
	snap, mark, err := s.snapshot(ctx)
	if err != nil {
		return err
	}
	defer snap.Close()
	if err := checkCollisions(ctx, snap.Readers[0], s.model); err != nil {
		return err
	}
	if err := s.createTables(ctx); err != nil {
		return err
	}
	err = s.record.SaveWithJournal(ctx, nil, func(st *state.State) {
		s.claim(st)
		st.Resyncing, st.Gap = true, false
	})
	if err != nil {
		return err
	}
	if err := s.checkClaims(ctx); err != nil {
		return err
	}
	s.Logger.Info("resyncing", "from", s.server.Address.String(), "position", mark.String())
	if err := s.keepingLog(ctx, mark.Position, func(ctx context.Context) error { return s.mendAll(ctx, s.comparison(snap)) }); err != nil {
		return err
	}
	return s.adopt(ctx, mark, func(st *state.State) {
		if !st.Copied {
			st.Copies = nil
		}
		if st.CopyStamp == 0 {
			st.CopyStamp = st.Stamp
		}
		st.Resyncing, st.Copied, st.Committed = false, true, st.Stamp
	})
}
