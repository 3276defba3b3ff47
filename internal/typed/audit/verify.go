package audit

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rows"
	"github.com/widerow/widerow/store"
)

// Problem is a way in which a table and an index or a mirror disagree.
type Problem string

// The problems.
const (
	Missing    Problem = "missing"    // a row lacks its entry, its claim or its copy in a mirror
	Stray      Problem = "stray"      // an entry or a copy has no row with its values
	Duplicate  Problem = "duplicate"  // two rows share a unique value
	Unreadable Problem = "unreadable" // a row does not match the schema
)

// Fault is one problem with one row.
type Fault struct {
	Problem Problem
	Index   string // or the label of a mirror
	Row     []byte
	Detail  string

	entry *derive.Entry
	place *derive.Place
}

// Mendable reports whether a rebuild removes the fault.
func (f Fault) Mendable() bool { return f.Problem == Missing || f.Problem == Stray }

func (f Fault) identity() string {
	id := fmt.Sprintf("%s %q %q", f.Problem, f.Index, f.Row)
	if f.entry != nil {
		id += string(f.entry.Key)
	} else if f.place != nil {
		id += string(f.place.Subject)
	}
	return id
}

// Tally sums up a pass over a table and its indexes.
type Tally struct {
	Rows, Entries int64
	Faults        map[Problem]int64
}

// String lists the counts, faults included.
func (t Tally) String() string {
	text := fmt.Sprintf("%s, %s", plural.Of(t.Rows, "row"), plural.Of(t.Entries, "index entry"))
	for _, problem := range slices.Sorted(maps.Keys(t.Faults)) {
		text += fmt.Sprintf(", %d %s", t.Faults[problem], problem)
	}
	return text
}

// Observer follows a pass. Either function may be nil.
type Observer struct {
	Fault    func(Fault)
	Progress func(Tally)
}

// pass goes over a table, then its indexes, then its mirrors.
type pass struct {
	checker
	Observer
	tally Tally
	// fixed says that the reads are of one moment, so that no write in flight explains a fault.
	fixed bool
	// mender, unless nil, is asked to mend the faults.
	mender store.Data
	// spared are the mirrors that may hold more than their source.
	spared []*derive.Mirror
}

// Verify compares a table with its indexes and mirrors, both ways, and reports each
// fault. It changes nothing.
func Verify(ctx context.Context, st store.Store, table string, o Observer) (Tally, error) {
	return verify(ctx, st, table, o, func(r *derive.Rules) *derive.Rules { return r })
}

// VerifyIndexes is [Verify] without the mirrors.
func VerifyIndexes(ctx context.Context, st store.Store, table string, o Observer) (Tally, error) {
	return verify(ctx, st, table, o, func(r *derive.Rules) *derive.Rules { return r.WithMirrors(nil) })
}

func verify(ctx context.Context, st store.Store, table string, o Observer, narrow func(*derive.Rules) *derive.Rules) (_ Tally, err error) {
	view, fixed, err := rows.Moment(ctx, st)
	if err != nil {
		return Tally{}, err
	}
	defer func() { err = errors.Join(err, view.Close()) }()
	r, err := Load(ctx, view, table)
	if err == nil {
		_, err = Ready(ctx, view, r) // on HBase, this catches up with direct writers
	}
	if err != nil {
		return Tally{}, err
	}
	r = narrow(r)
	for _, m := range r.Mirrors {
		if m.Err != nil {
			return Tally{}, m.Err
		}
	}
	p := &pass{checker: checker{view, r}, Observer: o, fixed: fixed}
	err = p.run(ctx)
	return p.tally, err
}

func (p *pass) run(ctx context.Context) error {
	p.tally.Faults = map[Problem]int64{}
	if !p.rules.Derives() {
		return nil
	}
	own := func(ctx context.Context, batch []cell.Row) ([]Fault, error) { return p.checkRows(ctx, batch, nil) }
	err := p.inspect(ctx, p.rules.Name, store.Scan{Select: p.selection()}, own, func(row cell.Row) {
		if layout.Exists(row.Cells) {
			p.tally.Rows++
		}
	})
	for _, x := range p.rules.Indexes {
		check := func(ctx context.Context, batch []cell.Row) ([]Fault, error) { return p.checkEntries(ctx, x, batch) }
		if err == nil {
			err = p.inspect(ctx, layout.IndexTable(p.rules.Name), store.Prefix(x.Prefix(layout.EntryKind)), check, func(cell.Row) { p.tally.Entries++ })
		}
		if err == nil && x.Unique {
			err = p.inspect(ctx, layout.IndexTable(p.rules.Name), store.Prefix(x.Prefix(layout.ClaimKind)), check, func(cell.Row) {})
		}
	}
	for _, m := range p.rules.Mirrors {
		check := func(ctx context.Context, batch []cell.Row) ([]Fault, error) {
			batch, err := withoutOthers(ctx, p.st, m, batch)
			if err != nil {
				return nil, err
			}
			return p.checkCopies(ctx, m, batch)
		}
		if err == nil && !slices.Contains(p.spared, m) {
			err = p.inspect(ctx, m.Table, store.Scan{}, check, func(cell.Row) {})
		}
	}
	return err
}

type check func(context.Context, []cell.Row) ([]Fault, error)

// inspect checks the rows of a scan, and reports and perhaps mends their faults.
func (p *pass) inspect(ctx context.Context, table string, scan store.Scan, check check, count func(cell.Row)) error {
	return rows.EachBatch(ctx, p.st, table, scan, func(batch []cell.Row) error {
		faults, err := check(ctx, batch)
		if err == nil && p.mender != nil {
			err = mend(ctx, p.mender, p.rules.Name, faults)
		}
		if err == nil && !p.fixed {
			faults, err = p.confirm(ctx, faults, func() ([]Fault, error) {
				again, err := rows.Get(ctx, p.st, table, rows.Keys(batch), scan.Select)
				if err != nil {
					return nil, err
				}
				return check(ctx, again)
			})
		}
		if err != nil {
			return err
		}
		for _, row := range batch {
			count(row)
		}
		for _, f := range faults {
			if p.tally.Faults[f.Problem]++; p.Fault != nil {
				p.Fault(f)
			}
		}
		if p.Progress != nil {
			p.Progress(p.tally)
		}
		return nil
	})
}

// confirm drops the faults that a write in flight explains, by looking again.
func (p *pass) confirm(ctx context.Context, faults []Fault, look func() ([]Fault, error)) ([]Fault, error) {
	doubtful := func(f Fault) bool { return p.mender == nil || f.Problem == Duplicate }
	for _, pause := range []time.Duration{20 * time.Millisecond, 200 * time.Millisecond} {
		if !slices.ContainsFunc(faults, doubtful) {
			break
		}
		if err := rows.Pause(ctx, pause); err != nil {
			return nil, err
		}
		again, err := look()
		if err != nil {
			return nil, err
		}
		stands := map[string]bool{}
		for _, f := range again {
			stands[f.identity()] = true
		}
		faults = slices.DeleteFunc(faults, func(f Fault) bool { return doubtful(f) && !stands[f.identity()] })
	}
	return faults, nil
}

// HoldsStrays reports whether filling a new mirror would remove anything from its table.
// The source may be yet to be created.
func HoldsStrays(ctx context.Context, st store.Reader, r *derive.Rules, m *derive.Mirror) (bool, error) {
	errFound := errors.New("found")
	if m.Err != nil {
		return false, nil
	}
	_, missing := st.Table(ctx, r.Name)
	err := rows.EachBatch(ctx, st, m.Table, store.Scan{}, func(batch []cell.Row) error {
		batch, err := withoutOthers(ctx, st, m, batch)
		if err != nil || !slices.ContainsFunc(batch, func(row cell.Row) bool { return len(m.Origins(row)) > 0 }) {
			return err
		}
		if errors.Is(missing, store.ErrNoTable) {
			return errFound
		}
		faults, err := checker{st, r}.checkCopies(ctx, m, batch)
		if len(faults) > 0 || errors.Is(err, store.ErrNoFamily) {
			return errFound
		}
		return err
	})
	if errors.Is(err, errFound) || errors.Is(err, store.ErrNoTable) {
		return errors.Is(err, errFound), nil
	}
	return false, err
}
