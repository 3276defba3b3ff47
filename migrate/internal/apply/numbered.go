package apply

import (
	"context"

	"github.com/widerow/widerow/migrate/internal/binlog"
	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/store"
)

// Equal rows of a table without a key are numbered from 1. An insert adds the next
// number and a delete takes away the highest, which the row's image holds. Doing that
// twice would be wrong, so wherever the target may not match the log, the table is
// compared instead.

// takeNumbered is [applier.take] for such a table.
func (a *applier) takeNumbered(ctx context.Context, table *mapping.Source, change binlog.Change, cascades bool) error {
	if change.Before != nil && cascades {
		if err := a.cascadeFrom(ctx, table, nil, change); err != nil {
			return err
		}
	}
	if change.Before != nil && change.After != nil && table.Digest(change.Before) == table.Digest(change.After) {
		return nil
	}
	if err := a.readCounts(ctx, table, change); err != nil {
		return err
	}
	if err := a.recount(ctx, table, change.Before, false); err != nil {
		return err
	}
	return a.recount(ctx, table, change.After, true)
}

// counted reports whether the changes of a table are to be counted.
func (a *applier) counted(table *mapping.Source) bool {
	return table.Numbered && table.Links != nil && !a.paused[table.Links]
}

// recount adds or removes one row.
func (a *applier) recount(ctx context.Context, table *mapping.Source, row source.Row, adds bool) error {
	if row == nil || !a.counted(table) {
		return nil
	}
	digest := table.Digest(row)
	key := sourceKey{table, string(digest[:])}
	count := a.cascade.counts[key]
	if !a.exact() || count == 0 && !adds {
		a.markStale([]string{table.Name})
		return nil
	}
	lastOf := func(count uint64) source.Row {
		if count == 0 {
			return nil
		}
		return table.Number(row, source.Ordinal{Digest: digest, N: count, Of: count})
	}
	last := binlog.Change{Before: lastOf(count)}
	if adds {
		a.cascade.counts[key], last.After = count+1, lastOf(count+1)
		a.transaction.note(table, []byte(last.After.Ordinal().String()), nil, last.After)
	} else {
		a.cascade.counts[key], last.After = count-1, lastOf(count-1)
		a.transaction.note(table, []byte(last.Before.Ordinal().String()), last.Before, nil)
	}
	return a.relink(ctx, table, last)
}

// readCounts finds, in one request, how many rows there are like those of the changes.
func (a *applier) readCounts(ctx context.Context, table *mapping.Source, changes ...binlog.Change) error {
	if !a.counted(table) {
		return nil
	}
	var keys []sourceKey
	var gets []store.Get
	for _, change := range changes {
		for _, row := range []source.Row{change.Before, change.After} {
			if row == nil {
				continue
			}
			digest := table.Digest(row)
			key := sourceKey{table, string(digest[:])}
			if _, known := a.cascade.counts[key]; !known {
				keys, gets = append(keys, key), append(gets, store.Get{Row: table.ImageKey(digest[:])})
				a.cascade.counts[key] = 0
			}
		}
	}
	if len(gets) == 0 {
		return nil
	}
	images, err := a.Store.GetMany(ctx, table.Links.Table, gets)
	for i := 0; i < len(images) && err == nil; i++ {
		if !images[i].Empty() {
			_, a.cascade.counts[keys[i]], err = table.ReadImage(images[i].Cells[0].Value)
		}
	}
	return err
}
