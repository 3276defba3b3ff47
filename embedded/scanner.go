package embedded

import (
	"context"
	"fmt"
	"slices"

	"github.com/widerow/widerow/internal/cellscan"
	"github.com/widerow/widerow/internal/disk"
	"github.com/widerow/widerow/store"
)

// scanner is an open scan of one region. It goes on through splits and changes
// of settings, but not once its table is disabled or its cells are replaced.
type scanner struct {
	store  *Store
	region *region
	rows   *cellscan.Scanner
}

// OpenScanner implements [store.Host].
func (s *Store) OpenScanner(region store.Region, scan store.Scan) (store.Scanner, error) {
	sc, err := s.openScanner(region, scan)
	if err != nil {
		return nil, err
	}
	return sc, nil
}

func (s *Store) openScanner(region store.Region, scan store.Scan) (*scanner, error) {
	if err := s.enter(context.Background()); err != nil {
		return nil, err
	}
	defer s.leave()
	if err := scan.Check(); err != nil {
		return nil, err
	}
	for {
		t, err := s.catalog.Load().enabledTable(region.Table)
		if err != nil {
			return nil, err
		}
		rows, err := s.openRows(t, region, scan, func(start []byte) { s.reportDeadRun(t, start) })
		if err != nil {
			return nil, disk.Classify(err)
		}
		if s.isCurrent(t) {
			sc := &scanner{store: s, region: t.regionOf(region.Start), rows: rows}
			s.scanners.Store(sc, nil)
			return sc, nil
		}
		if err := rows.Close(); err != nil {
			return nil, disk.Classify(err)
		}
	}
}

func (sc *scanner) Next(ctx context.Context, page *store.Page, limits store.PageLimits) error {
	if err := sc.store.enter(ctx); err != nil {
		return err
	}
	defer sc.store.leave()
	opened := sc.region.table
	t, err := sc.store.catalog.Load().enabledTable(opened.Name)
	if err != nil {
		return err
	}
	if t != opened && !sharesCells(t, opened) {
		return fmt.Errorf("table %q was emptied or replaced during the scan: %w", t.Name, store.ErrNoRegion)
	}
	err = sc.rows.Next(ctx, page, limits)
	sc.store.requests.Add(1)
	sc.region.reads.Add(int64(len(page.Rows)))
	return disk.Classify(err)
}

func sharesCells(a, b *table) bool {
	for _, space := range a.Spaces {
		if slices.Contains(b.Spaces, space) {
			return true
		}
	}
	return false
}

func (sc *scanner) Close() error {
	// Once the store is closing, it releases the scanner itself.
	if sc.store.enter(context.Background()) == nil {
		defer sc.store.leave()
		return disk.Classify(sc.release())
	}
	return nil
}

func (sc *scanner) release() error {
	sc.store.scanners.Delete(sc)
	return sc.rows.Close()
}
