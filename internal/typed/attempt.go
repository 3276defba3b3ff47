package typed

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// attempt is what a job means to write, given one reading of its row.
type attempt struct {
	base    revision
	stamp   int64
	cells   []cell.Cell
	entries map[string]bool // all that the row will have
	added   []cell.Row
	claims  []claim
	intents []intent
	again   bool // start again in the next round
}

// prepare works out the job's attempt, or ends the job if there is nothing to do.
func (t *Table) prepare(ctx context.Context, v *view, options EditOptions, j *job, row cell.Row) (err error) {
	j.base = revisionOf(row)
	if err := j.base.check(j.Key); err != nil {
		return err
	}
	var unfinished error
	if !j.mirroring { // two tables that mirror into each other would recurse
		unfinished = t.finish(ctx, intentsIn(row))
	}
	switch j.attempts++; {
	case j.token == nil:
		j.token = newToken()
	case j.base.has(j.token): // an earlier attempt did succeed
		if j.done, j.unsure = true, nil; unfinished != nil {
			return fmt.Errorf("%w: %w", ErrUnfinished, unfinished)
		}
		return nil
	case j.unsure != nil && !j.base.follows(*j.unsure):
		return fmt.Errorf("table %q, row %q: %w", t.name, j.Key, store.ErrOutcomeUnknown)
	case j.attempts > maxAttempts:
		return fmt.Errorf("table %q, row %q: other writers kept changing it: %w", t.name, j.Key, store.ErrBusy)
	case j.unsure != nil && !bytes.Equal(j.base.content, j.unsure.content):
		j.unsure = nil // it has not been applied, and no longer can be
	}
	if unfinished != nil {
		return fmt.Errorf("finishing an earlier write's mirror: %w", unfinished)
	}
	if err := j.callChange(row); err != nil {
		return err
	}
	if j.done = len(j.cells) == 0 && !j.reindex && !j.mirroring; j.done {
		return nil
	}
	if !options.Replica && !j.mirroring {
		if err := t.planMirrors(ctx, v, j, row); err != nil {
			return err
		}
	}
	return j.planEntries(v, row)
}

func (j *job) callChange(row cell.Row) error {
	stamp := max(j.base.nextStamp(), j.floor)
	cells, err := j.Change(row, stamp)
	if err != nil {
		return err
	}
	j.stamp, j.cells = stamp, slices.Clone(cells)
	for i := range j.cells {
		c := &j.cells[i]
		if c.Kind != cell.Put && c.Kind != cell.DeleteColumn && c.Kind != cell.DeleteFamily || c.Family == "" {
			return store.Invalidf("row %q: an edit takes puts, and DeleteColumn and DeleteFamily markers, each with a family", j.Key)
		}
		if c.Timestamp == cell.Latest {
			c.Timestamp = stamp
		}
		j.stamp = max(j.stamp, c.Timestamp)
	}
	j.floor = j.stamp
	return nil
}

func (j *job) planEntries(v *view, row cell.Row) error {
	if len(v.Indexes) == 0 {
		return nil
	}
	before, _ := v.DecodeFields(row, v.indexed) // an unreadable row has no entries, and may be overwritten
	after, err := v.DecodeFields(rowAfter(row, j.cells), v.indexed)
	if err != nil {
		return err
	}
	// Entries expire with the table's cells, so each write renews them.
	renew := j.reindex || v.lifetime > 0
	// A backdated put may lie under a marker that no read shows, and change nothing.
	backdated := slices.ContainsFunc(j.cells, func(c cell.Cell) bool {
		if c.Kind != cell.Put || c.Timestamp > j.base.stamp {
			return false
		}
		_, visible := row.Newest(c.Family, c.Qualifier)
		return !visible
	})
	j.entries = map[string]bool{}
	for _, x := range v.Indexes {
		old, key := x.EntryKey(j.Key, before), x.EntryKey(j.Key, after)
		if old != nil && !backdated {
			j.leftovers = append(j.leftovers, old)
		}
		j.entries[string(key)] = true
		if key != nil && (renew || !bytes.Equal(old, key)) {
			entry, err := x.Entry(key, j.Key, j.stamp)
			if err != nil {
				return fmt.Errorf("table %q, row (%s): %w", v.Name, v.Recipe.Describe(after), err)
			}
			j.added = append(j.added, entry)
		}
		if key := x.ClaimKey(after); key != nil && !j.unclaimed && (renew || !bytes.Equal(x.ClaimKey(before), key)) {
			j.claims = append(j.claims, claim{job: j, index: x, key: key, values: x.Values(after)})
		}
	}
	return nil
}

// change returns the one atomic write of the data row.
func (j *job) change(v *view) store.Change {
	put, markers := store.Put(j.Key), store.Delete(j.Key)
	for _, c := range j.cells {
		if c.Kind == cell.Put {
			put.Cells = append(put.Cells, c)
		} else {
			markers.Cells = append(markers.Cells, c)
		}
	}
	var change store.Change
	if !v.Plain {
		advance := j.base.advance(j.Key, j.token, j.stamp)
		change.If, put.Cells = advance.If, append(put.Cells, advance.Mutations[0].Cells...)
	}
	for _, i := range j.intents {
		put = put.SetAt(layout.Reserved, i.qualifier(), i.stamp, nil)
	}
	for _, m := range []store.Mutation{markers, put} {
		if m.Durability = v.durability; len(m.Cells) > 0 {
			change.Mutations = append(change.Mutations, m)
		}
	}
	return change
}
