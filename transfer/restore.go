package transfer

import (
	"context"
	"fmt"
	"io"
	"slices"

	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// ErrDamagedBackup reports a backup file that is cut short, altered or no backup at all.
var ErrDamagedBackup = backupfile.ErrDamaged

// restoreJob marks the tables of an interrupted restore, which any restore may replace.
const restoreJob = "restore"

// BackupFile is a backup that has been read to its end and found whole.
type BackupFile struct {
	file       io.ReadSeeker
	namespaces []store.Namespace
	tables     []backupfile.Table
	contents   []Summary
}

// OpenBackup reads the whole file, so that damage is found before any store is touched.
func OpenBackup(ctx context.Context, file io.ReadSeeker) (*BackupFile, error) {
	b := &BackupFile{file: file}
	var count counter
	err := b.read(ctx, func(e backupfile.Entry) error {
		switch {
		case e.Namespace != nil:
			b.namespaces = append(b.namespaces, *e.Namespace)
		case e.Table != nil:
			count = counter{Summary: Summary{Table: e.Table.Name}}
			b.tables, b.contents = append(b.tables, *e.Table), append(b.contents, count.Summary)
		default:
			count.add(e.Row)
			b.contents[len(b.contents)-1] = count.Summary
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return b, nil
}

// Contents lists the tables in the backup.
func (b *BackupFile) Contents() []Summary { return slices.Clone(b.contents) }

// RestoreOptions tune [BackupFile.Restore].
type RestoreOptions struct {
	Tables    []string // none means all
	Overwrite bool     // drop tables of the same names first
	Progress  Progress
}

// Restore creates the backup's tables in a store. If any exists already, it
// changes nothing, unless told to overwrite. An interrupted restore can be run again.
func (b *BackupFile) Restore(ctx context.Context, to store.Store, opts RestoreOptions) ([]Summary, error) {
	wanted, err := b.choose(opts.Tables)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(wanted))
	for i, summary := range wanted {
		names[i] = summary.Table
		if there, err := occupantOf(ctx, to, summary.Table, restoreJob); err != nil {
			return nil, err
		} else if there == stranger && !opts.Overwrite {
			return nil, fmt.Errorf("table %q: %w; pass --overwrite to replace it, or name the other tables", summary.Table, store.ErrTableExists)
		}
	}
	if err := createNamespaces(ctx, to, namespacesFor(b.namespaces, opts.Tables)); err != nil {
		return nil, err
	}
	if err := b.fill(ctx, to, names, opts.Progress); err != nil {
		return nil, err
	}
	var filled []store.Table
	for _, t := range b.tables {
		if slices.Contains(names, t.Name) {
			filled = append(filled, t.Table)
		}
	}
	return wanted, finishTables(ctx, to, filled...)
}

func (b *BackupFile) choose(names []string) ([]Summary, error) {
	if len(names) == 0 {
		return b.Contents(), nil
	}
	var chosen []Summary
	for _, name := range canonicalNames(names) {
		i := slices.IndexFunc(b.contents, func(s Summary) bool { return s.Table == name })
		if i < 0 {
			return nil, fmt.Errorf("table %q: %w in the backup; --list shows what it holds", name, store.ErrNoTable)
		}
		chosen = append(chosen, b.contents[i])
	}
	return chosen, nil
}

func (b *BackupFile) fill(ctx context.Context, to store.Store, names []string, progress Progress) error {
	load, err := NewLoader(ctx, to, LoaderOptions{Replica: true, Created: names})
	if err != nil {
		return err
	}
	defer load.Close()
	var current *counter // nil while passing over a table
	pending := 0
	err = b.read(ctx, func(e backupfile.Entry) error {
		switch {
		case e.Table != nil:
			if current = nil; slices.Contains(names, e.Table.Name) {
				current = &counter{Summary: Summary{Table: e.Table.Name}, step: "restoring", progress: progress}
				return beginTable(ctx, to, *e.Table, restoreJob)
			}
		case e.Namespace == nil && current != nil:
			current.add(e.Row)
			if err := load.Add(current.Table, e.Row); err != nil {
				return err
			}
			if pending += sizeOf(e.Row); pending >= commitBytes {
				pending = 0
				return load.Commit()
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return load.Commit()
}

func (b *BackupFile) read(ctx context.Context, visit func(backupfile.Entry) error) error {
	if _, err := b.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return backupfile.Read(b.file, func(e backupfile.Entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return visit(e)
	})
}
