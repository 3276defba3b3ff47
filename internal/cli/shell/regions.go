package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/base/mebibytes"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/store"
)

var regionCommands = []command{
	{"list_regions", ofTable, (*Session).listRegions, `List a table's regions, with their size in MiB and their requests.
  list_regions 'users'
  list_regions 'users', {}, ['START_KEY', 'END_KEY']`},
	{"get_splits", ofTable, onName((*Session).getSplits), `List the keys at which a table's regions meet.
  get_splits 'users'`},
	{"locate_region", ofTable, (*Session).locateRegion, `Show the region that holds a row.
  locate_region 'users', 'user1'`},
	{"split", ofTable, (*Session).split, `Split a table or a region at a key, or else near the middle of its data.
A region is given by its name or its encoded name.
  split 'users', 'user5'`},
	{"flush", ofTable, (*Session).flush, `Write a table's recent changes to its files.
Given a region or a family, it flushes the whole table.
  flush 'users'`},
	{"compact", ofTable, compact(store.Compaction{}), `Rewrite the files of a table or a region, or of one family in it.
  compact 'users'
  compact 'users', 'info'`},
	{"major_compact", ofTable, compact(store.Compaction{Major: true}), `Compact, and also remove deleted, expired and surplus cells.
  major_compact 'users'`},
}

var encodedRegionName = regexp.MustCompile(`^[0-9a-f]{32}$`)

// tableOrRegion resolves a name that may be either. The region is nil for a table.
func (s *Session) tableOrRegion(ctx context.Context, name string) (table string, region *store.Region, err error) {
	table, _, isRegion := strings.Cut(name, ",")
	candidates := []string{table}
	if !isRegion {
		if _, err = s.store.TableEnabled(ctx, name); !errors.Is(err, store.ErrNoTable) || !encodedRegionName.MatchString(name) {
			return name, nil, err
		}
		if candidates, err = s.tableNames(ctx, matchAll); err != nil {
			return "", nil, err
		}
	}
	for _, table := range candidates {
		regions, err := s.store.Regions(ctx, table)
		if err != nil {
			return "", nil, err
		}
		for _, r := range regions {
			if name == r.EncodedName() || strings.HasSuffix(name, "."+r.EncodedName()+".") {
				return table, &r, nil
			}
		}
	}
	return "", nil, fmt.Errorf("%q: %w; list_regions shows the names", name, store.ErrNoRegion)
}

func (s *Session) split(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var name string
	var key []byte
	if err := scanArgs(args, 1, &name, s.rowKey(&key)); err != nil {
		return nil, err
	}
	table, region, err := s.tableOrRegion(ctx, name)
	switch {
	case err != nil:
		return nil, err
	case region != nil && key == nil:
		return nil, s.store.SplitRegion(ctx, region.Name())
	case region != nil && !region.Contains(key):
		return nil, fmt.Errorf("the key %s is not in that region", s.out.Bytes(key))
	case key != nil:
		return nil, s.store.SplitAt(ctx, table, key)
	}
	regions, err := s.store.Regions(ctx, table)
	if err != nil {
		return nil, err
	}
	// Some regions may be too small to have a middle.
	var refusals []error
	for _, r := range regions {
		if err := s.store.SplitRegion(ctx, r.Name()); err != nil {
			refusals = append(refusals, err)
		}
	}
	if len(refusals) == len(regions) {
		return nil, errors.Join(refusals...)
	}
	for _, err := range refusals {
		s.warnf("a region was not split: %v", err)
	}
	return nil, nil
}

func (s *Session) flush(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var name, family string
	if err := scanArgs(args, 1, &name, &family); err != nil {
		return nil, err
	}
	table, _, err := s.tableOrRegion(ctx, name)
	if err != nil {
		return nil, err
	}
	return nil, s.store.Flush(ctx, table)
}

func compact(kind store.Compaction) runFunc {
	return func(s *Session, ctx context.Context, args ruby.Args) (ruby.Value, error) {
		var name string
		c := kind
		if err := scanArgs(args, 1, &name, &c.Family, oneOf(new(string), "NORMAL")); err != nil {
			return nil, err
		}
		table, region, err := s.tableOrRegion(ctx, name)
		if err != nil {
			return nil, err
		}
		if region != nil {
			c.Region = region.Name()
		}
		return nil, s.store.Compact(ctx, table, c)
	}
}

func (s *Session) splitKeys(ctx context.Context, table string) (keys [][]byte, err error) {
	regions, err := s.store.Regions(ctx, table)
	for _, r := range regions {
		if len(r.Start) > 0 {
			keys = append(keys, r.Start)
		}
	}
	return keys, err
}

func (s *Session) getSplits(ctx context.Context, table string) (ruby.Value, error) {
	keys, err := s.splitKeys(ctx, table)
	if err != nil {
		return nil, err
	}
	s.out.Linef("Total number of splits = %d", len(keys)+1)
	result := &ruby.Array{}
	for _, key := range keys {
		s.out.Linef("%s", s.out.Bytes(key))
		result.Items = append(result.Items, string(key))
	}
	return result, nil
}

func (s *Session) locateRegion(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var table string
	var row []byte
	if err := scanArgs(args, 2, &table, s.rowKey(&row)); err != nil {
		return nil, err
	}
	regions, err := s.store.Regions(ctx, table)
	for _, r := range regions {
		if r.Contains(row) {
			s.out.Header("HOST", "REGION")
			s.out.Row(serverName(r.Server), braces([]string{
				"ENCODED => " + r.EncodedName(), s.setting("NAME", string(r.Name())),
				s.setting("STARTKEY", string(r.Start)), s.setting("ENDKEY", string(r.End)),
			}))
			s.out.Count(1)
		}
	}
	return nil, err
}

var regionColumns = []string{"SERVER_NAME", "REGION_NAME", "START_KEY", "END_KEY", "SIZE", "REQ"}

func (s *Session) listRegions(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var table, server string
	titles := regionColumns
	serverOption := ruby.Target(func(v ruby.Value) error {
		if h, ok := v.(*ruby.Hash); ok {
			return options{"SERVER_NAME": &server}.read(h)
		}
		return ruby.Convert(v, &server)
	})
	if err := scanArgs(args, 1, &table, serverOption, &titles); err != nil {
		return nil, err
	}
	for _, title := range titles {
		if err := oneOf(new(string), regionColumns...)(title); err != nil {
			return nil, usageError{err}
		}
	}
	regions, err := s.store.Regions(ctx, table)
	if err != nil {
		return nil, err
	}
	loads, err := s.regionLoads(ctx)
	if err != nil {
		return nil, err
	}
	var rows [][]string
	for _, r := range regions {
		if strings.HasPrefix(serverName(r.Server), server) {
			rows = append(rows, s.regionRow(r, loads[string(r.Name())], titles))
		}
	}
	s.out.Grid(titles, rows)
	return nil, nil
}

func (s *Session) regionLoads(ctx context.Context) (map[string]store.RegionLoad, error) {
	status, err := s.store.Status(ctx)
	loads := map[string]store.RegionLoad{}
	for _, server := range status.Servers {
		for _, load := range server.Regions {
			loads[string(load.Name)] = load
		}
	}
	return loads, err
}

func (s *Session) regionRow(r store.Region, load store.RegionLoad, titles []string) (row []string) {
	fields := map[string]string{
		"SERVER_NAME": serverName(r.Server), "REGION_NAME": s.out.Bytes(r.Name()),
		"START_KEY": s.out.Bytes(r.Start), "END_KEY": s.out.Bytes(r.End),
		"SIZE": strconv.FormatInt(mebibytes.Of(load.DiskSize), 10), "REQ": strconv.FormatInt(load.Reads+load.Writes, 10),
	}
	for _, title := range titles {
		row = append(row, fields[strings.ToUpper(title)])
	}
	return row
}
