package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/migrate"
)

type migrateFinishCmd struct{ comparisonFlags }

func (c *migrateFinishCmd) Run(ctx context.Context, std *stdio) error {
	return c.withComparison(ctx, std, func(m migrate.Migration, found func(migrate.Difference)) error {
		handover, err := m.Finish(ctx, migrate.FinishOptions{Found: found})
		if err != nil {
			return err
		}
		for _, warning := range handover.Warnings {
			fmt.Fprintln(std.Err, "warning:", warning)
		}
		_, err = fmt.Fprint(c.prose(std), describeHandover(handover))
		return err
	})
}

func describeHandover(h migrate.Handover) string {
	var text strings.Builder
	if h.Finished {
		text.WriteString("The migration was finished before, so nothing was compared.\n")
	} else {
		fmt.Fprintf(&text, "%s: no differences\nThe migration is finished and sealed. Send the writes to the wide tables.\n", describeComparison(h.Report))
	}
	if len(h.Counters) > 0 {
		text.WriteString("\nThe next AUTO_INCREMENT values, which an increment of the table _sequences takes:\n")
	}
	for _, c := range h.Counters {
		fmt.Fprintf(&text, "  %s.%s  %d\n", c.Table, c.Field, c.Next)
	}
	if len(h.LeftBehind) > 0 {
		text.WriteString("\nThe wide tables will not do what these did in the source:\n")
	}
	for _, o := range h.LeftBehind {
		fmt.Fprintln(&text, strings.TrimRight(fmt.Sprintf("  %-11s  %s  %s", o.Kind, o.Name, o.Detail), " "))
	}
	return text.String()
}

type migrateReopenCmd struct {
	comparisonFlags
	Erase int64 `placeholder:"N" help:"Give up the differences that reopen has shown, which must be exactly so many."`
}

func (c *migrateReopenCmd) Run(ctx context.Context, std *stdio) error {
	return c.withComparison(ctx, std, func(m migrate.Migration, found func(migrate.Difference)) error {
		report, err := m.Reopen(ctx, migrate.ReopenOptions{Erase: c.Erase, Found: found})
		if err != nil {
			return err
		}
		_, err = fmt.Fprintf(c.prose(std), "The migration is open again. Its next run makes the wide tables equal to the source, which erases %s.\n",
			plural.Of(report.Differences, "difference"))
		return err
	})
}
