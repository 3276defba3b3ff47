package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/migrate"
)

type migrateVerifyCmd struct {
	migrationFlags
	Repair bool   `help:"Mend the differences."`
	Format string `enum:"text,jsonl" default:"text" help:"How to print differences: text or jsonl."`
	Limit  int    `default:"1000" help:"Most differences to print; all are counted. 0 prints all."`
}

func (c *migrateVerifyCmd) Run(ctx context.Context, std *stdio) error {
	return c.withMigration(ctx, std, func(m migrate.Migration) (err error) {
		if m.Target, err = c.openExisting(ctx, std); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, m.Target.Close()) }()
		printed, printErr := 0, error(nil)
		report, err := m.Verify(ctx, migrate.VerifyOptions{Repair: c.Repair, Found: func(d migrate.Difference) {
			if printed++; printErr == nil && (c.Limit == 0 || printed <= c.Limit) {
				printErr = c.print(std, d)
			}
		}})
		if err := errors.Join(err, printErr); err != nil {
			return err
		}
		return c.conclude(std, report)
	})
}

func (c *migrateVerifyCmd) print(std *stdio, d migrate.Difference) (err error) {
	place := fmt.Sprintf("%-9s  %s  %s  %s", d.Kind, d.Table, d.Row, d.Column)
	switch {
	case c.Format == "jsonl":
		err = json.NewEncoder(std.Out).Encode(d)
	case d.Kind == migrate.Missing:
		_, err = fmt.Fprintf(std.Out, "%s  source '%.200s'\n", place, d.Source)
	case d.Kind == migrate.Extra:
		_, err = fmt.Fprintf(std.Out, "%s  target '%.200s'\n", place, d.Target)
	case d.Kind == migrate.Different:
		_, err = fmt.Fprintf(std.Out, "%s  source '%.200s'  target '%.200s'\n", place, d.Source, d.Target)
	default:
		_, err = fmt.Fprintln(std.Out, place+d.Source)
	}
	return err
}

func (c *migrateVerifyCmd) conclude(std *stdio, r migrate.Report) error {
	out := std.Out
	if c.Format == "jsonl" {
		out = std.Err
	}
	compared := fmt.Sprintf("%s and %s compared", plural.Of(r.Rows, "row"), plural.Of(r.Cells, "cell"))
	differences := plural.Of(r.Differences, "difference")
	if r.Links > 0 {
		differences += fmt.Sprintf(" (%d in the migration's own links)", r.Links)
	}
	switch {
	case r.Differences == 0:
		fmt.Fprintf(out, "%s: no differences\n", compared)
	case c.Repair:
		fmt.Fprintf(out, "%s: %s repaired\n", compared, differences)
	case r.Behind:
		return fmt.Errorf("%s: %s; the source's log has grown since the last run, so run again first, or verify beside run --follow", compared, differences)
	default:
		return fmt.Errorf("%s: %s; --repair mends what differs", compared, differences)
	}
	return nil
}
