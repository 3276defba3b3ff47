package console

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/widerow/widerow/migrate"
)

// reportInterval is the longest that a healthy run goes without saving its state.
const reportInterval = 5 * time.Second

// lagOf returns how far a running migration is behind. One that has lost its
// source reports nothing, and falls behind all the while.
func lagOf(s migrate.Status) (lag time.Duration, known bool) {
	if !s.Running || s.Phase != migrate.CatchingUp && s.Phase != migrate.CaughtUp {
		return 0, false
	}
	if silence := time.Since(s.Updated); silence > reportInterval {
		return s.Lag + silence, true
	}
	return s.Lag, true
}

// lagHistory remembers each migration's lag while somebody watches the page.
type lagHistory struct {
	mu     sync.Mutex
	points map[string][]point
}

func (h *lagHistory) add(now time.Time, statuses []migrate.Status) map[string][]point {
	h.mu.Lock()
	defer h.mu.Unlock()
	next := map[string][]point{}
	for _, s := range statuses {
		points := slices.DeleteFunc(slices.Clone(h.points[s.Name]), func(p point) bool { return now.Sub(p.at) > historySpan })
		since := time.Duration(math.MaxInt64)
		if len(points) > 0 {
			since = now.Sub(points[len(points)-1].at)
		}
		lag, known := lagOf(s)
		if len(points) > 0 && since > idleInterval { // no line through the time when nobody watched
			points = append(points, point{now, math.NaN()})
		}
		if known && since >= time.Second {
			points = append(points, point{now, lag.Seconds()})
		}
		next[s.Name] = points
	}
	h.points = next
	return next
}

type migrationView struct {
	migrate.Status
	Rows, Total int64
	Behind      string // empty unless it is following the log
	Chart       chart
}

func (c *call) showMigrations() error {
	statuses, err := migrate.Statuses(c.ctx, c.db)
	if err != nil {
		return err
	}
	now := time.Now()
	lags := c.lags.add(now, statuses)
	views := make([]migrationView, len(statuses))
	for i, s := range statuses {
		v := migrationView{Status: s}
		for _, t := range s.Tables {
			v.Rows, v.Total = v.Rows+t.Rows, v.Total+t.Total
		}
		if lag, known := lagOf(s); known {
			u := inSeconds
			u.least = 1
			v.Behind, v.Chart = formatSpan(lag), newChart("Lag", u, now, series{"behind the source", lags[s.Name]})
		}
		views[i] = v
	}
	return c.show("migrations", "Migrations", views)
}
