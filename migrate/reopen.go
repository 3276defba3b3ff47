package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/migrate/internal/state"
)

// ErrWouldErase reports that [Migration.Reopen] found other differences than it was
// allowed to give up, and left the seal.
var ErrWouldErase = errors.New("the migration stays finished")

// ReopenOptions adjust [Migration.Reopen].
type ReopenOptions struct {
	// Erase is how many differences the caller has seen and gives up. It must be
	// exact, so that none is given up unseen.
	Erase int64
	// Found, unless nil, receives each difference.
	Found func(Difference)
}

// Reopen takes the seal off a finished migration. It changes no row itself, but the
// next run makes the wide tables equal to the source again, which erases all that
// differs: what was written to them since [Migration.Finish].
func (m Migration) Reopen(ctx context.Context, opts ReopenOptions) (Report, error) {
	return m.verifying(ctx, VerifyOptions{Found: opts.Found}, func(ctx context.Context, v *verifier) (err error) {
		if !v.Finished {
			return fmt.Errorf("the target has no finished migration %s; widerow migrate status lists what it has", v.Name)
		}
		// As for a resync, the source is taken as it is now, even on another server.
		if err := v.checkResync(v.stored, true); err != nil {
			return err
		}
		if err := v.loadSchema(ctx, v.stored); err != nil {
			return err
		}
		step, changed, err := v.schema.Edit(v.given)
		if err != nil || changed || v.uncertain {
			return fmt.Errorf("the schema file is not the one that migration %s was finished with, so it would not show all that is erased", v.Name)
		}
		if _, err := alter.Plan(ctx, v.Target, v.file); err != nil {
			return fmt.Errorf("the wide tables no longer fit the schema file, as after a rewrite: %w", err)
		}
		tables, err := v.server.Tables(ctx)
		if err == nil {
			step, err = step.Schema.Reconcile(tables, passOverNone)
		}
		if err == nil {
			v.binding, err = v.bindSchema(step.Schema)
		}
		if err := errors.Join(append(slices.Collect(maps.Values(v.unfit)), err)...); err != nil {
			return err
		}
		view, err := v.server.View(ctx, v.Workers)
		if err != nil {
			return err
		}
		defer view.Close()
		v.skipLinks = true
		if err := v.tellAll(ctx, view); err != nil {
			return err
		}
		if v.Differences != opts.Erase {
			return fmt.Errorf("%w: a run would make the wide tables equal to the source again, and so erase %s; "+
				"carry the changes over to the source first, or give them up with --erase %d", ErrWouldErase, plural.Of(v.Differences, "difference"), v.Differences)
		}
		return v.unseal(ctx)
	})
}

func (v *verifier) unseal(ctx context.Context) error {
	if err := v.lease.borrow(ctx); err != nil {
		return err
	}
	record, err := state.Claim(ctx, v.Target, v.Name)
	if err != nil {
		return err
	}
	return record.Save(ctx, func(st *state.State) { st.Finished, st.Gap, st.CaughtUp = time.Time{}, true, false })
}
