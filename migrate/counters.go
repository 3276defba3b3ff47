package migrate

import (
	"context"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/typed/sequence"
	"github.com/widerow/widerow/migrate/internal/source"
)

// Counter is the next value of a wide table's auto_increment field.
type Counter struct {
	Table, Field string
	Next         uint64
}

// handOverCounters gives each auto_increment field the source's next value or, once the
// migration is sealed, only reads it. It lists the source's counters that no field takes.
func (v *verifier) handOverCounters(ctx context.Context, h *Handover) error {
	tables, err := v.server.Tables(ctx)
	if err != nil {
		return err
	}
	tables = slices.DeleteFunc(tables, func(t *source.Table) bool { return t.NextAutoIncrement == 0 || v.model.Sources[t.Name] == nil })
	taken := map[*source.Table]bool{}
	for _, w := range v.model.Wides {
		for _, field := range w.Fields {
			if field.Column == nil || !field.Column.AutoIncrement {
				continue
			}
			counter := Counter{Table: w.Name, Field: field.Name}
			for _, t := range tables {
				if w.TakesRising(field, t.Name) {
					counter.Next, taken[t] = max(counter.Next, t.NextAutoIncrement), true
				}
			}
			switch {
			case counter.Next == 0:
				h.Warnings = append(h.Warnings, fmt.Sprintf("%s.%s has auto_increment, but no such column of the source feeds it, so its counter is not set", w.Name, field.Name))
				continue
			case v.Finished:
				counter.Next, err = sequence.Next(ctx, v.Target, w.Name, field.Name)
			default:
				counter.Next, err = sequence.Raise(ctx, v.Target, w.Name, field.Name, counter.Next)
			}
			if err != nil {
				return err
			}
			h.Counters = append(h.Counters, counter)
		}
	}
	for _, t := range tables {
		if !taken[t] {
			h.LeftBehind = append(h.LeftBehind, Object{Kind: "counter", Name: t.Name, Detail: fmt.Sprint("AUTO_INCREMENT, next ", t.NextAutoIncrement)})
		}
	}
	return nil
}
