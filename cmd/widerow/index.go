package main

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/cli/progress"
	"github.com/widerow/widerow/internal/typed"
)

type indexCmd struct {
	Verify  indexVerifyCmd  `cmd:"" help:"Compare a table with its indexes, and list what differs."`
	Rebuild indexRebuildCmd `cmd:"" help:"Mend a table's indexes while it stays in use."`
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

// indexPass is [typed.Table.Verify] or [typed.Table.Rebuild].
type indexPass func(*typed.Table, context.Context, typed.Observer) (typed.Tally, error)

// inspect runs a pass over the table, and prints the faults that show wants and the tally.
func (a typedTableArg) inspect(ctx context.Context, std *stdio, table *typed.Table, pass indexPass, show func(typed.Fault) bool) (typed.Tally, error) {
	display := progress.New(std.Err, "row")
	tally, err := pass(table, ctx, typed.Observer{
		Progress: func(t typed.Tally) { display.Update(a.Table, t.Rows+t.Entries, 0) },
		Fault: func(f typed.Fault) {
			if show(f) {
				fmt.Fprintln(std.Out, strings.TrimSpace(fmt.Sprintf("%s\t%s\t%s\t%s", f.Problem, f.Index, escape.Text(f.Row), f.Detail)))
			}
		},
	})
	display.Close()
	switch {
	case err != nil && !errors.Is(err, typed.ErrStale):
	case len(table.Layout().Indexes) == 0:
		fmt.Fprintf(std.Out, "%s has no indexes\n", a.Table)
	default:
		fmt.Fprintf(std.Out, "%s: %v\n", a.Table, tally)
	}
	return tally, err
}

type indexVerifyCmd struct{ typedTableArg }

func (c *indexVerifyCmd) Run(ctx context.Context, std *stdio) error {
	return c.with(ctx, std, func(table *typed.Table) error {
		tally, err := c.inspect(ctx, std, table, (*typed.Table).Verify, func(typed.Fault) bool { return true })
		if err != nil {
			return err
		}
		if len(tally.Faults) > 0 {
			return fmt.Errorf("the table and its indexes differ; run widerow index rebuild %s", c.Table)
		}
		ready, err := table.IndexReady(ctx)
		for _, x := range table.Layout().Indexes {
			if err == nil && !ready[x.Name] {
				err = fmt.Errorf("%s: %w %s", x.Name, typed.ErrStale, c.Table)
			}
		}
		return err
	})
}

type indexRebuildCmd struct{ typedTableArg }

func (c *indexRebuildCmd) Run(ctx context.Context, std *stdio) error {
	return c.with(ctx, std, func(table *typed.Table) error {
		unmended := func(f typed.Fault) bool { return f.Problem == typed.Duplicate || f.Problem == typed.Unreadable }
		if _, err := c.inspect(ctx, std, table, (*typed.Table).Rebuild, unmended); err != nil {
			return err
		}
		for _, x := range table.Layout().Indexes {
			fmt.Fprintf(std.Out, "%s is ready\n", x.Name)
		}
		return nil
	})
}
