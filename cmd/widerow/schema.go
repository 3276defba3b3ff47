package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

type schemaCmd struct {
	Apply schemaApplyCmd `cmd:"" help:"Create or alter the tables of a schema file."`
	Show  schemaShowCmd  `cmd:"" help:"Print the schemas that are stored with tables."`
	Check schemaCheckCmd `cmd:"" help:"Check a schema file, and show how sample rows would spread."`
}

func readSchemaFile(path string) (*layout.File, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := layout.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return file, nil
}

type schemaApplyCmd struct {
	storeFlag
	File      string `arg:"" help:"Schema file."`
	DryRun    bool   `help:"Show the changes without making them."`
	AllowLoss bool   `help:"Accept changes that hide or expire stored data."`
}

func (c *schemaApplyCmd) Run(ctx context.Context, std *stdio) (err error) {
	file, err := readSchemaFile(c.File)
	if err != nil {
		return err
	}
	db, err := c.open(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	changes, err := alter.Plan(ctx, db, file)
	if err != nil {
		return err
	}
	if len(changes.Steps) == 0 {
		fmt.Fprintln(std.Out, "nothing to change")
	}
	for _, step := range changes.Steps {
		fmt.Fprintln(std.Out, step)
	}
	if c.AllowLoss {
		changes.Losses = nil
	}
	if c.DryRun {
		return changes.Check()
	}
	return changes.Apply(ctx)
}

type schemaShowCmd struct {
	storeFlag
	Tables []string `arg:"" optional:"" name:"table" help:"Tables to show; by default, all that have a schema."`
}

func (c *schemaShowCmd) Run(ctx context.Context, std *stdio) (err error) {
	db, err := c.openExisting(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	if len(c.Tables) == 0 {
		if c.Tables, err = typedTables(ctx, db); err != nil {
			return err
		}
	}
	file := &layout.File{}
	for _, name := range c.Tables {
		table, err := typed.Open(ctx, db, name)
		if err != nil {
			return err
		}
		ready, err := table.Ready(ctx)
		if err != nil {
			return err
		}
		for _, x := range table.Layout().Indexes {
			if !ready[x.Name] {
				x.Comment = "stale, and not used; run widerow index rebuild " + name
			}
		}
		file.Tables = append(file.Tables, table.Layout())
	}
	text, err := file.Marshal()
	if err == nil {
		_, err = std.Out.Write(text)
	}
	return err
}

func typedTables(ctx context.Context, db store.Store) (names []string, err error) {
	all, err := db.Tables(ctx)
	for _, d := range slices.DeleteFunc(all, func(d store.Table) bool { return d.Attributes[layout.Attribute] == "" }) {
		names = append(names, d.Name)
	}
	if err == nil && len(names) == 0 {
		err = errors.New("no table has a schema; describe one with widerow schema apply")
	}
	return names, err
}
