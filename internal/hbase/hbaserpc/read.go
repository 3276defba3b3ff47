package hbaserpc

import (
	"bytes"
	"maps"
	"math"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// The attributes of reads and mutations that change their meaning.
const (
	attrRaw           = "_raw_"
	attrTTL           = "_ttl"
	attrReturnResults = "_rr_"
	attrVisibility    = "VISIBILITY"
	attrACL           = "acl"
)

// EncodeGet describes a get.
func EncodeGet(g store.Get) (*pb.Get, error) {
	f, err := EncodeFilter(g.Filter)
	return &pb.Get{
		Row: present(g.Row), Columns: encodeColumns(g.Select), Filter: f,
		TimeRange: encodeTimeRange(g.Time), FamilyTimeRanges: encodeFamilyTimes(g.FamilyTime),
		MaxVersions: encodeCount(g.Versions), StoreLimit: encodeCount(g.FamilyLimit), StoreOffset: encodeCount(g.FamilyOffset),
	}, err
}

// DecodeGet reads a get. Whether it asks only for existence is left to the caller.
func DecodeGet(m *pb.Get) (store.Get, error) {
	if m.GetClosestRowBefore() {
		return store.Get{}, Unsupportedf("a get of the closest row before; use a reversed scan with a limit of 1")
	}
	selection, err := decodeSelect(m, m != nil && m.StoreLimit != nil)
	return store.Get{Row: m.GetRow(), Select: selection}, err
}

// EncodeScan describes a scan. Its Limit and Caching belong in each ScanRequest.
func EncodeScan(s store.Scan) (*pb.Scan, error) {
	f, err := EncodeFilter(s.Filter)
	m := &pb.Scan{
		StartRow: s.Start, StopRow: s.Stop, IncludeStartRow: new(!s.ExcludeStart), IncludeStopRow: new(s.IncludeStop),
		Reversed: ifSet(s.Reversed), Columns: encodeColumns(s.Select), Filter: f,
		TimeRange: encodeTimeRange(s.Time), FamilyTimeRanges: encodeFamilyTimes(s.FamilyTime),
		MaxVersions: encodeCount(s.Versions), StoreLimit: encodeCount(s.FamilyLimit), StoreOffset: encodeCount(s.FamilyOffset),
		BatchSize: encodeCount(s.Batch), AllowPartialResults: ifSet(s.AllowPartial),
	}
	if s.Reversed {
		m.LoadFamiliesOnDemand = new(false) // HBase cannot do both
	}
	if s.Raw {
		m.Attributes = []*pb.NameBytes{{Name: new(attrRaw), Value: []byte{0xFF}}}
	}
	return m, err
}

// DecodeScan reads a scan.
func DecodeScan(m *pb.Scan) (store.Scan, error) {
	if m == nil {
		return store.Scan{}, store.Invalidf("the request holds neither a scan nor a scanner's id")
	}
	selection, err := decodeSelect(m, m.StoreLimit != nil)
	s := store.Scan{
		Start: m.StartRow, Stop: m.StopRow, ExcludeStart: !m.GetIncludeStartRow(), IncludeStop: m.GetIncludeStopRow(),
		Reversed: m.GetReversed(), Select: selection, Batch: decodeCount(m.GetBatchSize()), AllowPartial: m.GetAllowPartialResults(),
	}
	// Clients from before the flag existed read one row by giving it as both bounds.
	if m.IncludeStopRow == nil && len(s.Start) > 0 && bytes.Equal(s.Start, s.Stop) {
		s.IncludeStop = true
	}
	raw := attribute(m.Attributes, attrRaw)
	s.Raw = len(raw) == 1 && raw[0] != 0
	return s, err
}

// selector is what gets and scans have in common.
type selector interface {
	GetColumns() []*pb.Column
	GetAttributes() []*pb.NameBytes
	GetFilter() *pb.Filter
	GetTimeRange() *pb.TimeRange
	GetFamilyTimeRanges() []*pb.FamilyTimeRange
	GetMaxVersions() uint32
	GetStoreLimit() uint32
	GetStoreOffset() uint32
}

func decodeSelect(m selector, hasLimit bool) (s store.Select, err error) {
	if err := checkAttributes(m.GetAttributes()); err != nil {
		return s, err
	}
	s.Versions = decodeCount(m.GetMaxVersions())
	s.FamilyLimit, s.FamilyOffset = decodeCount(m.GetStoreLimit()), decodeCount(m.GetStoreOffset())
	if hasLimit && m.GetStoreLimit() == 0 {
		s.FamilyOffset = math.MaxInt32 // a limit of no cells, where the store's zero is no limit
	}
	for _, column := range m.GetColumns() {
		family := string(column.Family)
		if len(column.Qualifiers) == 0 {
			s.Families = append(s.Families, family)
		}
		for _, qualifier := range column.Qualifiers {
			s.Columns = append(s.Columns, store.Column{Family: family, Qualifier: qualifier})
		}
	}
	for _, r := range m.GetFamilyTimeRanges() {
		if s.FamilyTime == nil {
			s.FamilyTime = map[string]store.TimeRange{}
		}
		if s.FamilyTime[string(r.Family)], err = decodeTimeRange(r.TimeRange); err != nil {
			return s, err
		}
	}
	if s.Time, err = decodeTimeRange(m.GetTimeRange()); err != nil {
		return s, err
	}
	s.Filter, err = DecodeFilter(m.GetFilter())
	return s, err
}

func encodeColumns(s store.Select) []*pb.Column {
	var columns []*pb.Column
	for _, family := range s.Families {
		columns = append(columns, &pb.Column{Family: []byte(family)})
	}
	for _, c := range s.Columns {
		i := slices.IndexFunc(columns, func(m *pb.Column) bool { return string(m.Family) == c.Family })
		if i < 0 {
			i, columns = len(columns), append(columns, &pb.Column{Family: []byte(c.Family)})
		}
		if i >= len(s.Families) {
			columns[i].Qualifiers = append(columns[i].Qualifiers, c.Qualifier)
		}
	}
	return columns
}

func encodeFamilyTimes(ranges map[string]store.TimeRange) []*pb.FamilyTimeRange {
	if len(ranges) == 0 {
		return nil
	}
	var encoded []*pb.FamilyTimeRange
	for _, family := range slices.Sorted(maps.Keys(ranges)) {
		r := ranges[family]
		encoded = append(encoded, &pb.FamilyTimeRange{
			Family: []byte(family), TimeRange: &pb.TimeRange{From: new(uint64(r.From)), To: new(uint64(r.End()))},
		})
	}
	return encoded
}

func encodeTimeRange(r store.TimeRange) *pb.TimeRange {
	if r == (store.TimeRange{}) {
		return nil
	}
	return &pb.TimeRange{From: new(uint64(r.From)), To: new(uint64(r.End()))}
}

func decodeTimeRange(m *pb.TimeRange) (store.TimeRange, error) {
	from, to := int64(m.GetFrom()), int64(m.GetTo())
	switch {
	case m == nil || m.To == nil || to == cell.Latest:
		return store.TimeRange{From: from}, nil
	case to < from:
		return store.TimeRange{}, store.Invalidf("time range from %d to %d is negative or runs backwards", from, to)
	}
	return store.Between(from, to), nil
}

// Counts are Java ints, in which anything negative means "not set".
func encodeCount(n int) *uint32 { return ifSet(uint32(min(n, math.MaxInt32))) }
func decodeCount(n uint32) int  { return int(max(int32(n), 0)) }

func attribute(attributes []*pb.NameBytes, name string) []byte {
	for _, a := range attributes {
		if a.GetName() == name {
			return a.Value
		}
	}
	return nil
}

// checkAttributes refuses those that promise a protection which would not be given.
func checkAttributes(attributes []*pb.NameBytes) error {
	for _, a := range attributes {
		switch a.GetName() {
		case attrVisibility:
			return Unsupportedf("cell visibility labels and authorizations")
		case attrACL:
			return Unsupportedf("cell ACLs")
		}
	}
	return nil
}
