package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/widerow/widerow/transfer"
)

type restoreCmd struct {
	storeFlag
	File      string   `arg:"" help:"Backup file to read, or - for standard input."`
	Tables    []string `arg:"" optional:"" name:"table" help:"Tables to restore; all if none is named."`
	Overwrite bool     `help:"Replace tables that exist in the store."`
	List      bool     `help:"Only check the file and list its tables."`
}

func (c *restoreCmd) Run(ctx context.Context, std *stdio) (err error) {
	file, release, err := openSeekable(c.File, std.In)
	if err != nil {
		return err
	}
	defer release()
	backup, err := transfer.OpenBackup(ctx, file)
	if err != nil {
		return fmt.Errorf("%s: %w", c.File, err)
	}
	if c.List {
		return printSummaries(std.Out, "in the file", backup.Contents())
	}
	db, err := c.open(ctx, std)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()

	steps := showSteps(std, backup.Contents())
	summaries, err := backup.Restore(ctx, db, transfer.RestoreOptions{Tables: c.Tables, Overwrite: c.Overwrite, Progress: steps.update})
	steps.Close()
	if err != nil && ctx.Err() != nil && summaries == nil {
		return errors.New("interrupted; no table is left half restored, so run the same command again")
	}
	if err != nil {
		return err
	}
	return printSummaries(std.Out, "restored", summaries)
}

// openSeekable opens a file, or "-", for reading more than once. What comes from a
// pipe goes through a temporary file.
func openSeekable(path string, stdin io.Reader) (_ *os.File, release func(), _ error) {
	in := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, nil, err
		}
		if _, err := file.Seek(0, io.SeekStart); err == nil {
			return file, func() { _ = file.Close() }, nil
		}
		defer file.Close()
		in = file
	}
	spool, err := os.CreateTemp("", "widerow-*")
	if err != nil {
		return nil, nil, err
	}
	release = func() { _, _ = spool.Close(), os.Remove(spool.Name()) }
	if _, err = io.Copy(spool, in); err == nil {
		_, err = spool.Seek(0, io.SeekStart)
	}
	if err != nil {
		release()
		return nil, nil, err
	}
	return spool, release, nil
}
