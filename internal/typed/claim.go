package typed

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// claim is a job's bid for a unique value.
//
// A claim row names the one data row that may have the value. It is never given
// back: whoever wants the value next finds that the owner does not have it,
// advances the owner's revision so that a write in flight fails, and takes over.
type claim struct {
	job    *job
	index  *layout.Index
	key    []byte
	values []any
	stored cell.Row
}

// claim takes the jobs' unique values. A job that cannot have one ends, and one
// that loses a race starts again.
func (t *Table) claim(ctx context.Context, v *view, options EditOptions, jobs []*job) {
	var claims []claim
	var keys [][]byte
	wanted := map[string]bool{}
	for _, j := range jobs {
		// Of two rows that want one value, the first goes first.
		if j.again = slices.ContainsFunc(j.claims, func(c claim) bool { return wanted[string(c.key)] }); j.again {
			continue
		}
		for _, c := range j.claims {
			wanted[string(c.key)], claims, keys = true, append(claims, c), append(keys, c.key)
		}
	}
	rows, err := t.getRows(ctx, layout.IndexTable(t.name), keys, store.Select{})
	for i := range claims {
		if claims[i].stored = rows[i]; store.ItemError(err, i) != nil {
			claims[i].job.end(t.indexError(store.ItemError(err, i)))
		}
	}
	if !options.Replica {
		t.fenceOwners(ctx, v, liveClaims(claims))
	}
	claims = liveClaims(claims)
	changes := make([]store.Change, len(claims))
	for i, c := range claims {
		held, _ := c.stored.Newest(layout.IndexFamily, nil)
		mine := layout.Claim(c.key, c.job.Key, rand.Uint64(), max(c.job.stamp, held.Timestamp+1))
		changes[i] = store.Change{
			If:        &store.Condition{Family: layout.IndexFamily, Value: held.Value},
			Mutations: []store.Mutation{{Row: mine.Key, Cells: mine.Cells}},
		}
	}
	t.applyFor(ctx, layout.IndexTable(t.name), claims, changes)
}

func liveClaims(claims []claim) []claim {
	return slices.DeleteFunc(slices.Clone(claims), func(c claim) bool { return c.job.done || c.job.again })
}

// fenceOwners makes sure that no other row has, or is about to have, the values.
func (t *Table) fenceOwners(ctx context.Context, v *view, claims []claim) {
	var contested, fenced []claim
	var owners [][]byte
	for _, c := range claims {
		if c.stored.Empty() {
			continue
		}
		if owner, err := layout.Owner(c.stored); err != nil {
			c.job.end(err)
		} else if !bytes.Equal(owner, c.job.Key) {
			contested, owners = append(contested, c), append(owners, owner)
		}
	}
	var fences []store.Change
	rows, readErr := t.getRows(ctx, t.name, owners, store.Select{})
	for i, c := range contested {
		owner, err := v.DecodeFields(rows[i], v.indexed)
		switch {
		case store.ItemError(readErr, i) != nil:
			c.job.end(store.ItemError(readErr, i))
		case err != nil:
			c.job.end(err)
		case bytes.Equal(c.index.ClaimKey(owner), c.key):
			c.job.end(fmt.Errorf("table %q, index %q, %s: %w", t.name, c.index.Name, c.index.Recipe.Describe(c.values), ErrDuplicate))
		default:
			r := revisionOf(rows[i])
			fence := r.advance(owners[i], newToken(), r.nextStamp())
			fence.Mutations[0].Durability = v.durability
			fenced, fences = append(fenced, c), append(fences, fence)
		}
	}
	t.applyFor(ctx, t.name, fenced, fences)
}

// applyFor makes one conditional change for each claim.
func (t *Table) applyFor(ctx context.Context, table string, claims []claim, changes []store.Change) {
	if len(changes) == 0 {
		return
	}
	outcomes, err := t.st.Apply(ctx, table, changes...)
	for i, c := range claims {
		switch err := store.ItemError(err, i); {
		case err != nil && !errors.Is(err, store.ErrOutcomeUnknown):
			c.job.end(err)
		case err != nil || !outcomes[i].Applied:
			c.job.again = true
		}
	}
}
