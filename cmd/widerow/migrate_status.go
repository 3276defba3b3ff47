package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/migrate"
)

type migrateStatusCmd struct {
	storeFlag
	Format string `enum:"text,jsonl" default:"text" help:"text or jsonl."`
}

func (c *migrateStatusCmd) Run(ctx context.Context, std *stdio) (err error) {
	target, err := c.openExisting(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	statuses, err := migrate.Statuses(ctx, target)
	if err == nil && len(statuses) == 0 {
		fmt.Fprintln(std.Err, "nothing has been migrated into this store")
	}
	for i := 0; i < len(statuses) && err == nil; i++ {
		if c.Format == "jsonl" {
			err = json.NewEncoder(std.Out).Encode(statuses[i])
		} else {
			_, err = fmt.Fprintln(std.Out, describeMigration(statuses[i]))
		}
	}
	for _, s := range statuses {
		if held := s.Err(); held != nil {
			err = errors.Join(err, fmt.Errorf("%s: %w", s.Name, held))
		}
		if s.Coverage == nil {
			fmt.Fprintf(std.Err, "%s: no run has checked yet that all of the source is migrated or left out\n", s.Name)
		} else if gap := s.Coverage.Err(); gap != nil {
			err = errors.Join(err, fmt.Errorf("%s, as of its last run: %w", s.Name, gap))
		}
	}
	return err
}

func describeMigration(s migrate.Status) string {
	var rows int64
	for _, t := range s.Tables {
		rows += t.Rows
	}
	text := fmt.Sprintf("%s: %s; %s copied from %s", s.Name, s.Phase, plural.Of(rows, "row"), plural.Of(len(s.Tables), "table"))
	if s.Position != "" {
		text += fmt.Sprintf(", %s applied up to %s", plural.Of(s.Changes, "change"), s.Position)
	}
	if s.Coverage != nil && len(s.Coverage.Uncovered) > 0 {
		text += "; neither migrated nor left out: " + strings.Join(s.Coverage.Uncovered, ", ")
	}
	if s.Running {
		text += fmt.Sprintf("; running, lag %v", s.Lag)
	}
	if s.Error != "" {
		text += "; stopped: " + s.Error
	}
	for _, h := range s.Held {
		text += fmt.Sprintf("\n  held  %s: %s", h.Table, h.Reason)
	}
	for _, k := range s.Kept {
		text += fmt.Sprintf("\n  kept  %s: %s; widerow migrate discard lets it go", k.Table, k.What)
	}
	return text
}

type migrateDiscardCmd struct {
	storeFlag
	Tables []string `arg:"" placeholder:"TABLE" help:"Tables that widerow migrate status lists as kept."`
}

func (c *migrateDiscardCmd) Run(ctx context.Context, std *stdio) (err error) {
	target, err := c.openExisting(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.Close()) }()
	for _, table := range c.Tables {
		if err := migrate.Discard(ctx, target, table); err != nil {
			return err
		}
		fmt.Fprintln(std.Out, "dropped", table)
	}
	return nil
}
