package aside

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/store"
)

// ErrUnfinished reports tables that a [Switch] has left disabled or missing.
var ErrUnfinished = errors.New("a switch is under way or was cut short")

func unfinished(p *plan) error {
	return fmt.Errorf("tables %q: %w; wait for the command that replaces them, or run it again", p.tables(), ErrUnfinished)
}

// Recover finishes or undoes each interrupted [Switch] that concerns one of the
// tables or, if none is named, any table. It returns the tables that now hold what
// was built aside.
func Recover(ctx context.Context, st store.Store, tables ...string) (switched []string, _ error) {
	plans, err := plansFor(ctx, st, tables)
	for _, p := range plans {
		done, err := p.conclude(ctx, st)
		if err != nil {
			return nil, fmt.Errorf("the interrupted switch of %q: %w", p.tables(), err)
		}
		for i := 0; done && i < len(p.Moves); i++ {
			switched = append(switched, p.Moves[i].To)
		}
	}
	return switched, err
}

// Check returns [ErrUnfinished] if a switch concerns one of the tables or, if none
// is named, any table.
func Check(ctx context.Context, r store.Reader, tables ...string) error {
	plans, err := plansFor(ctx, r, tables)
	if len(plans) > 0 {
		return unfinished(plans[0])
	}
	return err
}

func plansFor(ctx context.Context, r store.Reader, tables []string) (plans []*plan, _ error) {
	descriptors, err := r.Tables(ctx)
	for _, d := range descriptors {
		text := d.Attributes[planAttribute]
		if text == "" || !Is(d.Name) {
			continue
		}
		p := &plan{table: d.Name}
		if err := json.Unmarshal([]byte(text), p); err != nil {
			return nil, fmt.Errorf("%w: the plan in table %q: %w", store.ErrCorrupt, d.Name, err)
		}
		concerned := p.tables()
		if len(tables) == 0 || slices.ContainsFunc(tables, func(name string) bool { return slices.Contains(concerned, store.CanonicalName(name)) }) {
			plans = append(plans, p)
		}
	}
	return plans, err
}
