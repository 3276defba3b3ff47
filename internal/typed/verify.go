package typed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// Problem is a way in which an index and its table disagree.
type Problem string

// The problems. Only Stray leaves queries right.
const (
	Missing    Problem = "missing"    // a row lacks its entry or its claim
	Stray      Problem = "stray"      // an entry has no row with its values
	Duplicate  Problem = "duplicate"  // two rows share a unique value
	Unreadable Problem = "unreadable" // a row does not match the schema
)

// Fault is one problem with one row.
type Fault struct {
	Problem Problem
	Index   string
	Row     []byte
	Detail  string

	key   []byte // of the entry or the claim
	stamp int64  // of a stray entry, or the least that a missing one needs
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

// inspection is one pass over a table and then over its indexes.
type inspection struct {
	*Table
	v     *view
	tally Tally
	Observer
	// repair mends the faults of one batch, and returns them as they turned out.
	repair func(context.Context, []Fault) ([]Fault, error)
}

// Verify compares the table with its indexes, both ways, and reports each fault.
// It changes nothing, and looks twice at what a write in flight could explain.
func (t *Table) Verify(ctx context.Context, o Observer) (Tally, error) {
	v, err := t.reload(ctx, nil)
	if err != nil {
		return Tally{}, err
	}
	in := &inspection{Table: t, v: v, Observer: o}
	err = in.run(ctx)
	return in.tally, err
}

func (in *inspection) run(ctx context.Context) error {
	in.tally.Faults = map[Problem]int64{}
	if len(in.v.Indexes) == 0 {
		return nil
	}
	scan := store.Scan{Select: store.Select{Filter: valuesOnlyOf(in.v.Table, in.v.indexed)}}
	for rows, err := range batches(in.st.Scan(ctx, in.name, scan), batchSize) {
		if err == nil {
			in.tally.Rows += int64(len(slices.DeleteFunc(slices.Clone(rows), func(r cell.Row) bool { return !layout.Exists(r.Cells) })))
			err = in.inspect(ctx, in.name, rows, in.checkRows)
		}
		if err != nil {
			return in.indexError(err)
		}
	}
	for _, x := range in.v.Indexes {
		check := func(ctx context.Context, entries []cell.Row) ([]Fault, error) { return in.checkOwners(ctx, x, entries) }
		for entries, err := range batches(in.st.Scan(ctx, layout.IndexTable(in.name), store.Prefix(x.Prefix(layout.EntryKind))), batchSize) {
			if err == nil {
				in.tally.Entries += int64(len(entries))
				err = in.inspect(ctx, layout.IndexTable(in.name), entries, check)
			}
			if err != nil {
				return in.indexError(err)
			}
		}
	}
	return nil
}

// settleTime is what a second look leaves a write in flight to finish.
const settleTime = 50 * time.Millisecond

// inspect checks one batch of a table's rows, and reports or repairs its faults.
func (in *inspection) inspect(ctx context.Context, table string, rows []cell.Row, check func(context.Context, []cell.Row) ([]Fault, error)) error {
	faults, err := check(ctx, rows)
	if err == nil && len(faults) > 0 {
		if in.repair != nil {
			faults, err = in.repair(ctx, faults)
		} else {
			faults, err = in.confirm(ctx, table, rows, faults)
		}
	}
	if err != nil {
		return err
	}
	for _, f := range faults {
		if in.tally.Faults[f.Problem]++; in.Fault != nil {
			in.Fault(f)
		}
	}
	if in.Progress != nil {
		in.Progress(in.tally)
	}
	return nil
}

// confirm drops the faults of rows that have been written since they were read,
// and of entries whose write has arrived since.
func (in *inspection) confirm(ctx context.Context, table string, rows []cell.Row, faults []Fault) ([]Fault, error) {
	stray := faults[0].Problem == Stray
	if stray && slices.ContainsFunc(faults, func(f Fault) bool { return time.Since(time.UnixMilli(f.stamp)) < time.Minute }) {
		if err := sleep(ctx, settleTime); err != nil {
			return nil, err
		}
	}
	stamps, keys := map[string]int64{}, make([][]byte, len(faults))
	for _, row := range rows {
		stamps[string(row.Key)] = revisionOf(row).newest
	}
	for i, f := range faults {
		if keys[i] = f.Row; stray {
			keys[i] = f.key
		}
	}
	again, err := in.getRows(ctx, table, keys, store.Select{})
	var confirmed []Fault
	for i := 0; i < len(faults) && err == nil; i++ {
		f, stands := faults[i], revisionOf(again[i]).newest == stamps[string(keys[i])]
		if stands && stray {
			var still []Fault
			still, err = in.checkOwners(ctx, in.v.Index(f.Index), again[i:i+1])
			stands = len(still) > 0
		}
		if stands {
			confirmed = append(confirmed, f)
		}
	}
	return confirmed, err
}

// checkRows finds the data rows that lack an entry or a claim.
func (in *inspection) checkRows(ctx context.Context, rows []cell.Row) (faults []Fault, _ error) {
	var needed []Fault
	var keys [][]byte
	for _, row := range rows {
		r, err := in.v.DecodeFields(row, in.v.indexed)
		if err != nil {
			faults = append(faults, Fault{Problem: Unreadable, Row: row.Key, Detail: err.Error()})
		}
		for _, x := range in.v.Indexes {
			for _, key := range [][]byte{x.EntryKey(row.Key, r), x.ClaimKey(r)} {
				if key != nil {
					keys = append(keys, key[:min(len(key), layout.MaxEntry+1)]) // a longer one is missing
					needed = append(needed, Fault{Problem: Missing, Index: x.Name, Row: row.Key, key: key, stamp: in.leastStamp(x, row)})
				}
			}
		}
	}
	found, err := in.getRows(ctx, layout.IndexTable(in.name), keys, store.Select{})
	for i := 0; i < len(needed) && err == nil; i++ {
		f := needed[i]
		owner, _ := layout.Owner(found[i])
		own := bytes.Equal(owner, f.Row)
		if own && found[i].Cells[0].Timestamp >= f.stamp {
			continue
		}
		if owner != nil && !own {
			var stale []Fault
			if stale, err = in.checkOwners(ctx, in.v.Index(f.Index), found[i:i+1]); len(stale) == 0 {
				f.Problem, f.Detail = Duplicate, fmt.Sprintf("row %q has the same value", owner)
			}
		}
		if n := len(faults) - 1; n >= 0 && faults[n].Index == f.Index && bytes.Equal(faults[n].Row, f.Row) {
			faults = faults[:n] // one fault stands for both the entry and the claim
		}
		faults = append(faults, f)
	}
	return faults, err
}

// leastStamp returns the stamp below which an entry would expire before its first
// field does. A field of the key lasts as long as the row.
func (in *inspection) leastStamp(x *layout.Index, row cell.Row) (stamp int64) {
	first := x.Fields[0]
	for _, c := range row.Cells {
		if in.v.lifetime > 0 && layout.Substantial(c) && (first.Family == nil || in.v.FieldOf(&c) == first) {
			stamp = max(stamp, c.Timestamp)
		}
	}
	return stamp
}

// checkOwners finds the entries or claims whose row does not have their values.
func (in *inspection) checkOwners(ctx context.Context, x *layout.Index, entries []cell.Row) (faults []Fault, err error) {
	owners := make([][]byte, len(entries))
	for i, entry := range entries {
		if owners[i], err = layout.Owner(entry); err != nil {
			return nil, err
		}
	}
	rows, err := in.getRows(ctx, in.name, owners, store.Select{Filter: valuesOnlyOf(in.v.Table, in.v.indexed)})
	for i, entry := range entries {
		r, unreadable := in.v.DecodeFields(rows[i], in.v.indexed) // checkRows reports that
		if unreadable == nil && !bytes.Equal(x.EntryKey(owners[i], r), entry.Key) && !bytes.Equal(x.ClaimKey(r), entry.Key) {
			faults = append(faults, Fault{Problem: Stray, Index: x.Name, Row: owners[i], key: entry.Key, stamp: entry.Cells[0].Timestamp})
		}
	}
	return faults, err
}

// batches groups a sequence's items. An error comes after the items before it.
func batches[T any](items iter.Seq2[T, error], size int) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		var batch []T
		var failure error
		for item, err := range items {
			if failure = err; err != nil {
				break
			}
			if batch = append(batch, item); len(batch) == size {
				if !yield(batch, nil) {
					return
				}
				batch = nil
			}
		}
		if (len(batch) == 0 || yield(batch, nil)) && failure != nil {
			yield(nil, failure)
		}
	}
}

// problemOf returns what a failed repair says about its row, if anything.
func problemOf(err error) Problem {
	switch {
	case errors.Is(err, ErrDuplicate):
		return Duplicate
	case errors.Is(err, layout.ErrMismatch), errors.Is(err, store.ErrInvalid):
		return Unreadable
	}
	return ""
}
