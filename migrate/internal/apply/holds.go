package apply

import (
	"context"
	"slices"

	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/state"
)

// A target that is paused gets no changes. One that is only behind still gets them, so
// that it stays as fresh as can be until it is compared, but it proves no collision.
// Links are of no use unless they are exact, so they pause as soon as they are behind.

// prepare finds out which targets take changes, and how their families keep cells.
func (a *applier) prepare(ctx context.Context) error {
	a.paused, a.behind = map[*mapping.Target]bool{}, map[*mapping.Target]bool{}
	for _, t := range a.Model.Targets() {
		if s := a.replaying; s != nil {
			a.paused[t] = !slices.Contains(s.targets, t.Name()) || s.Failed[t.Name()] != nil
		} else if a.paused[t] = a.start.Paused(t.Name()); slices.Contains(a.start.Behind, t.Name()) {
			a.outdate(t)
		}
	}
	a.reset()
	return a.describeTargets(ctx)
}

func (a *applier) outdate(t *mapping.Target) {
	a.behind[t], a.paused[t] = true, a.paused[t] || t.Role == mapping.Links
}

// markStale notes that the log does not spell out some tables' changes.
func (a *applier) markStale(tables []string) {
	names := a.Model.Fed(a.Model.WithDescendants(tables)...)
	a.Record.Note(func(s *state.State) { s.Outdate(names...) })
	for _, t := range a.Model.Targets() {
		if slices.Contains(names, t.Name()) {
			a.outdate(t)
		}
	}
}

// hold pauses a wide table that cannot take a change. What the batch has for it is dropped.
func (a *applier) hold(t *mapping.Target, why error) {
	if a.paused[t] {
		return
	}
	if a.paused[t] = true; a.replaying != nil {
		a.replaying.Failed[t.Name()] = why
		return
	}
	a.Log.Warn("a table is held", "table", t.Table, "cause", why)
	a.Record.Note(func(s *state.State) { s.Hold(t.Name(), why) })
}
