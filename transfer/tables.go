package transfer

import (
	"bytes"
	"context"
	"errors"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// Summary says how much of a table was moved.
type Summary struct {
	Table       string
	Rows, Cells int64
}

// Progress is told, every thousand rows or so, how far a step is with a table.
// The steps are "reading", "copying", "checking", "backing up" and "restoring".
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
