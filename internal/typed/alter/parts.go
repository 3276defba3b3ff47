package alter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/rows"
	"github.com/widerow/widerow/store"
)

// planParts finds the indexes and mirrors that are to be built, once every table is planned.
func (c *Changes) planParts(ctx context.Context, t *tableChange) error {
	next, err := derive.Compile(t.after, func(name string) (store.Table, error) {
		if i := slices.IndexFunc(c.tables, func(other *tableChange) bool { return other.next.Name == name }); i >= 0 {
			return c.tables[i].after, nil
		}
		return c.st.Table(ctx, name)
	})
	if err != nil || !next.Derives() {
		return err
	}
	if d, err := c.st.Table(ctx, layout.IndexTable(next.Name)); err == nil {
		if err := next.CheckIndexTable(d); err != nil {
			return fmt.Errorf("%w: %s", ErrRefused, strings.TrimPrefix(err.Error(), store.ErrInvalid.Error()+": "))
		}
	} else if !errors.Is(err, store.ErrNoTable) {
		return err
	}
	states, err := audit.States(ctx, c.st, next.Name)
	if err != nil {
		return err
	}
	parts := next.Parts()
	for i, x := range next.Indexes {
		if t.exists && !parts[i].IsReady(states) {
			t.build = true
			c.say(t, "build %s from the stored rows", describeIndex(x))
		}
	}
	for i, m := range next.Mirrors {
		if t.exists && parts[len(next.Indexes)+i].IsReady(states) && c.exists(m.Table) {
			continue
		}
		strays := false
		if c.exists(m.Table) {
			if strays, err = audit.HoldsStrays(ctx, c.st, next, m); err != nil {
				return err
			}
		}
		if strays {
			c.Losses = append(c.Losses, fmt.Sprintf("%s: its mirror %s holds rows or columns that it lacks, which would be removed", next.Name, m.Name))
		}
		if t.exists || strays {
			t.build = true
			c.say(t, "fill the mirror %s from the stored rows", m.Name)
		}
	}
	return nil
}

// exists reports whether a table was there before the changes.
func (c *Changes) exists(name string) bool {
	return !slices.ContainsFunc(c.tables, func(t *tableChange) bool { return t.next.Name == name && !t.exists })
}

// complete builds what the table's indexes and mirrors lack, once every table is in place.
func (t *tableChange) complete(ctx context.Context, st store.Store) error {
	if len(t.next.Indexes) == 0 && !t.next.Mirrored() {
		return nil
	}
	r, err := audit.Load(ctx, st, t.next.Name)
	if err != nil {
		return err
	}
	ready, err := audit.Ready(ctx, st, r)
	if err != nil {
		return err
	}
	if t.build && !t.exists { // its mirrors count as complete, but hold what it lacks
		_, err := audit.Rebuild(ctx, st, r.Name, audit.Observer{})
		return err
	}
	// Two tables that mirror into each other cannot both be created second.
	if t.build || slices.ContainsFunc(r.Mirrors, func(m *derive.Mirror) bool { return !ready[m.Label()] }) ||
		t.exists && slices.ContainsFunc(r.Indexes, func(x *layout.Index) bool { return !ready[x.Name] }) {
		return audit.Build(ctx, st, r)
	}
	if err := audit.Link(ctx, st, r); err != nil || !t.exists || !t.altered() {
		return err
	}
	if len(t.dropped()) > 0 && st.Upkeep() != store.AtomicUpkeep { // until a query that uses one would notice
		if err := rows.Pause(ctx, audit.Lease); err != nil {
			return err
		}
	}
	return audit.Purge(ctx, st, r.Name)
}
