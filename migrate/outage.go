package migrate

import (
	"time"

	"github.com/widerow/widerow/migrate/internal/source"
	"github.com/widerow/widerow/migrate/internal/state"
)

// patience is how long a run that does not follow waits for a lost source or target.
const patience = 5 * time.Minute

// outage is a series of failed attempts. Only progress ends it: an attempt may well
// connect, and then fail at the same place as the last.
type outage struct {
	since   time.Time
	reached milestone
}

type milestone struct {
	applied source.Position
	copied  int64
	changes int64
}

// note takes the state that an attempt ended in.
func (o *outage) note(s state.State, now time.Time) {
	reached := milestone{applied: s.Applied, changes: s.Changes}
	for _, c := range s.Copies {
		reached.copied += c.Durable
	}
	if o.since.IsZero() || reached != o.reached {
		o.since, o.reached = now, reached
	}
}

func (o *outage) bearable(now time.Time) bool { return now.Sub(o.since) < patience }
