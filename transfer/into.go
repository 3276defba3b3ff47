package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/derive"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// checkInto finds every reason why the table c.Into cannot take the rows of t.
func (c *copier) checkInto(ctx context.Context, t store.Table) error {
	into, err := c.to.Table(ctx, c.Into)
	if errors.Is(err, store.ErrNoTable) {
		return fmt.Errorf("%w; create it first, with the settings that it should have", err)
	} else if err != nil {
		return err
	}
	for _, f := range t.Families {
		if _, ok := into.Family(f.Name); !ok {
			return fmt.Errorf("table %q, family %q: %w; add it first", c.Into, f.Name, store.ErrNoFamily)
		}
	}
	rules, err := audit.Load(ctx, c.to, c.Into)
	if errors.Is(err, layout.ErrNoSchema) {
		return nil
	} else if err != nil {
		return err
	}
	if schema, err := layout.FromDescriptor(t); err == nil {
		for _, conflict := range layout.Conflicts(schema, rules.Table) {
			if !conflict.Loss {
				return store.Invalidf("table %q would misread the rows of %q: %s; pipe widerow query into widerow import instead", c.Into, t.Name, conflict.What)
			}
		}
	}
	return c.checkRowsFit(ctx, t, rules)
}

// checkRowsFit reads the source once more, since its own schema need not cover all of its cells.
func (c *copier) checkRowsFit(ctx context.Context, t store.Table, rules *derive.Rules) error {
	if rules.Plain {
		return nil
	}
	count := counter{Summary: Summary{Table: t.Name}, step: "reading", progress: c.Progress}
	scan := visible(c.Time)
	scan.Versions = 1
	for row, err := range c.from.rows(ctx, t, scan) {
		if err != nil {
			return err
		}
		if err = rules.Check(row.Key, row.Cells); err == nil && len(rules.Sources) > 0 {
			err = c.checkFollowers(ctx, rules, row)
		}
		if err != nil {
			return fmt.Errorf("%w; nothing was copied", err)
		}
		count.add(row)
	}
	return nil
}

// checkFollowers refuses cells that the target mirrors from a table which lacks them.
func (c *copier) checkFollowers(ctx context.Context, rules *derive.Rules, row cell.Row) error {
	before, err := c.to.Get(ctx, c.Into, store.Get{Row: row.Key})
	after := cell.Row{Key: row.Key}
	for old, next := range layout.Pairs(before.Cells, row.Cells) {
		after.Cells = append(after.Cells, *cmp.Or(next, old))
	}
	return cmp.Or(err, rules.CheckFollowers(before, after))
}

// leaveMirrors marks the mirrors of c.Into as behind, since a replica's writes do
// not reach them. Its indexes stay in use.
func (c *copier) leaveMirrors(ctx context.Context) error {
	rules, err := audit.Load(ctx, c.to, c.Into)
	if errors.Is(err, layout.ErrNoSchema) {
		return nil
	} else if err != nil {
		return err
	}
	return audit.SetState(ctx, c.to, rules.Name, rules.Parts()[len(rules.Indexes):], derive.Stale)
}
