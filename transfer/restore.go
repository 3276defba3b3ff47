package transfer

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// ErrDamagedBackup reports a backup file that is cut short, altered or no backup at all.
var ErrDamagedBackup = backupfile.ErrDamaged

// restoreJob is the same for all, so that any restore clears away what another left.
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
	typed := false
	err := b.read(ctx, func(e backupfile.Entry) error {
		switch {
		case e.Namespace != nil:
			b.namespaces = append(b.namespaces, *e.Namespace)
		case e.Table != nil:
			count, typed = counter{Summary: Summary{Table: e.Table.Name}}, keepsBooks(e.Table.Table)
			b.tables, b.contents = append(b.tables, *e.Table), append(b.contents, count.Summary)
		default:
			if typed {
				e.Row.Cells = slices.DeleteFunc(e.Row.Cells, layout.Transient)
			}
			if e.Row.Empty() {
				return nil
			}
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
	Overwrite bool     // replace tables of the same names
	Progress  Progress
}

// Restore creates the backup's tables in a store. If any exists already, it changes
// nothing, unless told to overwrite. The tables are built aside, and appear together
// at the end. One that is interrupted before then can be run again.
func (b *BackupFile) Restore(ctx context.Context, to store.Store, opts RestoreOptions) ([]Summary, error) {
	wanted, err := b.choose(opts.Tables)
	if err != nil {
		return nil, err
	}
	r := &restorer{RestoreOptions: opts, to: upkeep.Wrap(to), mark: restoreJob + " " + rand.Text()}
	for _, t := range b.tables {
		if slices.ContainsFunc(wanted, func(s Summary) bool { return s.Table == t.Name }) {
			r.tables = append(r.tables, t)
		}
	}
	if r.recovered, err = recoverSwitch(ctx, r.to, r.tables); err != nil {
		return nil, err
	}
	if err := r.checkVacant(ctx); err != nil {
		return nil, err
	}
	if err := createNamespaces(ctx, r.to, namespacesFor(b.namespaces, opts.Tables)); err != nil {
		return nil, err
	}
	if err = r.fill(ctx, b); err == nil {
		err = cmp.Or(r.checkOwn(ctx), r.checkVacant(ctx))
	}
	if err != nil {
		// A restore does not resume, so what it has built is of no use.
		if ctx := context.WithoutCancel(ctx); r.checkOwn(ctx) == nil {
			_ = dropAside(ctx, r.to, restoreJob, r.tables) // the next run tries again
		}
		return nil, err
	}
	if err := switchTo(ctx, r.to, restoreJob, r.tables, false); err != nil {
		return nil, err
	}
	return wanted, completeIndexes(ctx, r.to, namesOf(r.tables)...)
}

type restorer struct {
	RestoreOptions
	to        store.Store
	tables    []backupfile.Table
	begun     []string // the tables aside
	mark      string   // tells them from those of another run
	recovered []string // the tables of a run that was killed as it switched
}

func (r *restorer) checkVacant(ctx context.Context) error {
	for _, t := range r.tables {
		if taken, err := occupied(ctx, r.to, t.Name, restoreJob); err != nil {
			return err
		} else if taken && !r.Overwrite && !slices.Contains(r.recovered, t.Name) {
			return fmt.Errorf("table %q: %w; pass --overwrite to replace it, or name the other tables", t.Name, store.ErrTableExists)
		}
	}
	return nil
}

func (r *restorer) checkOwn(ctx context.Context) error {
	for _, name := range r.begun {
		if taken, err := occupied(ctx, r.to, name, r.mark); err != nil {
			return err
		} else if taken {
			return errors.New("another restore of the same tables began meanwhile, so this one has changed nothing")
		}
	}
	return nil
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

func (r *restorer) fill(ctx context.Context, b *BackupFile) error {
	for _, t := range r.tables {
		if err := beginAside(ctx, r.to, t, restoreJob, r.mark); err != nil {
			return err
		}
		r.begun = append(r.begun, aside.Name(restoreJob, t.Name))
	}
	load, err := NewLoader(ctx, r.to, LoaderOptions{Replica: true, Created: r.begun})
	if err != nil {
		return err
	}
	defer load.Close()
	var count counter
	into, pending := "", 0 // into is empty while passing over a table
	err = b.read(ctx, func(e backupfile.Entry) error {
		switch {
		case e.Table != nil:
			count = counter{Summary: Summary{Table: e.Table.Name}, step: "restoring", progress: r.Progress}
			if into = aside.Name(restoreJob, e.Table.Name); !slices.Contains(r.begun, into) {
				into = ""
			}
		case e.Namespace == nil && into != "":
			count.add(e.Row)
			if err := load.Add(into, e.Row); err != nil {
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

// read leaves out the revisions that earlier releases saved. Their intents stay, to be carried out.
func (b *BackupFile) read(ctx context.Context, visit func(backupfile.Entry) error) error {
	if _, err := b.file.Seek(0, io.SeekStart); err != nil {
		return err
	}
	typed := false
	return backupfile.Read(b.file, func(e backupfile.Entry) error {
		if err := ctx.Err(); err != nil {
			return err
		}
		if e.Table != nil {
			typed = keepsBooks(e.Table.Table)
		} else if e.Namespace == nil && typed {
			if e.Row.Cells = slices.DeleteFunc(e.Row.Cells, isRevision); e.Row.Empty() {
				return nil
			}
		}
		return visit(e)
	})
}

func isRevision(c cell.Cell) bool {
	return c.Family == layout.Reserved && string(c.Qualifier) == layout.RevisionQualifier
}
