package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/migrate"
)

// comparisonFlags are those of the commands that print differences.
type comparisonFlags struct {
	migrationFlags
	Format string `enum:"text,jsonl" default:"text" help:"How to print differences: text or jsonl."`
	Limit  int    `default:"1000" help:"Most differences to print; all are counted. 0 prints all."`
}

// withComparison calls use with the migration, and a function that prints a difference.
func (c comparisonFlags) withComparison(ctx context.Context, std *stdio, use func(migrate.Migration, func(migrate.Difference)) error) error {
	return c.withMigration(ctx, std, func(m migrate.Migration) (err error) {
		if m.Target, err = c.openExisting(ctx, std); err != nil {
			return err
		}
		printed, printErr := 0, error(nil)
		err = use(m, func(d migrate.Difference) {
			if printed++; printErr == nil && (c.Limit == 0 || printed <= c.Limit) {
				printErr = c.print(std, d)
			}
		})
		return errors.Join(printErr, err, m.Target.Close())
	})
}

// prose returns where to print all but the differences.
func (c comparisonFlags) prose(std *stdio) io.Writer {
	if c.Format == "jsonl" {
		return std.Err
	}
	return std.Out
}

func (c comparisonFlags) print(std *stdio, d migrate.Difference) (err error) {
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

func describeComparison(r migrate.Report) string {
	text := fmt.Sprintf("%s and %s compared", plural.Of(r.Rows, "row"), plural.Of(r.Cells, "cell"))
	if r.Expired > 0 {
		text += fmt.Sprintf(" (%d missing, but old enough to have expired)", r.Expired)
	}
	return text
}

type migrateVerifyCmd struct {
	comparisonFlags
	Repair bool `help:"Mend the differences."`
}

func (c *migrateVerifyCmd) Run(ctx context.Context, std *stdio) error {
	return c.withComparison(ctx, std, func(m migrate.Migration, found func(migrate.Difference)) error {
		report, err := m.Verify(ctx, migrate.VerifyOptions{Repair: c.Repair, Found: found})
		_, uncovered := errors.AsType[*migrate.CoverageError](err)
		switch {
		case uncovered && report.Differences == 0:
			return fmt.Errorf("%s and equal, but that may not be all of the source\n%w", describeComparison(report), err)
		case err != nil && !uncovered:
			return err
		}
		return errors.Join(c.conclude(c.prose(std), report), err)
	})
}

func (c *migrateVerifyCmd) conclude(out io.Writer, r migrate.Report) error {
	compared := describeComparison(r)
	differences := plural.Of(r.Differences, "difference")
	if r.Links > 0 {
		differences += fmt.Sprintf(" (%d in the migration's own links)", r.Links)
	}
	switch {
	case r.Differences == 0:
		fmt.Fprintf(out, "%s: no differences\n", compared)
	case c.Repair:
		fmt.Fprintf(out, "%s: %s repaired\n", compared, differences)
	case r.Finished:
		return fmt.Errorf("%s: %s, written since the migration was finished", compared, differences)
	case r.Behind:
		return fmt.Errorf("%s: %s; the source's log has grown since the last run, so run again first, or verify beside run --follow", compared, differences)
	default:
		return fmt.Errorf("%s: %s; --repair mends what differs", compared, differences)
	}
	return nil
}
