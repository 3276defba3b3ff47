package cluster

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

func (c *client) Regions(ctx context.Context, table string) ([]store.Region, error) {
	table, err := resolveName(table)
	if err != nil {
		return nil, err
	}
	if table == hbaserpc.MetaTable {
		r, err := c.findRegion(ctx, table, nil)
		if err != nil {
			return nil, err
		}
		return []store.Region{r.Region}, nil
	}
	for pace := c.newBackoff(); ; {
		regions, err := c.listRegions(ctx, hbaserpc.RegionsScan(table))
		if err != nil || coverAllRows(regions) {
			return regions, err
		}
		// The listing met a split or a merge half done, or there is no such table.
		if _, err := c.TableEnabled(ctx, table); err != nil {
			return nil, err
		}
		if err := pace.wait(ctx, fmt.Errorf("table %q has a gap in hbase:meta: %w", table, errUnsettled)); err != nil {
			return nil, err
		}
	}
}

func (c *client) listRegions(ctx context.Context, scan store.Scan) ([]store.Region, error) {
	var regions []store.Region
	for row, err := range c.Scan(ctx, hbaserpc.MetaTable, scan) {
		if err != nil {
			return nil, err
		}
		r, live, err := hbaserpc.DecodeMetaRegion(row)
		if err != nil {
			return nil, err
		}
		if live {
			regions = append(regions, r)
		}
	}
	return regions, nil
}

func coverAllRows(regions []store.Region) bool {
	var edge []byte
	for _, r := range regions {
		if !bytes.Equal(r.Start, edge) {
			return false
		}
		edge = r.End
	}
	return len(regions) > 0 && len(edge) == 0
}

func (c *client) findRegion(ctx context.Context, table string, row []byte) (r *region, err error) {
	err = c.retry(ctx, func() error {
		r, err = c.locate(ctx, table, place{row: row})
		return err
	})
	return r, err
}

// regionNamed finds a region by its name or encoded name.
func (c *client) regionNamed(ctx context.Context, name []byte) (store.Region, error) {
	scan := store.Scan{Select: store.Select{Families: []string{hbaserpc.MetaRegionFamily}}}
	if table, _, full := bytes.Cut(name, []byte{','}); full && store.CheckTableName(string(table)) == nil {
		scan = hbaserpc.RegionsScan(string(table))
	}
	regions, err := c.listRegions(ctx, scan)
	if err != nil {
		return store.Region{}, err
	}
	for _, r := range regions {
		if bytes.Equal(r.Name(), name) || r.EncodedName() == string(name) {
			return r, nil
		}
	}
	return store.Region{}, noRegion(name)
}

func noRegion(name []byte) error { return fmt.Errorf("region %q: %w", name, store.ErrNoRegion) }

func (c *client) SplitAt(ctx context.Context, table string, row []byte) error {
	table, err := resolveName(table)
	if err != nil {
		return err
	}
	if err := checkSplitKey(table, row); err != nil {
		return err
	}
	c.forgetTable(table) // the master will not correct a stale region as its server would
	r, err := c.findRegion(ctx, table, row)
	if err != nil {
		return err
	}
	if bytes.Equal(r.Start, row) {
		return store.Invalidf("a region of table %q already starts at %q", table, row)
	}
	return c.split(ctx, r.Region, row)
}

func (c *client) SplitRegion(ctx context.Context, name []byte) error {
	r, err := c.regionNamed(ctx, name)
	if err != nil {
		return err
	}
	return c.split(ctx, r, nil)
}

func (c *client) split(ctx context.Context, r store.Region, row []byte) error {
	if err := c.retry(ctx, func() error { return c.requireEnabled(ctx, r.Table) }); err != nil {
		return err
	}
	defer c.forgetTable(r.Table)
	err := c.runProcedure(ctx, "SplitRegion", &pb.SplitRegionRequest{
		RegionInfo: hbaserpc.EncodeRegion(r), SplitRow: row, NonceGroup: &c.nonceGroup, Nonce: new(c.newNonce()),
	})
	if errors.Is(err, store.ErrInvalid) && strings.Contains(err.Error(), "NOT splittable") {
		return fmt.Errorf("%w; HBase splits a region only if it has enough data, and not for some minutes after its last split", err)
	}
	return err
}

func (c *client) Flush(ctx context.Context, table string) error {
	return c.tellRegions(ctx, table, store.Region{}, "FlushRegion", func(r *pb.RegionSpecifier) hbaserpc.Message {
		return &pb.FlushRegionRequest{Region: r}
	})
}

func (c *client) Compact(ctx context.Context, table string, what store.Compaction) error {
	var family []byte
	if what.Family != "" {
		described, err := c.Table(ctx, table)
		if err != nil {
			return err
		}
		if _, ok := described.Family(what.Family); !ok {
			return fmt.Errorf("table %q, family %q: %w", table, what.Family, store.ErrNoFamily)
		}
		family = []byte(what.Family)
	}
	var span store.Region
	if len(what.Region) > 0 {
		var err error
		if span, err = c.regionNamed(ctx, what.Region); err != nil {
			return err
		}
		if span.Table != store.CanonicalName(table) {
			return noRegion(what.Region)
		}
	}
	return c.tellRegions(ctx, table, span, "CompactRegion", func(r *pb.RegionSpecifier) hbaserpc.Message {
		return &pb.CompactRegionRequest{Region: r, Major: &what.Major, Family: family}
	})
}

// tellRegions calls the server of each region within the bounds of span. It walks
// by key, so a region that splits meanwhile is not missed.
func (c *client) tellRegions(ctx context.Context, table string, span store.Region, method string, build func(*pb.RegionSpecifier) hbaserpc.Message) error {
	table, err := resolveName(table)
	if err != nil {
		return err
	}
	for row := span.Start; ; {
		var told *region
		err := c.retry(ctx, func() error {
			_, err := c.callRegion(ctx, table, place{row: row}, hbaserpc.AdminService, func(r *region) request {
				told = r
				return request{method: method, param: build(hbaserpc.RegionNamed(r.name)), result: &pb.Empty{}}
			})
			return err
		})
		if err != nil {
			return err
		}
		if row = told.End; len(row) == 0 || !span.Contains(row) {
			return nil
		}
	}
}
