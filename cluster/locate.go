package cluster

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// lookupRows is how many rows of hbase:meta one lookup reads. The wanted region
// may follow split parents, and its neighbours are likely to be wanted too.
const lookupRows = 32

func noTable(table string) error { return fmt.Errorf("table %q: %w", table, store.ErrNoTable) }

// resolveName returns a table's name as hbase:meta spells it. No table has a name
// that HBase forbids, and a comma in one would address another's rows there.
func resolveName(table string) (string, error) {
	if store.CheckTableName(table) != nil {
		return "", noTable(table)
	}
	return store.CanonicalName(table), nil
}

func (c *client) cacheOf(table string) *regionCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	cache := c.tables[table]
	if cache == nil {
		cache = newRegionCache()
		c.tables[table] = cache
	}
	return cache
}

func (c *client) forgetTable(table string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.tables, store.CanonicalName(table))
}

// heed drops what a failed call shows to be out of date.
func (c *client) heed(r *region, err error) {
	if !relocates(err) {
		return
	}
	_, wholeServer := errors.AsType[*linkError](err)
	c.cacheOf(r.Table).forget(func(known *region) bool { return known == r || wholeServer && known.Server == r.Server })
}

// locate makes one attempt to find the region that holds a place.
func (c *client) locate(ctx context.Context, table string, p place) (*region, error) {
	if err := c.stopped(ctx); err != nil {
		return nil, err
	}
	cache := c.cacheOf(table)
	if r := cache.find(p); r != nil {
		return r, nil
	}
	select {
	case cache.lookup <- struct{}{}:
		defer func() { <-cache.lookup }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if r := cache.find(p); r != nil {
		return r, nil
	}
	r, err := c.lookUp(ctx, cache, table, p)
	if errors.Is(err, store.ErrNoTable) {
		c.forgetTable(table)
	}
	return r, err
}

func (c *client) lookUp(ctx context.Context, cache *regionCache, table string, p place) (*region, error) {
	if table == hbaserpc.MetaTable {
		return c.lookUpMeta(ctx, cache)
	}
	if cache.setDoubted(false) {
		if err := c.requireEnabled(ctx, table); err != nil {
			cache.setDoubted(true)
			return nil, err
		}
	}
	rows, err := c.readMeta(ctx, lookupScan(table, p))
	if err != nil {
		return nil, err
	}
	var found *region
	for _, row := range slices.Backward(rows) { // so that a later region replaces one that it overlaps
		r, err := decodeRegion(row)
		if err != nil {
			return nil, err
		}
		if r != nil && r.Server != "" {
			cache.add(r)
			if r.holds(p) {
				found = r
			}
		}
	}
	if found != nil {
		return found, nil
	}
	if err := c.requireEnabled(ctx, table); err != nil {
		return nil, err
	}
	return nil, fmt.Errorf("table %q, row %q: %w", table, p.row, errUnsettled)
}

func (c *client) lookUpMeta(ctx context.Context, cache *regionCache) (*region, error) {
	server, err := c.readServer(ctx, hbaserpc.MetaZnode)
	if err != nil {
		return nil, err
	}
	r := &region{
		Region: store.Region{Table: hbaserpc.MetaTable, ID: 1, Server: hbaserpc.ServerAddress(server)},
		name:   []byte(hbaserpc.MetaRegionName), startCode: server.GetStartCode(),
	}
	cache.add(r)
	return r, nil
}

// lookupScan reads hbase:meta backwards from a place.
func lookupScan(table string, p place) store.Scan {
	scan := hbaserpc.LocateScan(table, p.row)
	// A key without an id sorts before the regions that start at its row. If it
	// is too long for that, no region can start at the row either.
	idless := fmt.Appendf(nil, "%s,%s,", table, p.row)
	switch {
	case p.isEnd():
		scan.Start = hbaserpc.RegionsScan(table).Stop
	case p.before && len(idless) < len(scan.Start):
		scan.Start = idless
	}
	return scan
}

// readMeta makes one call that opens a scan of hbase:meta and closes it.
func (c *client) readMeta(ctx context.Context, scan store.Scan) ([]cell.Row, error) {
	encoded, err := hbaserpc.EncodeScan(scan)
	if err != nil {
		return nil, err
	}
	var reply pb.ScanResponse
	cells, err := c.callRegion(ctx, hbaserpc.MetaTable, place{}, hbaserpc.ClientService, func(r *region) request {
		return request{method: "Scan", result: &reply, param: &pb.ScanRequest{
			Region: hbaserpc.RegionNamed(r.name), Scan: encoded, CloseScanner: new(true),
			NumberOfRows: new(uint32(lookupRows)), LimitOfRows: new(uint32(lookupRows)),
		}}
	})
	if err != nil {
		return nil, err
	}
	return cells.ScanRows(&reply)
}

// decodeRegion returns nil for a row that describes no live region.
func decodeRegion(row cell.Row) (*region, error) {
	decoded, live, err := hbaserpc.DecodeMetaRegion(row)
	if !live {
		return nil, err
	}
	r := &region{Region: decoded, name: bytes.Clone(row.Key)}
	if code := row.Value(hbaserpc.MetaRegionFamily, []byte("serverstartcode")); len(code) == 8 {
		r.startCode = binary.BigEndian.Uint64(code)
	}
	return r, nil
}

// callRegion makes one attempt at a call to the region that holds a place.
func (c *client) callRegion(ctx context.Context, table string, p place, service string, build func(*region) request) (*hbaserpc.CellReader, error) {
	r, err := c.locate(ctx, table, p)
	if err != nil {
		return nil, err
	}
	cells, err := c.call(ctx, endpoint{r.Server, service}, build(r))
	if err != nil {
		c.heed(r, err)
	}
	return cells, err
}

func (c *client) readTableState(ctx context.Context, table string) (state pb.TableState_State, exists bool, err error) {
	get, err := hbaserpc.EncodeGet(hbaserpc.TableStateGet(table))
	if err != nil {
		return 0, false, err
	}
	row, err := c.readRow(ctx, hbaserpc.MetaTable, get)
	if err != nil || table == hbaserpc.MetaTable {
		return pb.TableState_ENABLED, true, err
	}
	return hbaserpc.DecodeMetaTable(row)
}

// requireEnabled passes a table that is being enabled, which is worth waiting for.
func (c *client) requireEnabled(ctx context.Context, table string) error {
	state, exists, err := c.readTableState(ctx, table)
	switch {
	case err != nil:
		return err
	case !exists:
		return noTable(table)
	case state == pb.TableState_DISABLED || state == pb.TableState_DISABLING:
		return fmt.Errorf("table %q: %w", table, store.ErrTableDisabled)
	}
	return nil
}
