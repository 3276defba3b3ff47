package alter

import (
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// Compare is [Plan] for one table whose rows are to be converted. It returns the
// next descriptor, and takes every shorter retention for a loss.
func Compare(before store.Table, old, next *layout.Table) (store.Table, Summary, error) {
	c, t := &Changes{}, &tableChange{old: old, next: next, before: before, exists: true}
	if err := t.describe(); err != nil {
		return store.Table{}, Summary{}, err
	}
	if t.altered() {
		c.sayAlterations(t)
	}
	for _, conflict := range retentionConflicts(t.before, t.after) {
		c.Losses = append(c.Losses, next.Name+": "+conflict.What)
	}
	return t.after, c.Summary, nil
}

// checkNew keeps an empty table from being created where stored rows belong.
func (c *Changes) checkNew(ctx context.Context, next *layout.Table) error {
	if err := aside.Check(ctx, c.st, next.Name); err != nil || next.RenamedFrom == "" {
		return err
	}
	_, err := c.st.Table(ctx, next.RenamedFrom)
	if err == nil {
		return fmt.Errorf("%w: table %q is renamed from %q; widerow schema apply --rewrite does that", ErrRefused, next.Name, next.RenamedFrom)
	} else if errors.Is(err, store.ErrNoTable) {
		return nil
	}
	return err
}
