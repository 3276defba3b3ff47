package compare

import (
	"context"
	"slices"

	"github.com/widerow/widerow/migrate/internal/expiry"
)

// RunExcusing is [Comparison.Run] that passes over the missing cells which can have
// expired, and counts them. The copy stamped its cells with copyStamp.
func (c *Comparison) RunExcusing(ctx context.Context, ledger *expiry.Ledger, copyStamp int64) (excused int64, err error) {
	var doubtful []RowDifference
	var places []expiry.Place
	found, held := c.Found, 0
	defer func() { c.Found = found }()
	settle := func() error {
		if len(doubtful) == 0 {
			return nil
		}
		stamps, err := ledger.Read(ctx, places)
		for i := 0; i < len(doubtful) && err == nil; i++ {
			d, before := doubtful[i], len(doubtful[i].Cells)
			d.Cells = slices.DeleteFunc(d.Cells, func(c CellDifference) bool {
				return c.Got == nil && ledger.Outlived(d.Target.Table, c.Want.Family, max(copyStamp, stamps[i].Of(c.Want)))
			})
			if excused += int64(before - len(d.Cells)); len(d.Cells) > 0 || d.Collision != nil {
				err = found(d)
			}
		}
		doubtful, places, held = nil, nil, 0
		return err
	}
	c.Found = func(d RowDifference) error {
		old := func(c CellDifference) bool {
			return c.Got == nil && ledger.Outlived(d.Target.Table, c.Want.Family, copyStamp)
		}
		if len(doubtful) == 0 && !slices.ContainsFunc(d.Cells, old) {
			return found(d)
		}
		doubtful, places = append(doubtful, d), append(places, expiry.Place{Table: d.Target.Table, Key: d.Key})
		for _, c := range d.Cells {
			held += c.Column().Size(len(d.Key))
		}
		if len(doubtful) < mendRows && held < mendBytes {
			return nil
		}
		return settle()
	}
	if err = c.Run(ctx); err == nil {
		err = settle()
	}
	return excused, err
}
