package migrate

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/widerow/widerow/migrate/internal/state"
	"github.com/widerow/widerow/store"
)

// silentAfter is when a run that has stopped saving its state counts as gone.
const silentAfter = 30 * time.Second

// Phase is what a migration is doing, or was doing when its last run ended.
type Phase string

// The phases.
const (
	Copying    Phase = "copying"
	Copied     Phase = "copied" // the source keeps no log, so this is the end
	Resyncing  Phase = "resyncing"
	CatchingUp Phase = "catching up"
	CaughtUp   Phase = "caught up"
	Finished   Phase = "finished" // and sealed
)

// Status describes a migration.
type Status struct {
	Name string `json:"name"`
	// Source is host:port/database.
	Source string `json:"source"`
	// Targets are the wide tables that it writes.
	Targets []string `json:"targets"`
	Phase   Phase    `json:"phase"`
	// Running says that a run has reported within the last half minute, and not ended.
	Running bool            `json:"running"`
	Tables  []TableProgress `json:"tables"`
	// Position is the file:offset of the binary log up to which all is applied.
	Position string `json:"position,omitempty"`
	// Changes counts the row changes applied from the log.
	Changes int64 `json:"changes"`
	// Lag is how far the target was behind the source at the time Updated.
	Lag     time.Duration `json:"lag_ns"`
	Updated time.Time     `json:"updated"`
	// Error is why the last run failed.
	Error string `json:"error,omitempty"`
	// Coverage is as the last run found it, or nil if none has looked yet.
	Coverage *Coverage `json:"coverage,omitempty"`
}

// TableProgress is how far the copy of one source table is.
type TableProgress struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// Total is the source's estimate until the table is Done.
	Total int64 `json:"total"`
	Done  bool  `json:"done"`
}

// Statuses describes the migrations into a store, by name. It only reads the store.
func Statuses(ctx context.Context, target store.Store) ([]Status, error) {
	states, err := state.All(ctx, target)
	var statuses []Status
	for _, s := range states {
		statuses = append(statuses, statusOf(s))
	}
	return statuses, err
}

func statusOf(s state.State) Status {
	status := Status{
		Name: s.Name, Source: s.Source, Targets: s.Targets, Phase: phaseOf(s), Running: s.Running && time.Since(s.Saved) < silentAfter,
		Position: s.Applied.String(), Changes: s.Changes, Lag: time.Duration(s.Lag) * time.Millisecond, Updated: s.Saved, Error: s.Error,
		Coverage: (*Coverage)(s.Coverage),
	}
	for _, name := range slices.Sorted(maps.Keys(s.Copies)) {
		status.Tables = append(status.Tables, progressOf(name, s.Copies[name]))
	}
	return status
}

func progressOf(table string, c state.Copy) TableProgress {
	if c.Done {
		c.Estimate = 0
	}
	return TableProgress{Name: table, Rows: c.Read, Total: max(c.Estimate, c.Read), Done: c.Done}
}

func phaseOf(s state.State) Phase {
	switch {
	case !s.Finished.IsZero():
		return Finished
	case s.Resyncing || s.Copied && needsMending(s):
		return Resyncing
	case !s.Copied:
		return Copying
	case s.Mark.IsZero():
		return Copied
	case s.CaughtUp:
		return CaughtUp
	}
	return CatchingUp
}
