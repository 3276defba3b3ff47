package embedded

import (
	"bytes"
	"context"
	"math"
	"runtime/debug"
	"runtime/metrics"

	"github.com/widerow/widerow/embedded/internal/cellkey"
	"github.com/widerow/widerow/internal/base/version"
	"github.com/widerow/widerow/store"
)

// Regions implements [store.Admin].
func (s *Store) Regions(ctx context.Context, name string) ([]store.Region, error) {
	t, err := s.viewTable(ctx, name)
	if err != nil {
		return nil, err
	}
	return t.listRegions(), nil
}

func (t *table) listRegions() []store.Region {
	regions := make([]store.Region, len(t.regions))
	for i, r := range t.regions {
		regions[i] = r.Region
		regions[i].Start, regions[i].End = bytes.Clone(r.Start), bytes.Clone(r.End)
	}
	return regions
}

// FindRegion implements [store.Host].
func (s *Store) FindRegion(name []byte) (store.Region, error) {
	r, err := s.catalog.Load().region(name)
	if err != nil {
		return store.Region{}, err
	}
	return r.Region, nil
}

// Status implements [store.Admin]. The heap figures are those of the whole process.
func (s *Store) Status(ctx context.Context) (store.Status, error) {
	if err := s.enter(ctx); err != nil {
		return store.Status{}, err
	}
	defer s.leave()
	c := s.catalog.Load()
	server := store.Server{Started: s.started, Requests: s.requests.Load()}
	server.HeapUsed, server.HeapMax = heapSize()
	server.DiskFree, _ = s.db.Free()
	for _, t := range c.tables.all() {
		if t.Disabled {
			continue
		}
		for _, r := range t.regions {
			size, err := s.regionSize(r)
			if err != nil {
				return store.Status{}, err
			}
			server.Regions = append(server.Regions, store.RegionLoad{
				Name: []byte(r.name), Table: t.Name, DiskSize: size, MemorySize: r.unflushed.Load(),
				Reads: r.reads.Load(), Writes: r.writes.Load(),
			})
		}
		first := &server.Regions[len(server.Regions)-len(t.regions)]
		for _, r := range t.earlier {
			first.EarlierReads, first.EarlierWrites = first.EarlierReads+r.reads.Load(), first.EarlierWrites+r.writes.Load()
		}
	}
	return store.Status{Version: version.HBase, ClusterID: c.ClusterID, Servers: []store.Server{server}}, nil
}

// heapSize returns the live heap, and the memory limit or else all memory held.
func heapSize() (used, limit int64) {
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/total:bytes"}}
	metrics.Read(samples)
	if limit = debug.SetMemoryLimit(-1); limit == math.MaxInt64 {
		limit = int64(samples[1].Value.Uint64())
	}
	return int64(samples[0].Value.Uint64()), limit
}

func (s *Store) regionSize(r *region) (int64, error) {
	return s.sizeOf(r.table.Spaces, r.Start, r.End)
}

// sizeOf estimates, to a block, the bytes in files that hold the rows from start up to end.
func (s *Store) sizeOf(spaces []cellkey.Space, start, end []byte) (total int64, err error) {
	for _, space := range spaces {
		size, err := s.db.EstimateDiskUsage(space.Bounds(start, end))
		if err != nil {
			return 0, err
		}
		total += int64(size)
	}
	return total, nil
}

// noteFlush runs with Pebble's lock held.
func (s *Store) noteFlush() {
	if c := s.catalog.Load(); c != nil {
		for _, r := range c.regions.all() {
			r.unflushed.Store(0)
		}
	}
	s.resting.noteFlush()
	signal(s.flushed)
}
