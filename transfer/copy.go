package transfer

import (
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// commitBytes is how much is loaded between commits, and so the most that a killed
// copy repeats. It fits the bulk loader's memory, so sorted rows never spill.
const commitBytes = 16 << 20

// CopyOptions tune [Copy].
type CopyOptions struct {
	Tables []string // none means all, with every namespace
	// Time copies only the cells that a read of this range sees.
	Time store.TimeRange
	// Into adds the rows of the one table in Tables to this existing table, whose own
	// settings then apply: cells lose any TTL of their own.
	Into string
	// Overwrite drops tables of the same names in the target first.
	Overwrite bool
	Progress  Progress
}

// Copy copies tables between two stores, with their descriptors, splits, versions
// and timestamps, and then compares both sides. Called again with the same options
// after an interruption, it resumes. Differences are reported as [ErrDifferent].
func Copy(ctx context.Context, from, to store.Store, opts CopyOptions) ([]Summary, error) {
	c := &copier{from: from, to: to, CopyOptions: opts}
	tables, err := c.prepare(ctx)
	if err != nil {
		return nil, err
	}
	var summaries []Summary
	var faults error // those that another run would not mend
	for _, t := range tables {
		summary, err := c.copyTable(ctx, t)
		if errors.Is(err, ErrDifferent) {
			faults = errors.Join(faults, err)
		} else if err != nil {
			return summaries, err
		}
		summaries = append(summaries, summary)
	}
	// Indexing comes last, since it may finish writes that span two of the tables.
	for _, t := range tables {
		err := c.finish(ctx, t)
		if faults = errors.Join(faults, err); err != nil && !errors.Is(err, audit.ErrStale) {
			return summaries, faults
		}
	}
	return summaries, errors.Join(faults, dropTable(ctx, to, c.positions.table))
}

type copier struct {
	CopyOptions
	from, to  store.Store
	positions positions
}

// prepare finds every reason to refuse before it writes anything.
func (c *copier) prepare(ctx context.Context) ([]backupfile.Table, error) {
	if c.Into != "" && (len(c.Tables) != 1 || c.Overwrite) {
		return nil, store.Invalidf("--into takes exactly one source table, and cannot be combined with --overwrite")
	}
	if err := c.Time.Check(); err != nil {
		return nil, err
	}
	tables, err := describe(ctx, c.from, c.Tables)
	if err != nil {
		return nil, fmt.Errorf("the source: %w", err)
	}
	source, sourceErr := c.from.Status(ctx)
	target, targetErr := c.to.Status(ctx)
	namespaces, namespacesErr := c.from.Namespaces(ctx)
	if err := errors.Join(sourceErr, targetErr, namespacesErr); err != nil {
		return nil, err
	}
	c.positions = positions{c.to, jobName(source.ClusterID, c.CopyOptions)}
	for _, t := range tables {
		if source.ClusterID == target.ClusterID && c.target(t) == t.Name {
			return nil, store.Invalidf("both sides are the store %s, so table %q would be copied onto itself", source.ClusterID, t.Name)
		}
		if err := c.checkTarget(ctx, t); err != nil {
			return nil, fmt.Errorf("the target: %w", err)
		}
	}
	if c.Into == "" {
		if err := createNamespaces(ctx, c.to, namespacesFor(namespaces, c.Tables)); err != nil {
			return nil, err
		}
	}
	return tables, c.positions.create(ctx)
}

func (c *copier) target(t backupfile.Table) string {
	if c.Into != "" {
		return store.CanonicalName(c.Into)
	}
	return t.Name
}

func (c *copier) checkTarget(ctx context.Context, t backupfile.Table) error {
	if c.Into != "" {
		into, err := c.to.Table(ctx, c.Into)
		if errors.Is(err, store.ErrNoTable) {
			return fmt.Errorf("%w; create it first, with the settings that it should have", err)
		}
		for _, f := range t.Families {
			if _, ok := into.Family(f.Name); !ok && err == nil {
				err = fmt.Errorf("table %q, family %q: %w; add it first", c.Into, f.Name, store.ErrNoFamily)
			}
		}
		return err
	}
	there, err := occupantOf(ctx, c.to, t.Name, c.positions.table)
	if err != nil || there != stranger || c.Overwrite {
		return err
	}
	// An interrupted run may have finished this table.
	if at, err := c.positions.load(ctx, t.Name); err != nil || at.Copied {
		return err
	}
	return fmt.Errorf("table %q: %w; pass --overwrite to replace it, or --into to add to it", t.Name, store.ErrTableExists)
}

func (c *copier) copyTable(ctx context.Context, t backupfile.Table) (Summary, error) {
	at, err := c.begin(ctx, t)
	if err == nil && !at.Copied {
		at, err = c.copyRows(ctx, t, at)
	}
	summary := Summary{Table: c.target(t), Rows: at.Rows, Cells: at.Cells}
	if err != nil {
		return summary, err
	}
	// What an earlier run checked is checked again, since either side may have
	// changed. Only bookkeeping is spared: indexing may have swept some of it.
	source := t.Table
	if at.Checked && source.Attributes[layout.Attribute] != "" {
		source = source.WithoutFamily(layout.Reserved)
	}
	target, err := c.to.Table(ctx, summary.Table)
	if err == nil {
		err = c.check(ctx, source, target)
	}
	if err != nil {
		return summary, err
	}
	at.Checked = true
	return summary, c.positions.save(ctx, t.Name, at)
}

func (c *copier) finish(ctx context.Context, t backupfile.Table) error {
	if c.Into != "" {
		return buildIndexes(ctx, c.to, c.Into)
	}
	// Without the mark, the table is finished or is someone else's.
	if there, err := occupantOf(ctx, c.to, t.Name, c.positions.table); err != nil || there != sameJob {
		return err
	}
	return finishTables(ctx, c.to, t.Table)
}

// begin makes the target ready, and returns where the copy starts.
func (c *copier) begin(ctx context.Context, t backupfile.Table) (position, error) {
	at, err := c.positions.load(ctx, t.Name)
	if err != nil {
		return at, err
	}
	if c.Into != "" {
		if !at.Copied {
			err = audit.MarkStale(ctx, c.to, c.Into)
		}
		return at, err
	}
	there, err := occupantOf(ctx, c.to, t.Name, c.positions.table)
	if err != nil || there == sameJob || there == stranger && at.Copied && !c.Overwrite {
		return at, err
	}
	if err := c.positions.save(ctx, t.Name, position{}); err != nil {
		return at, err
	}
	return position{}, beginTable(ctx, c.to, t, c.positions.table)
}

func (c *copier) copyRows(ctx context.Context, t backupfile.Table, at position) (position, error) {
	target, scan, opts := c.target(t), visible(c.Time), LoaderOptions{Replica: true}
	if c.Into == "" {
		opts.Created = []string{target}
		if c.Time == (store.TimeRange{}) {
			scan = everything(t.Table)
		}
	}
	scan.Start, scan.ExcludeStart = at.After, len(at.After) > 0
	load, err := NewLoader(ctx, c.to, opts)
	if err != nil {
		return at, err
	}
	defer load.Close()

	count := counter{Summary: Summary{target, at.Rows, at.Cells}, step: "copying", progress: c.Progress}
	commit := func() error {
		if err := load.Commit(); err != nil {
			return err
		}
		at.After, at.Rows, at.Cells = count.last, count.Rows, count.Cells
		return c.positions.save(ctx, t.Name, at)
	}
	pending := 0
	for row, err := range c.from.Scan(ctx, t.Name, scan) {
		// Only a new key proves that the last row is complete.
		if err == nil && pending >= commitBytes && string(row.Key) != string(count.last) {
			pending, err = 0, commit()
		}
		if err == nil {
			err = load.Add(target, c.adapt(row))
		}
		if err != nil {
			return at, err
		}
		count.add(row)
		pending += sizeOf(row)
	}
	at.Copied = true
	err = commit()
	return at, err
}

func (c *copier) adapt(row cell.Row) cell.Row {
	for i := 0; c.Into != "" && i < len(row.Cells); i++ {
		row.Cells[i].TTL = 0
	}
	return row
}
