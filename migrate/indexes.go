package migrate

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// buildIndexes builds those that a copy into Apache HBase has left stale. It first brings
// the target to an exact position, where unique values are unique and mirrors agree.
func (s *session) buildIndexes(ctx context.Context) error {
	var unready []string
	for _, w := range s.model.Wides {
		if st := s.record.State(); slices.Contains(st.Behind, w.Name) { // they are built once it is compared
			continue
		}
		if ready, err := s.ready(ctx, w.Name); err != nil {
			return err
		} else if !ready {
			unready = append(unready, w.Name)
		}
	}
	if len(unready) > 0 && s.server.Logs() {
		snap, err := s.catchUpExactly(ctx)
		if err != nil {
			return err
		}
		snap.Close()
	}
	for _, name := range unready {
		if err := s.buildIndexesOf(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) buildIndexesOf(ctx context.Context, table string) error {
	if ready, err := s.ready(ctx, table); err != nil || ready {
		return err
	}
	s.Logger.Info("building indexes", "table", table)
	_, err := audit.Rebuild(ctx, s.Target, table, audit.Observer{})
	if errors.Is(err, audit.ErrStale) {
		s.Logger.Warn("queries will not use an index", "table", table, "cause", err)
		return nil
	}
	return err
}

func (s *session) ready(ctx context.Context, table string) (bool, error) {
	r, err := audit.Load(ctx, s.Target, table)
	if err != nil {
		return false, err
	}
	parts, err := audit.Ready(ctx, s.Target, r)
	return !slices.Contains(slices.Collect(maps.Values(parts)), false), err
}

var kindsOfFault = map[audit.Problem]Kind{audit.Missing: Missing, audit.Stray: Extra, audit.Duplicate: Collision, audit.Unreadable: Different}

// verifyIndexes compares each wide table with its indexes. That includes their unique
// values, which the target does not enforce against a migration.
func (v *verifier) verifyIndexes(ctx context.Context) error {
	for _, w := range v.model.Wides {
		if len(w.Indexes) == 0 || v.stored.Held[w.Name] != "" {
			continue
		}
		faults, err := v.lastingFaults(ctx, w.Name)
		if err != nil {
			return err
		}
		faults = slices.DeleteFunc(faults, func(f audit.Fault) bool { return len(f.Row) > 0 && !w.Data.Owns(f.Row) })
		for _, f := range faults {
			v.Differences++
			if v.Found != nil {
				v.Found(Difference{Kind: kindsOfFault[f.Problem], Table: layout.IndexTable(w.Name), Row: escape.Text(f.Row), Column: f.Index, Source: f.Detail})
			}
		}
		if len(faults) > 0 && v.Repair {
			if _, err := audit.Rebuild(ctx, v.Target, w.Name, audit.Observer{}); err != nil {
				return err
			}
		}
	}
	return nil
}

// lastingFaults looks twice, since a value that passes between two rows is in both for a moment.
func (v *verifier) lastingFaults(ctx context.Context, table string) ([]audit.Fault, error) {
	const pause, most = 500 * time.Millisecond, 100_000
	look := func() (faults []audit.Fault, err error) {
		_, err = audit.VerifyIndexes(ctx, v.Target, table, audit.Observer{Fault: func(f audit.Fault) {
			if len(faults) < most {
				faults = append(faults, f)
			}
		}})
		if errors.Is(err, layout.ErrNoSchema) || errors.Is(err, store.ErrNoTable) { // something else has filled the target
			return nil, nil
		}
		return faults, err
	}
	first, err := look()
	if err != nil || len(first) == 0 {
		return nil, err
	}
	if err := sleep(ctx, pause); err != nil {
		return nil, err
	}
	seen := map[[2]string]bool{}
	for _, f := range first {
		seen[[2]string{f.Index, string(f.Row)}] = true
	}
	second, err := look()
	return slices.DeleteFunc(second, func(f audit.Fault) bool { return !seen[[2]string{f.Index, string(f.Row)}] }), err
}
