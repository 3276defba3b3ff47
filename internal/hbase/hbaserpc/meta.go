package hbaserpc

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// The catalog table. It has a row for each region, in the family "info", and one
// for each table, in the family "table".
const (
	MetaTable         = "hbase:meta"
	MetaRegionName    = "hbase:meta,,1"
	MetaEncodedName   = "1588230740"
	MetaRegionFamily  = "info"
	MetaTableFamily   = "table"
	metaRegionColumn  = "regioninfo"
	metaServerColumn  = "server"
	metaStateColumn   = "state"
	highestRegionID   = "99999999999999"
	metaKeyExtraBytes = len(",," + highestRegionID)
)

// PlaceholderAddress is where a server sends the clients of a Unix socket. They
// must dial that socket again, whatever the address.
const PlaceholderAddress = "widerow.invalid:1"

var comma = []byte{','}

// CompareMetaKeys orders the rows of hbase:meta: by table, then start key, then id.
// A table's own row, which has no comma, comes before those of its regions.
func CompareMetaKeys(a, b []byte) int {
	tableA, restA, okA := bytes.Cut(a, comma)
	tableB, restB, okB := bytes.Cut(b, comma)
	if order := cmp.Or(bytes.Compare(tableA, tableB), compareBools(okA, okB)); order != 0 {
		return order
	}
	startA, idA, okA := cutLastComma(restA)
	startB, idB, okB := cutLastComma(restB)
	return cmp.Or(bytes.Compare(startA, startB), compareBools(okA, okB), bytes.Compare(idA, idB))
}

func cutLastComma(b []byte) (before, after []byte, found bool) {
	if i := bytes.LastIndexByte(b, ','); i >= 0 {
		return b[:i], b[i+1:], true
	}
	return b, nil, false
}

func compareBools(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// LocateScan returns the scan of meta whose first open region holds the row.
func LocateScan(table string, row []byte) store.Scan {
	row = row[:min(len(row), max(store.MaxRowKey-len(table)-metaKeyExtraBytes, 0))]
	return store.Scan{
		Start: fmt.Appendf(nil, "%s,%s,%s", table, row, highestRegionID), Stop: []byte(table + ",,"),
		IncludeStop: true, Reversed: true, Select: store.Select{Families: []string{MetaRegionFamily}},
	}
}

// RegionsScan returns the scan of meta that lists a table's regions.
func RegionsScan(table string) store.Scan {
	return store.Scan{Start: []byte(table + ",,"), Stop: []byte(table + " ,,"), Select: store.Select{Families: []string{MetaRegionFamily}}}
}

// TableStateGet returns the get of meta that reads a table's state.
func TableStateGet(table string) store.Get {
	return store.Get{Row: []byte(table), Select: store.Select{Families: []string{MetaTableFamily}}}
}

// EncodeMetaRegion returns the row of a region. Its state is OPEN or CLOSED.
func EncodeMetaRegion(r store.Region, server *pb.ServerName, state string) cell.Row {
	stamp := max(r.ID, int64(server.GetStartCode()))
	column := func(qualifier string, value []byte) cell.Cell {
		return cell.Cell{Family: MetaRegionFamily, Qualifier: []byte(qualifier), Timestamp: stamp, Kind: cell.Put, Value: value}
	}
	const firstSequenceNumber = 2
	return cell.Row{Key: r.Name(), Cells: []cell.Cell{
		column(metaRegionColumn, AppendMessage([]byte(protobufMagic), EncodeRegion(r))),
		column("seqnumDuringOpen", binary.BigEndian.AppendUint64(nil, firstSequenceNumber)),
		column(metaServerColumn, fmt.Appendf(nil, "%s:%d", server.GetHostName(), server.GetPort())),
		column("serverstartcode", binary.BigEndian.AppendUint64(nil, server.GetStartCode())),
		column("sn", fmt.Appendf(nil, "%s,%d,%d", server.GetHostName(), server.GetPort(), server.GetStartCode())),
		column(metaStateColumn, []byte(state)),
	}}
}

// DecodeMetaRegion reads the row of a region; its Server is empty until it is
// assigned. It reports false for a row to pass over: one without a region, or
// that of a region which has been split.
func DecodeMetaRegion(row cell.Row) (region store.Region, live bool, err error) {
	value := row.Value(MetaRegionFamily, []byte(metaRegionColumn))
	if len(value) == 0 {
		return store.Region{}, false, nil
	}
	var info pb.RegionInfo
	if err := unmarshalMagic(value, &info); err != nil {
		return store.Region{}, false, err
	}
	region = DecodeRegion(&info)
	region.Server = string(row.Value(MetaRegionFamily, []byte(metaServerColumn)))
	if i := strings.LastIndexByte(region.Server, ':'); strings.Count(region.Server, ":") > 1 && region.Server[0] != '[' {
		region.Server = "[" + region.Server[:i] + "]" + region.Server[i:] // HBase writes IPv6 addresses bare
	}
	return region, !info.GetSplit(), nil
}

// EncodeMetaTable returns the row of a table.
func EncodeMetaTable(table string, state pb.TableState_State, timestamp int64) cell.Row {
	return cell.Row{Key: []byte(table), Cells: []cell.Cell{{
		Family: MetaTableFamily, Qualifier: []byte(metaStateColumn), Timestamp: timestamp, Kind: cell.Put,
		Value: AppendMessage(nil, &pb.TableState{State: &state}),
	}}}
}

// DecodeMetaTable reads the row of a table. It reports false if there is no such table.
func DecodeMetaTable(row cell.Row) (state pb.TableState_State, exists bool, err error) {
	c, exists := row.Newest(MetaTableFamily, []byte(metaStateColumn))
	m, err := parse[pb.TableState](c.Value)
	return m.GetState(), exists, err
}
