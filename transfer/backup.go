package transfer

import (
	"context"
	"io"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// BackupOptions tune [Backup].
type BackupOptions struct {
	Tables   []string // none means all, with every namespace
	Progress Progress
}

// Backup writes tables to w, with their descriptors, splits, versions and
// timestamps. The store may be written meanwhile. A folder or "widerow serve" is
// saved as it was at one moment; of Apache HBase, each row has a moment of its own.
func Backup(ctx context.Context, from store.Store, w io.Writer, opts BackupOptions) ([]Summary, error) {
	source, err := openSource(ctx, from, opts.Tables)
	if err != nil {
		return nil, err
	}
	defer source.close()
	file, err := backupfile.NewWriter(w)
	if err != nil {
		return nil, err
	}
	for _, ns := range source.namespaces {
		if err := file.Namespace(ns); err != nil {
			return nil, err
		}
	}
	summaries := make([]Summary, len(source.tables))
	for i, t := range source.tables {
		if summaries[i], err = backUpTable(ctx, source, file, t, opts.Progress); err != nil {
			return nil, err
		}
	}
	return summaries, file.Finish()
}

func backUpTable(ctx context.Context, from *source, file *backupfile.Writer, t backupfile.Table, progress Progress) (Summary, error) {
	saved := t
	if schema, err := layout.FromDescriptor(t.Table); err == nil && schema.Mirrored() && from.view == nil {
		saved.Table = t.With(tornAttribute, "true")
	}
	if err := file.Table(saved); err != nil {
		return Summary{}, err
	}
	count := counter{Summary: Summary{Table: t.Name}, step: "backing up", progress: progress}
	for row, err := range from.rows(ctx, t.Table, everything(t.Table)) {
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
