package rewrite

import (
	"context"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/store"
)

// mark is the value of [layout.RewriteAttribute]: these, with spaces between.
type mark struct {
	// job is random, so a run that was taken over cannot write to its successor's tables.
	job      string
	target   string // the table's next name
	readOnly string // the setting to go back to, if any
}

func markOf(d store.Table) (m mark) {
	rest := d.Attributes[layout.RewriteAttribute]
	m.job, rest, _ = strings.Cut(rest, " ")
	m.target, m.readOnly, _ = strings.Cut(rest, " ")
	return m
}

// freeze uses HBase's own setting, which stops every client.
func freeze(d store.Table, job, target string) store.Table {
	text := strings.TrimSpace(job + " " + target + " " + d.Attributes[store.AttrReadOnly])
	return d.With(layout.RewriteAttribute, text).With(store.AttrReadOnly, "true")
}

func thaw(d store.Table) store.Table {
	m := markOf(d)
	if m.job == "" {
		return d
	}
	d = d.With(store.AttrReadOnly, m.readOnly)
	if delete(d.Attributes, layout.RewriteAttribute); m.readOnly == "" {
		delete(d.Attributes, store.AttrReadOnly)
	}
	return d
}

// Abandon ends the rewrites of those tables, and lets writers in again. They keep their
// old schema, unless a switch had passed the point of no return. It reports whether
// there was a rewrite.
func Abandon(ctx context.Context, st store.Store, tables ...string) (found bool, _ error) {
	if len(tables) == 0 {
		return false, nil
	}
	st = upkeep.Wrap(st)
	if _, err := aside.Recover(ctx, st, tables...); err != nil {
		return false, err
	}
	all, err := st.Tables(ctx)
	for _, d := range all {
		m := markOf(d)
		if m.job != "" && slices.ContainsFunc(tables, func(name string) bool { return slices.Contains([]string{d.Name, m.target}, store.CanonicalName(name)) }) {
			if err := release(ctx, st, m.job); err != nil {
				return false, err
			}
			found = true
		}
	}
	return found, err
}

// release drops what a job has built before it lets writers in, so that the job, if
// it still runs, has nothing to put in the place of their writes.
func release(ctx context.Context, st store.Store, job string) error {
	all, err := st.Tables(ctx)
	if err != nil {
		return err
	}
	var held []store.Table
	for _, d := range all {
		if markOf(d).job == job && !aside.Is(d.Name) {
			held = append(held, d)
		}
	}
	for _, d := range held {
		if err := aside.Check(ctx, st, d.Name); err != nil {
			return err
		}
		if err := aside.Drop(ctx, st, aside.Name(job, markOf(d).target)); err != nil {
			return err
		}
	}
	for _, d := range held {
		target, err := markOf(d).target, aside.Check(ctx, st, d.Name)
		if err == nil { // a switch may have come first
			d, err = st.Table(ctx, d.Name)
		}
		if err == nil && markOf(d).job == job {
			err = st.AlterTable(ctx, thaw(d))
		}
		if err == nil { // HBase may have gone on creating it after a kill
			err = aside.Drop(ctx, st, aside.Name(job, target))
		}
		if err != nil {
			return err
		}
	}
	return nil
}
