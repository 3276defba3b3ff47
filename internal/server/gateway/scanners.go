package gateway

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/rowfilter"
	"github.com/widerow/widerow/store"
)

const (
	// MaxScanners is how many scanners one gateway keeps open.
	MaxScanners = 2048
	// ScannerIdleLimit is how long a scanner lives without a fetch.
	ScannerIdleLimit = time.Hour
	// crowdedIdleLimit replaces it when a new scanner needs the room. It is
	// HBase's own lease, so a client that works there is safe here.
	crowdedIdleLimit = time.Minute
	// maxPageBytes ends a fetch early, whatever the client asked for.
	maxPageBytes = 64 << 20
)

// ErrNoScanner reports a scanner that was closed, has expired or never existed.
var ErrNoScanner = errors.New("no such scanner; it was closed, or was left idle and expired")

// Scanners keeps scans open between requests, each with the settings S that its
// protocol needs. A scanner belongs to no connection, so a client may reconnect.
type Scanners[S any] struct {
	data store.Data

	mu     sync.Mutex
	open   map[int32]*Scanner[S]
	lastID int32
}

// NewScanners returns an empty set. Call [Scanners.CloseAll] before closing the store.
func NewScanners[S any](data store.Data) *Scanners[S] {
	// A random start keeps an id from before a restart from naming another's scan.
	return &Scanners[S]{data: data, open: map[int32]*Scanner[S]{}, lastID: rand.Int32()}
}

// Open returns the id of a new scanner. As in HBase, it reads nothing yet, so a
// missing table fails at the first fetch.
func (s *Scanners[S]) Open(table string, scan store.Scan, settings S) (int32, error) {
	if err := errors.Join(store.CheckTableName(table), scan.Check()); err != nil {
		return 0, err
	}
	if scan.Filter != nil {
		// A bad pattern is the fault of this request, not of the first fetch.
		if _, err := rowfilter.New(scan.Filter, scan.Reversed); err != nil {
			return 0, store.Invalidf("%w", err)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.open) >= MaxScanners && !s.evict() {
		return 0, fmt.Errorf("%w: %d scanners are open; close those that are done", store.ErrBusy, MaxScanners)
	}
	id := s.nextID()
	ctx, cancel := context.WithCancel(context.Background())
	scanner := &Scanner[S]{Settings: settings, cancel: cancel}
	scanner.next, scanner.stop = iter.Pull2(s.data.Scan(ctx, table, scan))
	scanner.touch()
	scanner.expiry = time.AfterFunc(ScannerIdleLimit, func() { s.expire(id) })
	s.open[id] = scanner
	return id, nil
}

func (s *Scanners[S]) nextID() int32 {
	for {
		s.lastID = s.lastID%math.MaxInt32 + 1
		if s.open[s.lastID] == nil {
			return s.lastID
		}
	}
}

// evict makes room at the cost of the idlest scanner that looks abandoned.
func (s *Scanners[S]) evict() bool {
	victim, longest := int32(0), time.Duration(-1)
	for id, scanner := range s.open {
		if idle := scanner.idle(); idle > longest && (idle >= crowdedIdleLimit || scanner.drained.Load()) {
			victim, longest = id, idle
		}
	}
	if victim == 0 {
		return false
	}
	s.open[victim].close()
	delete(s.open, victim)
	return true
}

func (s *Scanners[S]) expire(id int32) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scanner := s.open[id]
	if scanner == nil {
		return
	}
	if left := ScannerIdleLimit - scanner.idle(); left > 0 {
		scanner.expiry.Reset(left)
		return
	}
	scanner.close()
	delete(s.open, id)
}

// Find returns an open scanner, or [ErrNoScanner].
func (s *Scanners[S]) Find(id int32) (*Scanner[S], error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	scanner := s.open[id]
	if scanner == nil {
		return nil, ErrNoScanner
	}
	scanner.touch()
	return scanner, nil
}

// Close releases a scanner, interrupting a fetch from it, or returns [ErrNoScanner].
func (s *Scanners[S]) Close(id int32) error {
	s.mu.Lock()
	scanner := s.open[id]
	delete(s.open, id)
	s.mu.Unlock()
	if scanner == nil {
		return ErrNoScanner
	}
	scanner.close()
	return nil
}

// CloseAll releases every scanner.
func (s *Scanners[S]) CloseAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, scanner := range s.open {
		scanner.close()
	}
	clear(s.open)
}

// Scanner is a scan that is read a page at a time.
type Scanner[S any] struct {
	Settings S

	cancel   context.CancelFunc
	expiry   *time.Timer
	used     atomic.Pointer[time.Time]
	fetching atomic.Int32
	drained  atomic.Bool // the client has seen an empty page

	mu   sync.Mutex
	next func() (cell.Row, error, bool)
	stop func()
	rest cell.Row // what the last page left of a row
	err  error    // stays, so that a failed scan never looks complete
}

// Fetch returns up to maxRows rows with up to maxCells cells in all, cutting a
// row if need be. An empty page is the end. If ctx ends first, so does the scan.
func (s *Scanner[S]) Fetch(ctx context.Context, maxRows, maxCells int) ([]cell.Row, error) {
	s.fetching.Add(1)
	defer s.fetching.Add(-1)
	defer s.touch()
	s.mu.Lock()
	defer s.mu.Unlock()
	defer context.AfterFunc(ctx, s.cancel)()

	var page []cell.Row
	for size := 0; len(page) < maxRows && maxCells > 0 && size < maxPageBytes; {
		row, ok := s.nextRow()
		if !ok {
			s.drained.Store(len(page) == 0)
			break
		}
		if len(row.Cells) > maxCells {
			s.rest = cell.Row{Key: row.Key, Cells: row.Cells[maxCells:]}
			row.Cells = row.Cells[:maxCells]
		}
		maxCells -= len(row.Cells)
		size += RowSize(row)
		page = append(page, row)
	}
	// A short page is no place to stop on an error: some clients take it for the end.
	if s.err != nil {
		return nil, s.err
	}
	return page, nil
}

func (s *Scanner[S]) nextRow() (cell.Row, bool) {
	if s.err != nil {
		return cell.Row{}, false
	}
	if row := s.rest; !row.Empty() {
		s.rest = cell.Row{}
		return row, true
	}
	row, err, ok := s.next()
	if err != nil {
		s.err = err
		s.stop()
	}
	return row, ok && err == nil
}

func (s *Scanner[S]) touch() { s.used.Store(new(time.Now())) }

func (s *Scanner[S]) idle() time.Duration {
	if s.fetching.Load() > 0 {
		return 0
	}
	return time.Since(*s.used.Load())
}

func (s *Scanner[S]) close() {
	s.expiry.Stop()
	s.cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stop()
	s.err = ErrNoScanner
}
