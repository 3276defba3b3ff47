package relay

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/widerow/widerow/store"
)

const (
	// lookupTime is how long a call waits to learn of a region.
	lookupTime = time.Minute
	// regionLife is how long a name is trusted. After that, a client that still
	// uses one from before a split is told to look again.
	regionLife = time.Minute
)

// regionNames remembers the regions of enabled tables, by name and by encoded name.
type regionNames struct {
	loading singleflight.Group

	mu     sync.RWMutex
	known  map[string]knownRegion
	pruned time.Time
}

type knownRegion struct {
	store.Region
	seen time.Time
}

func (r knownRegion) expired() bool { return time.Since(r.seen) > regionLife }

func (n *regionNames) find(name []byte) (store.Region, bool) {
	n.mu.RLock()
	defer n.mu.RUnlock()
	r, ok := n.known[string(name)]
	return r.Region, ok && !r.expired()
}

func (n *regionNames) add(regions []store.Region) {
	n.mu.Lock()
	defer n.mu.Unlock()
	now := time.Now()
	if n.known == nil {
		n.known = map[string]knownRegion{}
	}
	if now.Sub(n.pruned) > regionLife {
		maps.DeleteFunc(n.known, func(_ string, r knownRegion) bool { return r.expired() })
		n.pruned = now
	}
	for _, r := range regions {
		n.known[string(r.Name())], n.known[r.EncodedName()] = knownRegion{r, now}, knownRegion{r, now}
	}
}

func (n *regionNames) forget(table string) {
	table = store.CanonicalName(table)
	n.mu.Lock()
	defer n.mu.Unlock()
	maps.DeleteFunc(n.known, func(_ string, r knownRegion) bool { return r.Table == table })
}

// FindRegion implements [store.Host]. It may not yet know of a change that did not
// pass through this host.
func (h *Host) FindRegion(name []byte) (store.Region, error) {
	if r, ok := h.regions.find(name); ok {
		return r, nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), lookupTime)
	defer cancel()
	tables, err := h.candidates(ctx, name)
	if err != nil {
		return store.Region{}, err
	}
	for _, table := range tables {
		list, err := h.listRegions(ctx, table.Name)
		if errors.Is(err, store.ErrNoTable) {
			continue
		} else if err != nil {
			return store.Region{}, err
		}
		for _, r := range list.regions {
			switch {
			case !bytes.Equal(r.Name(), name) && r.EncodedName() != string(name):
			case list.enabled:
				return r, nil
			default:
				return r, fmt.Errorf("table %q: %w", r.Table, store.ErrTableDisabled)
			}
		}
	}
	return store.Region{}, fmt.Errorf("region %q: %w", name, store.ErrNoRegion)
}

// candidates returns the users' tables that could have a region of that name.
func (h *Host) candidates(ctx context.Context, name []byte) ([]store.Table, error) {
	const encodedLength = 32
	table, _, full := bytes.Cut(name, []byte{','})
	switch namespace, _ := store.SplitName(string(table)); {
	case !full && len(name) == encodedLength:
		return h.Tables(ctx)
	case !full || namespace == "hbase" || store.CheckTableName(string(table)) != nil:
		return nil, nil
	}
	return []store.Table{{Name: string(table)}}, nil
}

type regionList struct {
	regions []store.Region
	enabled bool
}

func (h *Host) listRegions(ctx context.Context, table string) (regionList, error) {
	list, err, _ := h.regions.loading.Do(table, func() (_ any, err error) {
		var list regionList
		if list.enabled, err = h.TableEnabled(ctx, table); err != nil {
			return list, err
		}
		if list.regions, err = h.Regions(ctx, table); err == nil && list.enabled {
			h.regions.add(list.regions)
		}
		return list, err
	})
	return list.(regionList), err
}

// DisableTable implements [store.Admin]. It comes before a drop, truncate or restore too.
func (h *Host) DisableTable(ctx context.Context, table string) error {
	defer h.regions.forget(table)
	return h.Store.DisableTable(ctx, table)
}

// SplitAt implements [store.Admin].
func (h *Host) SplitAt(ctx context.Context, table string, row []byte) error {
	defer h.regions.forget(table)
	return h.Store.SplitAt(ctx, table, row)
}

// SplitRegion implements [store.Admin].
func (h *Host) SplitRegion(ctx context.Context, name []byte) error {
	if r, ok := h.regions.find(name); ok {
		defer h.regions.forget(r.Table)
	}
	return h.Store.SplitRegion(ctx, name)
}
