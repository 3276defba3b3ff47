package typed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

const (
	// batchSize is how many rows go into one request.
	batchSize = 500
	// maxAttempts ends a write that other processes keep getting ahead of.
	maxAttempts = 1000
	// maxClockWait is how long a write waits for the clock to reach its stamp, so
	// that a hot row does not run ahead and hide other clients' writes.
	maxClockWait = 5 * time.Millisecond
)

// Edit is a change of one row that depends on its current cells.
type Edit struct {
	Key []byte
	// Change returns the puts and the DeleteColumn and DeleteFamily markers to
	// write; none leaves the row alone. It may run more than once. The stamp is
	// above the row's cells and past deletes, and stands in for [cell.Latest].
	Change func(row cell.Row, stamp int64) ([]cell.Cell, error)
}

// EditOptions apply to all edits of a call.
type EditOptions struct {
	// Versions is how many versions of a column Change sees. Zero means one.
	Versions int
	// Replica is for a copy of another database, which has enforced unique values
	// itself, and whose copier writes both sides of a mirror.
	Replica bool
}

// job is an edit on its way through the steps.
type job struct {
	Edit
	reindex   bool     // write all of the row's entries, changed or not
	mirroring bool     // it carries out an intent
	unclaimed bool     // leave unique values alone
	floor     int64    // the least stamp
	leftovers [][]byte // entries to delete, unless the row ends up with them

	token    []byte
	attempts int
	unsure   *revision // what an attempt with no reply was based on
	done     bool
	err      error

	attempt
}

func (j *job) end(err error) { j.done, j.err = true, err }

// Edit makes each edit atomically, and keeps indexes and mirrors. Edits of one
// row apply in order. [store.ItemError] gives the error of each.
func (t *Table) Edit(ctx context.Context, options EditOptions, edits ...Edit) error {
	jobs := make([]*job, len(edits))
	for i, e := range edits {
		jobs[i] = &job{Edit: e}
	}
	if len(jobs) == 1 {
		return t.locks.during(ctx, edits[0].Key, func() error { return t.run(ctx, options, jobs) })
	}
	return t.run(ctx, options, jobs)
}

func (t *Table) run(ctx context.Context, options EditOptions, jobs []*job) error {
	errs := make([]error, 0, len(jobs))
	for batch := range slices.Chunk(jobs, batchSize) {
		for waiting := slices.Clone(batch); len(waiting) > 0; waiting = slices.DeleteFunc(waiting, func(j *job) bool { return j.done }) {
			first := firstOfEachRow(waiting)
			if err := t.round(ctx, options, first); err != nil {
				for _, j := range first {
					if !j.done {
						j.end(err)
					}
				}
			}
		}
		for _, j := range batch {
			if j.err != nil && j.unsure != nil && !errors.Is(j.err, store.ErrOutcomeUnknown) {
				j.err = fmt.Errorf("%w: %w", store.ErrOutcomeUnknown, j.err)
			}
			errs = append(errs, j.err)
		}
	}
	return store.NewBatchError(errs)
}

// firstError reduces the error of a batch to that of its first failed item.
func firstError(err error) error {
	if batch, ok := errors.AsType[*store.BatchError](err); ok {
		return batch.Unwrap()[0]
	}
	return err
}

func firstOfEachRow(jobs []*job) (first []*job) {
	seen := make(map[string]bool, len(jobs))
	for _, j := range jobs {
		if !seen[string(j.Key)] {
			seen[string(j.Key)], first = true, append(first, j)
		}
	}
	return first
}

// inPlay returns the jobs that have neither ended nor been put off to the next round.
func inPlay(jobs []*job) []*job {
	return slices.DeleteFunc(slices.Clone(jobs), func(j *job) bool { return j.done || j.again })
}

// round makes one attempt at each job.
func (t *Table) round(ctx context.Context, options EditOptions, jobs []*job) error {
	if tries := jobs[0].attempts; tries > 1 {
		if err := sleep(ctx, rand.N(time.Millisecond<<min(tries, 7))); err != nil {
			return err
		}
	}
	v, err := t.view(ctx)
	if err != nil {
		return err
	}
	keys := make([][]byte, len(jobs))
	for i, j := range jobs {
		keys[i] = j.Key
	}
	rows, err := t.getRows(ctx, t.name, keys, store.Select{Versions: options.Versions})
	for i, j := range jobs {
		j.attempt = attempt{}
		if err := store.ItemError(err, i); err != nil {
			j.end(err)
		} else if err := t.prepare(ctx, v, options, j, rows[i]); err != nil {
			j.end(err)
		}
	}
	t.tidy(ctx, jobs)
	t.claim(ctx, v, options, inPlay(jobs))
	t.putEntries(ctx, v, inPlay(jobs))
	if now, err := t.view(ctx); err != nil || now.text != v.text {
		return err
	}
	committed := t.commit(ctx, v, inPlay(jobs))
	t.dropLeftovers(ctx, committed)
	t.afterCommit(ctx, v, options, committed)
	return nil
}

// tidy removes the entries of earlier attempts for jobs that ended without
// another. Their stamps may be ahead of the row, so it takes a write of the row.
func (t *Table) tidy(ctx context.Context, jobs []*job) {
	var writes []*job
	for _, j := range jobs {
		if j.done && j.attempts > 1 && len(j.leftovers) > 0 && !j.reindex {
			write := reindexJob(j.Key)
			write.unclaimed, write.leftovers, write.floor = true, j.leftovers, j.floor
			writes = append(writes, write)
		}
	}
	_ = t.run(ctx, EditOptions{}, writes) // an entry that stays is harmless
}

func (t *Table) putEntries(ctx context.Context, v *view, jobs []*job) {
	var puts []store.Mutation
	var owners []*job
	for _, j := range jobs {
		for _, entry := range j.added {
			puts, owners = append(puts, store.Mutation{Row: entry.Key, Cells: entry.Cells}), append(owners, j)
			j.leftovers = append(j.leftovers, entry.Key) // should this attempt fail
		}
	}
	if len(puts) == 0 {
		return
	}
	_, err := t.st.Batch(ctx, layout.IndexTable(v.Name), puts)
	for i, j := range owners {
		if err := store.ItemError(err, i); err != nil {
			j.end(t.indexError(err))
		}
	}
}

func (t *Table) indexError(err error) error {
	if errors.Is(err, store.ErrNoTable) {
		return fmt.Errorf("table %q has lost its indexes; run widerow index rebuild: %w", t.name, err)
	}
	return err
}

// commit changes the rows, and returns the jobs that succeeded.
func (t *Table) commit(ctx context.Context, v *view, jobs []*job) (committed []*job) {
	if len(jobs) == 0 {
		return nil
	}
	changes, latest := make([]store.Change, len(jobs)), int64(0)
	for i, j := range jobs {
		changes[i], latest = j.change(v), max(latest, j.stamp)
	}
	awaitStamp(latest)
	outcomes, err := t.st.Apply(ctx, t.name, changes...)
	for i, j := range jobs {
		switch err := store.ItemError(err, i); {
		case errors.Is(err, store.ErrOutcomeUnknown) && !v.Plain:
			if base := j.base; j.unsure == nil {
				j.unsure = &base
			}
		case err != nil:
			j.end(err)
		case outcomes[i].Applied:
			j.done, j.unsure, committed = true, nil, append(committed, j)
		}
	}
	if v.Plain { // no revision keeps the next write's stamp above this one's markers
		awaitStamp(latest + 1)
	}
	return committed
}

func awaitStamp(stamp int64) {
	if wait := time.Until(time.UnixMilli(stamp)); wait <= maxClockWait {
		time.Sleep(wait)
	}
}

func (t *Table) dropLeftovers(ctx context.Context, jobs []*job) {
	var deletes []store.Mutation
	for _, j := range jobs {
		for _, key := range j.leftovers {
			if !j.entries[string(key)] {
				deletes = append(deletes, store.Delete(key).DeleteColumn(layout.IndexFamily, nil, j.stamp))
			}
		}
	}
	if len(deletes) > 0 {
		// An entry that stays costs a reader one look, until the next rebuild.
		_, _ = t.st.Batch(ctx, layout.IndexTable(t.name), deletes)
	}
}

func (t *Table) afterCommit(ctx context.Context, v *view, options EditOptions, jobs []*job) {
	var intents []intent
	var late []*job
	// A write that outlasted its lease may have passed the builder of a new index.
	now, err := t.view(ctx)
	for _, j := range jobs {
		intents = append(intents, j.intents...)
		if err == nil && now.text != v.text && len(now.Indexes) > 0 {
			late = append(late, reindexJob(j.Key))
		}
	}
	if len(late) > 0 && t.run(ctx, options, late) != nil {
		_ = MarkStale(ctx, t.st, t.name) // the write itself has succeeded
	}
	if err := t.finish(ctx, intents); err != nil {
		for _, j := range jobs {
			if len(j.intents) > 0 {
				j.err = fmt.Errorf("%w: %w", ErrUnfinished, err)
			}
		}
	}
}

func reindexJob(key []byte) *job {
	return &job{reindex: true, Edit: Edit{key, func(cell.Row, int64) ([]cell.Cell, error) { return nil, nil }}}
}
