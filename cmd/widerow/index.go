package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/cli/progress"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/store"
)

type indexCmd struct {
	Verify  indexVerifyCmd  `cmd:"" help:"Compare a table with its indexes and mirrors, and list what differs."`
	Rebuild indexRebuildCmd `cmd:"" help:"Mend a table's indexes and mirrors while it stays in use."`
}

// typedTableArg gives a table argument and --store to the command that embeds it.
type typedTableArg struct {
	storeFlag
	Table string `arg:"" help:"Table that has a schema."`
}

func (a typedTableArg) with(ctx context.Context, std *stdio, work func(*typed.Table) error) (err error) {
	db, err := a.openExisting(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	table, err := typed.Open(ctx, db, a.Table)
	if err != nil {
		return err
	}
	return work(table)
}

// indexPass is [audit.Verify] or [audit.Rebuild].
type indexPass func(context.Context, store.Store, string, audit.Observer) (audit.Tally, error)

// inspect runs a pass over the table, and prints the faults that show wants and the tally.
func (a typedTableArg) inspect(ctx context.Context, std *stdio, table *typed.Table, pass indexPass, show func(audit.Fault) bool) (audit.Tally, error) {
	display := progress.New(std.Err, "row")
	tally, err := pass(ctx, table.Store, a.Table, audit.Observer{
		Progress: func(t audit.Tally) { display.Update(a.Table, t.Rows+t.Entries, 0) },
		Fault: func(f audit.Fault) {
			if show(f) {
				fmt.Fprintln(std.Out, strings.TrimSpace(fmt.Sprintf("%s\t%s\t%s\t%s", f.Problem, f.Index, escape.Text(f.Row), f.Detail)))
			}
		},
	})
	display.Close()
	switch {
	case err != nil && !errors.Is(err, audit.ErrStale):
	case len(table.Layout().Indexes) == 0 && !table.Layout().Mirrored():
		fmt.Fprintf(std.Out, "%s has no indexes\n", a.Table)
	default:
		fmt.Fprintf(std.Out, "%s: %v\n", a.Table, tally)
	}
	return tally, err
}

type indexVerifyCmd struct{ typedTableArg }

func (c *indexVerifyCmd) Run(ctx context.Context, std *stdio) error {
	return c.with(ctx, std, func(table *typed.Table) error {
		tally, err := c.inspect(ctx, std, table, audit.Verify, func(audit.Fault) bool { return true })
		if err != nil {
			return err
		}
		if len(tally.Faults) > 0 {
			return fmt.Errorf("the table and its indexes differ; run widerow index rebuild %s", c.Table)
		}
		ready, err := table.Ready(ctx)
		for _, name := range slices.Sorted(maps.Keys(ready)) {
			if err == nil && !ready[name] {
				err = fmt.Errorf("%s: %w %s", name, audit.ErrStale, c.Table)
			}
		}
		return err
	})
}

type indexRebuildCmd struct{ typedTableArg }

func (c *indexRebuildCmd) Run(ctx context.Context, std *stdio) error {
	return c.with(ctx, std, func(table *typed.Table) error {
		unmended := func(f audit.Fault) bool { return !f.Mendable() }
		if _, err := c.inspect(ctx, std, table, upkeep.Rebuild, unmended); err != nil {
			return err
		}
		for _, x := range table.Layout().Indexes {
			fmt.Fprintf(std.Out, "%s is ready\n", x.Name)
		}
		return nil
	})
}
