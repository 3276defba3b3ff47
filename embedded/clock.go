package embedded

import (
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/widerow/widerow/store"
)

// clockLease is how many milliseconds of stamps one stored bound covers. A longer
// one would save a few small writes, but a quick restart has to wait it out.
const clockLease = 10

// clock gives the server's stamps. It follows the wall clock forwards; when that is
// set back, it keeps its own pace, so it neither repeats itself nor stands still.
type clock struct {
	start  time.Time
	offset atomic.Int64 // Unix nanoseconds at start, as best known

	storing sync.Mutex
	bound   atomic.Int64 // as stored: above every stamp that the server has written
}

func newClock() *clock { return &clock{start: time.Now()} }

// wallTime is the time by which cells expire. The clock may be far ahead of it, and
// would end the cells that clients stamp too soon.
func wallTime() int64 { return time.Now().UnixMilli() }

// now returns milliseconds since 1970.
func (c *clock) now() int64 { return c.nanoseconds() / int64(time.Millisecond) }

func (c *clock) nanoseconds() int64 {
	t := time.Now()
	elapsed := int64(t.Sub(c.start))
	for {
		offset, wall := c.offset.Load(), t.UnixNano()
		if wall-elapsed <= offset {
			return offset + elapsed
		}
		if c.offset.CompareAndSwap(offset, wall-elapsed) {
			return wall
		}
	}
}

// after waits until the time is later than millisecond, and returns it.
func (c *clock) after(millisecond int64) int64 {
	time.Sleep(time.Duration((millisecond+1)*int64(time.Millisecond) - c.nanoseconds()))
	return c.now()
}

// recordStamp precedes the commit of cells that the server has stamped. The log
// keeps that order, so no crash leaves a stamp without a bound above it.
func (s *Store) recordStamp(stamp int64) error {
	c := s.clock
	if stamp < c.bound.Load() {
		return nil
	}
	c.storing.Lock()
	defer c.storing.Unlock()
	if stamp < c.bound.Load() {
		return nil
	}
	if err := s.storeTime(systemKey(kindClock, ""), stamp+clockLease); err != nil {
		return err
	}
	c.bound.Store(stamp + clockLease)
	return nil
}

// resumeClock moves the clock past the stamps of earlier runs.
func (s *Store) resumeClock() error {
	value, closer, err := s.db.Get(systemKey(kindClock, ""))
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	bound, err := decodeTime(value)
	if err = errors.Join(err, closer.Close()); err != nil {
		return err
	}
	s.clock.bound.Store(bound)
	if behind := time.Duration(bound-s.clock.now()) * time.Millisecond; behind <= clockLease*time.Millisecond {
		s.clock.after(bound - 1)
	} else {
		s.clock.offset.Add(int64(behind))
		s.log.Warn("the machine's clock is behind this folder's last write; the server's timestamps go on from that write, "+
			"so that new writes are not hidden", "behind", behind)
	}
	return nil
}

func (s *Store) storeTime(key []byte, millisecond int64) error {
	return s.db.Set(key, binary.BigEndian.AppendUint64(nil, uint64(millisecond)), pebble.NoSync)
}

func decodeTime(value []byte) (int64, error) {
	if len(value) != 8 {
		return 0, fmt.Errorf("%w: a stored time has %d bytes", store.ErrCorrupt, len(value))
	}
	return int64(binary.BigEndian.Uint64(value)), nil
}

// warningLimit lets one kind of warning be logged once a minute.
type warningLimit struct{ last atomic.Int64 }

func (l *warningLimit) due(now int64) bool { return now-l.last.Load() >= time.Minute.Milliseconds() }

func (l *warningLimit) take(now int64) bool {
	last := l.last.Load()
	return l.due(now) && l.last.CompareAndSwap(last, now)
}
