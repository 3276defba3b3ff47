package migrate

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/migrate/internal/apply"
	"github.com/widerow/widerow/migrate/internal/compare"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
)

// VerifyOptions adjust [Migration.Verify].
type VerifyOptions struct {
	// Repair mends the differences.
	Repair bool
	// Found, unless nil, receives each difference.
	Found func(Difference)
}

// Kind is the way in which a cell differs.
type Kind string

// The kinds of difference.
const (
	Missing   Kind = "missing"   // from the target
	Different Kind = "different" // in value
	Extra     Kind = "extra"     // in the target
	Collision Kind = "collision" // of several source rows in one place
)

// Difference is a cell of a wide table, or of its indexes, that is not as the
// source has it. Keys, columns and values are text, with \xNN for other bytes.
type Difference struct {
	Kind   Kind   `json:"kind"`
	Table  string `json:"table"`
	Row    string `json:"row"`
	Column string `json:"column,omitempty"`
	// Source and Target are the two values. For a collision, Source describes it.
	Source string `json:"source"`
	Target string `json:"target"`
}

// Report sums up a verification.
type Report struct {
	// Rows and Cells count what the source has for the wide tables.
	Rows, Cells int64
	// Differences counts those found, which with Repair are now mended. Links are
	// those among them that are in the migration's own record of foreign keys.
	Differences, Links int64
	// Behind says that no run was applying the log, and that the log has grown
	// since one did. That alone may explain the differences.
	Behind bool
}

// Verify compares every cell that the source governs, in both directions.
//
// Beside a run, what differs may just be on its way. So for a second look at those
// rows, Verify has the run make way, applies the log to the position of a new
// snapshot, and compares with that. A repair is made the same way, with or without
// a run, and so cannot undo a newer change.
func (m Migration) Verify(ctx context.Context, opts VerifyOptions) (Report, error) {
	s, err := m.open(ctx)
	if err != nil {
		return Report{}, err
	}
	defer s.close()
	v := &verifier{session: s, VerifyOptions: opts}
	if v.stored, err = state.Find(ctx, s.Target, s.Name); err != nil {
		return Report{}, err
	}
	if err := v.prepare(ctx); err != nil {
		return Report{}, err
	}
	if s.lease, ctx, err = newLease(ctx, s.server, v.stored.ID); err != nil {
		return Report{}, err
	}
	err = causeOf(ctx, v.verify(ctx))
	return v.Report, err
}

type verifier struct {
	*session
	VerifyOptions
	Report
	stored state.State
	// expired holds the families, as table and name, whose copied cells may have expired.
	expired map[[2]string]bool
}

func (v *verifier) prepare(ctx context.Context) (err error) {
	switch {
	case v.stored.Layout == "" && v.Repair:
		return fmt.Errorf("the target has no migration %s to repair; widerow migrate run --resync makes it equal to the source", v.Name)
	case v.stored.Layout == "":
		err = v.bind(ctx)
	case !v.stored.Copied || v.stored.Resyncing:
		return errors.New("the copy has not finished; let widerow migrate run finish it first")
	default:
		if err = v.bindStored(ctx, v.stored); err == nil {
			err = v.checkShape(ctx)
		}
	}
	if err != nil {
		return err
	}
	return v.findExpired(ctx)
}

func (v *verifier) findExpired(ctx context.Context) error {
	v.expired = map[[2]string]bool{}
	age := time.Since(time.UnixMilli(v.stored.CopyStamp))
	for _, name := range v.model.Tables() {
		if name == v.model.LinkTable {
			continue
		}
		descriptor, err := v.Target.Table(ctx, name)
		if err != nil {
			return err
		}
		for _, f := range descriptor.Families {
			if f.TTL() > 0 && f.MinVersions() == 0 && age > f.TTL() {
				v.expired[[2]string{name, f.Name}] = true
				v.Logger.Warn("cells may have expired, so missing ones are not reported", "table", name, "family", f.Name)
			}
		}
	}
	return nil
}

func (v *verifier) verify(ctx context.Context) error {
	ranBefore, err := v.lease.locks.HeldByOther(ctx, v.lease.run)
	if err != nil {
		return err
	}
	var suspects compare.Suspects
	if err := v.firstLook(ctx, &suspects); err != nil || suspects.Empty() {
		return err
	}
	runs, err := v.lease.locks.HeldByOther(ctx, v.lease.run)
	switch {
	case err != nil:
		return err
	case ranBefore || runs || v.Repair:
		return v.exactLook(ctx, &suspects)
	}
	return v.plainLook(ctx, &suspects)
}

// firstLook compares everything, and holds up neither side.
func (v *verifier) firstLook(ctx context.Context, suspects *compare.Suspects) error {
	view, err := v.server.View(ctx, v.Workers)
	if err != nil {
		return err
	}
	defer view.Close()
	c := v.comparison(view)
	c.SkipLinks = v.stored.Layout == ""
	c.Found = func(d compare.RowDifference) error {
		if v.narrow(&d) {
			suspects.Add(d)
		}
		return nil
	}
	err = c.Run(ctx)
	v.Rows, v.Cells = c.Rows, c.Cells
	return err
}

// recheck returns a comparison that tells what differs among the suspects, as they
// are now, or else among all rows.
func (v *verifier) recheck(ctx context.Context, snap *source.Snapshot, suspects *compare.Suspects) (*compare.Comparison, error) {
	c := v.comparison(snap)
	c.SkipLinks = v.stored.Layout == ""
	c.Found = func(d compare.RowDifference) error {
		v.tell(&d)
		return nil
	}
	frozen, err := suspects.Freeze(ctx, v.Target)
	if frozen {
		c.Suspects = suspects
	}
	return c, err
}

// plainLook is the second look when nothing is applying the log. It writes nothing.
func (v *verifier) plainLook(ctx context.Context, suspects *compare.Suspects) error {
	view, err := v.server.View(ctx, v.Workers)
	if err != nil {
		return err
	}
	defer view.Close()
	c, err := v.recheck(ctx, view, suspects)
	if err != nil {
		return err
	}
	if err := c.Run(ctx); err != nil || v.stored.Mark.IsZero() {
		return err
	}
	end, err := v.server.LogEnd(ctx)
	v.Behind = v.stored.Applied.Before(end)
	return err
}

// exactLook is the second look as the migration's writer.
func (v *verifier) exactLook(ctx context.Context, suspects *compare.Suspects) (err error) {
	v.Logger.Info("taking a second look at the rows that differed, at an exact position of the log")
	if err := v.lease.borrow(ctx); err != nil {
		return err
	}
	if v.record, err = state.Claim(ctx, v.Target, v.Name); err != nil {
		return err
	}
	if now := v.record.State(); now.Layout != v.stored.Layout || now.Resyncing || !now.Copied {
		return errors.New("the migration was restarted meanwhile; verify again")
	}
	if err := apply.Recover(ctx, v.Target, v.record); err != nil {
		return explainStop(err)
	}
	snap, err := v.align(ctx)
	if err != nil {
		return err
	}
	defer snap.Close()
	if err := v.mendStaleAt(ctx, snap); err != nil {
		return err
	}
	c, err := v.recheck(ctx, snap, suspects)
	switch {
	case err != nil:
		return err
	case v.Repair:
		return v.mend(ctx, c, v.tell)
	case c.Suspects != nil:
		if err := v.lease.giveBack(ctx); err != nil {
			return err
		}
	}
	return c.Run(ctx)
}

// narrow leaves out the cells that may have expired, and reports whether anything is left.
func (v *verifier) narrow(d *compare.RowDifference) bool {
	d.Cells = slices.DeleteFunc(d.Cells, func(c compare.CellDifference) bool {
		return c.Got == nil && v.expired[[2]string{d.Target.Table, c.Want.Family}]
	})
	return len(d.Cells) > 0 || d.Collision != nil
}

// tell counts and passes on a row's differences, and reports whether there are any.
func (v *verifier) tell(d *compare.RowDifference) bool {
	if !v.narrow(d) {
		return false
	}
	if d.Target.Role == mapping.Links {
		v.Differences, v.Links = v.Differences+1, v.Links+1
		return true
	}
	found := func(difference Difference) {
		difference.Table, difference.Row = d.Target.Table, escape.Text(d.Key)
		if v.Differences++; v.Found != nil {
			v.Found(difference)
		}
	}
	if d.Collision != nil {
		found(Difference{Kind: Collision, Source: d.Collision.Error()})
	}
	for _, c := range d.Cells {
		kind := Different
		if c.Got == nil {
			kind = Missing
		} else if c.Want == nil {
			kind = Extra
		}
		found(Difference{Kind: kind, Column: c.Column().Family + ":" + escape.Text(c.Column().Qualifier), Source: show(d.Target, c.Want), Target: show(d.Target, c.Got)})
	}
	return true
}

// show prints a cell's value by its type, or as bytes if it is not one of that type.
func show(t *mapping.Target, c *cell.Cell) string {
	if c == nil {
		return ""
	}
	if family := t.Wide.Family(c.Family); t.Role == mapping.Data && family != nil {
		column := family.Column(c.Qualifier)
		if column == nil {
			column = family.Value
		}
		if column != nil && column.Codec.Encoding != value.Text {
			if v, err := column.Codec.Decode(c.Value); err == nil && !column.Type.Verbatim() {
				return column.Type.Format(v)
			}
		}
	}
	return escape.Text(c.Value)
}
