package console

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/store"
)

const (
	// A reading is taken whenever the last is older than freshFor and somebody asks,
	// and otherwise every idleInterval, so that the charts have a past.
	freshFor     = 1500 * time.Millisecond
	idleInterval = 15 * time.Second
	historySpan  = 15 * time.Minute
	statusLimit  = 15 * time.Second
	// rateMemory is the time constant with which a region's rate forgets.
	rateMemory = 10 * time.Second
)

// rows counts rows, or rows a second.
type rows[N int64 | float64] struct{ Read, Written N }

// Sum adds the rows read and written.
func (r rows[N]) Sum() N { return r.Read + r.Written }

func (r *rows[N]) add(other rows[N]) { r.Read, r.Written = r.Read+other.Read, r.Written+other.Written }

// load is the size and traffic of a region, a table or the store.
type load struct {
	Regions      int
	Disk, Memory int64
	Total        rows[int64]
	Rate         rows[float64]
}

// Size is the bytes in files and those yet to be flushed.
func (l load) Size() int64 { return l.Disk + l.Memory }

// sample is one point of the charts. Its counters never fall.
type sample struct {
	at       time.Time
	requests int64
	rows     rows[int64]
	heap     int64
	calls    histogram
}

// reading is the store's state at one time. It is not changed once published.
type reading struct {
	sample
	status  store.Status
	regions map[string]load // by name; totals are the store's own, which restart with the region
	tables  map[string]load // totals outlast splits and moves
	history []sample
}

// monitor reads a store's status, and turns its counters into rates.
type monitor struct {
	db      store.Store
	traffic *Traffic
	expired atomic.Bool

	mu    sync.Mutex // held while asking the store, so that many visitors cost one call
	last  *reading
	tried time.Time
	err   error
}

func (m *monitor) run(ctx context.Context) {
	for tick := time.Tick(idleInterval); ; {
		_, _ = m.read(ctx) // whoever asks next is told of a failure
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

// expire makes the next reading a new one.
func (m *monitor) expire() { m.expired.Store(true) }

// read returns a fresh reading. Its outcome is shared, so ctx is the server's and not a visitor's.
func (m *monitor) read(ctx context.Context) (*reading, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.expired.Swap(false) || time.Since(m.tried) > freshFor {
		ctx, cancel := context.WithTimeout(ctx, statusLimit)
		defer cancel()
		var status store.Status
		status, m.err = m.db.Status(ctx)
		if errors.Is(m.err, context.DeadlineExceeded) {
			m.err = fmt.Errorf("%w: it gave no status within %s; check that it is running", store.ErrUnreachable, formatSpan(statusLimit))
		}
		if m.tried = time.Now(); m.err == nil {
			m.last = nextReading(m.last, m.tried, withoutPlaceholder(status), m.traffic.total())
		}
	}
	return m.last, m.err
}

// withoutPlaceholder makes a folder that another command holds read as any other: it has no address.
func withoutPlaceholder(status store.Status) store.Status {
	if status.Master == hbaserpc.PlaceholderAddress && len(status.Servers) == 1 {
		status.Master, status.Servers[0].Address = "", ""
	}
	return status
}

// growth is what a counter has gained. One that fell has started again from zero.
func growth(before, now int64) int64 {
	if now < before {
		return now
	}
	return now - before
}

func isSystemTable(name string) bool { return strings.HasPrefix(name, "hbase:") }

// nextReading returns the reading that follows old, which is nil at first.
func nextReading(old *reading, now time.Time, status store.Status, calls histogram) *reading {
	if old == nil {
		old = &reading{}
	}
	r := &reading{sample: old.sample, status: status, regions: map[string]load{}, tables: map[string]load{}, history: old.history}
	r.at, r.heap, r.calls = now, 0, calls
	for _, server := range status.Servers {
		var before int64
		if i := slices.IndexFunc(old.status.Servers, func(s store.Server) bool { return s.Address == server.Address }); i >= 0 {
			before = old.status.Servers[i].Requests
		}
		r.requests += growth(before, server.Requests)
		r.heap += server.HeapUsed
		for _, region := range server.Regions {
			if !isSystemTable(region.Table) {
				r.addRegion(old, region)
			}
		}
	}
	// Readings in quick succession would put spikes into the charts.
	if n := len(r.history); n == 0 || now.Sub(r.history[n-1].at) >= time.Second {
		r.history = append(slices.DeleteFunc(slices.Clone(r.history), func(s sample) bool { return now.Sub(s.at) > historySpan }), r.sample)
	}
	return r
}

func (r *reading) addRegion(old *reading, region store.RegionLoad) {
	before := old.regions[string(region.Name)]
	gained := rows[int64]{growth(before.Total.Read, region.Reads), growth(before.Total.Written, region.Writes)}
	l := load{Regions: 1, Disk: region.DiskSize, Memory: region.MemorySize, Total: rows[int64]{region.Reads, region.Writes}, Rate: before.Rate}
	if seconds := r.at.Sub(old.at).Seconds(); !old.at.IsZero() && seconds > 0 {
		weight := 1 - math.Exp(-seconds/rateMemory.Seconds())
		l.Rate.Read += weight * (float64(gained.Read)/seconds - l.Rate.Read)
		l.Rate.Written += weight * (float64(gained.Written)/seconds - l.Rate.Written)
	}
	r.regions[string(region.Name)] = l
	r.rows.add(gained)

	table, seen := r.tables[region.Table]
	if !seen {
		table.Total = old.tables[region.Table].Total
	}
	table.Regions, table.Disk, table.Memory = table.Regions+1, table.Disk+l.Disk, table.Memory+l.Memory
	table.Total.add(gained)
	table.Rate.add(l.Rate)
	r.tables[region.Table] = table
}
