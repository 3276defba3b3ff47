package transfer

import (
	"context"
	"io"

	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// BackupOptions tune [Backup].
type BackupOptions struct {
	Tables   []string // none means all, with every namespace
	Progress Progress
}

// Backup writes tables to w, with their descriptors, splits, versions and
// timestamps. The store may be written meanwhile: each row is saved whole, as it
// was at some moment during the backup.
func Backup(ctx context.Context, from store.Store, w io.Writer, opts BackupOptions) ([]Summary, error) {
	tables, err := describe(ctx, from, opts.Tables)
	if err != nil {
		return nil, err
	}
	namespaces, err := from.Namespaces(ctx)
	if err != nil {
		return nil, err
	}
	file, err := backupfile.NewWriter(w)
	if err != nil {
		return nil, err
	}
	for _, ns := range namespacesFor(namespaces, opts.Tables) {
		if err := file.Namespace(ns); err != nil {
			return nil, err
		}
	}
	summaries := make([]Summary, len(tables))
	for i, t := range tables {
		if summaries[i], err = backUpTable(ctx, from, file, t, opts.Progress); err != nil {
			return nil, err
		}
	}
	return summaries, file.Finish()
}

func backUpTable(ctx context.Context, from store.Store, file *backupfile.Writer, t backupfile.Table, progress Progress) (Summary, error) {
	if err := file.Table(t); err != nil {
		return Summary{}, err
	}
	count := counter{Summary: Summary{Table: t.Name}, step: "backing up", progress: progress}
	for row, err := range from.Scan(ctx, t.Name, everything(t.Table)) {
		if err == nil {
			err = file.Row(row)
		}
		if err != nil {
			return Summary{}, err
		}
		count.add(row)
	}
	return count.Summary, nil
}
