package transfer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer/internal/backupfile"
)

// unfinishedAttribute marks a table that a copy or restore is still filling, and
// names that job. Only the same job may take the table up again unasked.
const unfinishedAttribute = "widerow.unfinished"

// Summary says how much of a table was moved.
type Summary struct {
	Table       string
	Rows, Cells int64
}

// Progress is told, every thousand rows or so, how far a step is with a table.
// The steps are "copying", "checking", "backing up" and "restoring".
type Progress func(step, table string, rows int64)

// counter counts the rows of a scan, whose pieces may repeat a key.
type counter struct {
	Summary
	step     string
	progress Progress
	last     []byte
}

func (c *counter) add(row cell.Row) {
	if c.Cells += int64(len(row.Cells)); bytes.Equal(row.Key, c.last) {
		return
	}
	if c.progress != nil && c.Rows%1000 == 0 {
		c.progress(c.step, c.Table, c.Rows)
	}
	c.Rows++
	c.last = append(c.last[:0], row.Key...)
}

// describe returns the named tables with their splits, or else all that hold
// users' data. Index tables are left out, since the target builds its own.
func describe(ctx context.Context, s store.Store, names []string) ([]backupfile.Table, error) {
	descriptors, err := descriptorsOf(ctx, s, names)
	if err != nil {
		return nil, err
	}
	derived := map[string]bool{}
	for _, d := range descriptors {
		derived[layout.IndexTable(d.Name)] = d.Attributes[layout.Attribute] != ""
	}
	var tables []backupfile.Table
	for _, d := range descriptors {
		if derived[d.Name] || len(names) == 0 && positionTableName.MatchString(d.Name) {
			continue
		}
		if enabled, err := s.TableEnabled(ctx, d.Name); err != nil {
			return nil, err
		} else if !enabled {
			return nil, fmt.Errorf("table %q: %w, or name the other tables", d.Name, store.ErrTableDisabled)
		}
		regions, err := s.Regions(ctx, d.Name)
		if err != nil {
			return nil, err
		}
		t := backupfile.Table{Table: d}
		for _, r := range regions[min(1, len(regions)):] {
			t.Splits = append(t.Splits, r.Start)
		}
		tables = append(tables, t)
	}
	return tables, nil
}

func descriptorsOf(ctx context.Context, s store.Store, names []string) ([]store.Table, error) {
	if len(names) == 0 {
		return s.Tables(ctx)
	}
	var descriptors []store.Table
	for _, name := range canonicalNames(names) {
		d, err := s.Table(ctx, name)
		if err != nil {
			return nil, err
		}
		descriptors = append(descriptors, d)
	}
	return descriptors, nil
}

func canonicalNames(names []string) []string {
	canonical := make([]string, len(names))
	for i, name := range names {
		canonical[i] = store.CanonicalName(name)
	}
	slices.Sort(canonical)
	return slices.Compact(canonical)
}

// namespacesFor picks the namespaces that go with the tables: all of them if no
// table was named.
func namespacesFor(namespaces []store.Namespace, names []string) []store.Namespace {
	return slices.DeleteFunc(slices.Clone(namespaces), func(ns store.Namespace) bool {
		holds := func(table string) bool {
			namespace, _ := store.SplitName(table)
			return namespace == ns.Name
		}
		return ns.Name == store.SystemNamespace || len(names) > 0 && !slices.ContainsFunc(names, holds)
	})
}

// createNamespaces leaves those that exist as they are.
func createNamespaces(ctx context.Context, s store.Store, namespaces []store.Namespace) error {
	for _, ns := range namespaces {
		_, err := s.Namespace(ctx, ns.Name)
		if errors.Is(err, store.ErrNoNamespace) {
			err = s.CreateNamespace(ctx, ns)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// everything returns the scan that captures a table. Deleted cells are part of a
// table only where a family keeps them.
func everything(t store.Table) store.Scan {
	keepsDeleted := func(f store.Family) bool { return f.KeepDeleted() != store.KeepDeletedNever }
	scan := visible(store.TimeRange{})
	scan.Raw = slices.ContainsFunc(t.Families, keepsDeleted)
	return scan
}

// visible returns the scan of every version that a read of the time range sees.
func visible(within store.TimeRange) store.Scan {
	return store.Scan{AllowPartial: true, Select: store.Select{Versions: store.AllVersions, Time: within}}
}

// occupant says what stands where a job wants to create a table.
type occupant uint8

const (
	nobody occupant = iota
	sameJob
	stranger
)

func occupantOf(ctx context.Context, s store.Store, table, job string) (occupant, error) {
	d, err := s.Table(ctx, table)
	switch {
	case errors.Is(err, store.ErrNoTable):
		return nobody, nil
	case err == nil && d.Attributes[unfinishedAttribute] == job:
		return sameJob, nil
	}
	return stranger, err
}

// beginTable makes an empty table for a job to fill, in place of any other.
func beginTable(ctx context.Context, s store.Store, t backupfile.Table, job string) error {
	old, err := s.Table(ctx, t.Name)
	if err == nil && old.Attributes[unfinishedAttribute] != job {
		err = tryDescriptor(ctx, s, t.Table)
	}
	if err == nil {
		err = dropTable(ctx, s, t.Name)
	}
	if err != nil && !errors.Is(err, store.ErrNoTable) {
		return err
	}
	d := t.With(unfinishedAttribute, job)
	maps.DeleteFunc(d.Attributes, func(name, _ string) bool { return name == store.AttrReadOnly })
	return s.CreateTable(ctx, d, t.Splits...)
}

// finishTables builds filled tables' indexes and gives them their true descriptors.
// The marks come off last, so that a second run meets no table that it may not replace.
func finishTables(ctx context.Context, s store.Store, tables ...store.Table) error {
	var stale error
	for _, t := range tables {
		// Rows that an index cannot take are no reason to leave the table unfinished.
		if err := buildIndexes(ctx, s, t.Name); errors.Is(err, audit.ErrStale) {
			stale = errors.Join(stale, err)
		} else if err != nil {
			return err
		}
	}
	for _, t := range tables {
		if err := s.AlterTable(ctx, t); err != nil {
			return err
		}
	}
	return stale
}

func buildIndexes(ctx context.Context, s store.Store, table string) error {
	_, err := audit.Rebuild(ctx, upkeep.Wrap(s), table, audit.Observer{})
	if errors.Is(err, layout.ErrNoSchema) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("table %q has all its rows, but not its indexes: %w", table, err)
	}
	return nil
}

// tryDescriptor learns whether the store takes a descriptor, before a table is
// dropped to make way for it.
func tryDescriptor(ctx context.Context, s store.Store, t store.Table) error {
	name := t.Name
	t.Name = jobName("trial", CopyOptions{Tables: []string{name}})
	if err := dropTable(ctx, s, t.Name); err != nil {
		return err
	}
	if err := s.CreateTable(ctx, t); err != nil {
		return fmt.Errorf("table %q stays as it is, since the store refuses its replacement: %w", name, err)
	}
	return dropTable(ctx, s, t.Name)
}

// dropTable removes a table, enabled or not, if it exists.
func dropTable(ctx context.Context, s store.Store, name string) error {
	enabled, err := s.TableEnabled(ctx, name)
	if errors.Is(err, store.ErrNoTable) {
		return nil
	}
	if enabled {
		err = s.DisableTable(ctx, name)
	}
	if err != nil {
		return err
	}
	return s.DropTable(ctx, name)
}
