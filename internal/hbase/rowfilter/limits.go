package rowfilter

import (
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/filter"
)

// Limits bound the work of a filter.
type Limits struct {
	// Depth is how deeply filters may nest: [filter.MaxDepth] unless lowered.
	Depth int
	// RegexTime is how long a pattern may take over one cell: 5 seconds.
	RegexTime time.Duration
}

var chosenLimits atomic.Pointer[Limits]

// SetLimits changes the limits of all later filters in the process.
func SetLimits(l Limits) { chosenLimits.Store(&l) }

func currentLimits() Limits {
	if l := chosenLimits.Load(); l != nil {
		return *l
	}
	return Limits{Depth: filter.MaxDepth, RegexTime: 5 * time.Second}
}
