package hbaserpc

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// overWire returns what the other end receives.
func overWire[M any, P interface {
	*M
	Message
}](t *testing.T, m P) P {
	t.Helper()
	received, err := parse[M, P](AppendMessage(nil, m))
	if err != nil {
		t.Fatal(err)
	}
	return received
}

func expectSame[T any](t *testing.T, got, want T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v, %v\nwant %+v", got, err, want)
	}
}

func everyFilter() []filter.Filter {
	a, b := []byte("a"), []byte("b")
	filters := []filter.Filter{
		filter.Row{Op: filter.Less, Comparator: filter.Binary{Value: a}},
		filter.Family{Op: filter.LessOrEqual, Comparator: filter.BinaryPrefix{Value: a}},
		filter.Qualifier{Op: filter.Greater, Comparator: filter.BinaryComponent{Value: a, Offset: 2}},
		filter.Value{Op: filter.GreaterOrEqual, Comparator: filter.Long{Value: -3}},
		filter.Value{Op: filter.NoOp, Comparator: filter.BigDecimal{Value: []byte{0, 0, 0, 1, 15}}},
		filter.Value{Op: filter.NotEqual, Comparator: filter.Bit{Value: a, Op: filter.BitXor}},
		filter.Value{Comparator: filter.Regex{Pattern: "a.", Flags: filter.DotAll}},
		filter.Value{Comparator: filter.Regex{Pattern: "a.", Charset: "ISO-8859-1"}},
		filter.SingleColumnValue{Family: "f", Qualifier: a, Comparator: filter.Null{}, DropIfMissing: true},
		filter.SingleColumnValue{Family: "f", Qualifier: a, Comparator: filter.Null{}, AnyVersion: true, ExcludeColumn: true},
		filter.ColumnValue{Family: "f", Qualifier: a, Comparator: filter.Substring{Text: "张"}},
		filter.DependentColumn{Family: "f", Qualifier: a, DropReference: true},
		filter.DependentColumn{Family: "f", Qualifier: a, Op: filter.Less, Comparator: filter.Binary{Value: b}},
		filter.Prefix{Prefix: a}, filter.InclusiveStop{Stop: b}, filter.Page{Size: 3}, filter.RandomRow{Chance: 0.5},
		filter.FuzzyRow{Patterns: []filter.FuzzyPattern{{Key: []byte("a\x00"), Free: []bool{false, true}}}},
		filter.MultiRowRange{Ranges: []filter.RowRange{{Start: a, Stop: b, ExcludeStart: true}, {Start: b, IncludeStop: true}}},
		filter.ColumnPrefix{Prefix: a}, filter.MultipleColumnPrefix{Prefixes: [][]byte{a, b}},
		filter.ColumnRange{Min: a, ExcludeMin: true}, filter.ColumnRange{Max: []byte{}, IncludeMax: true},
		filter.ColumnPagination{Limit: 2, Offset: 1}, filter.ColumnPagination{Limit: 2, From: a}, filter.ColumnCountGet{Limit: 4},
		filter.Timestamps{Timestamps: []int64{1, 5}, CanSeek: true}, filter.FirstKeyOnly{}, filter.KeyOnly{LengthAsValue: true},
		filter.Skip{Filter: filter.KeyOnly{}}, filter.WhileMatch{Filter: filter.And{}},
	}
	return append(filters, filter.Or{filter.And(slices.Clone(filters)), filter.Page{}})
}

func TestFiltersRoundTrip(t *testing.T) {
	for _, want := range everyFilter() {
		encoded, encodeErr := EncodeFilter(want)
		got, err := DecodeFilter(overWire(t, encoded))
		expectSame(t, got, want, encodeErr, err)
	}
}

func TestFuzzyMasksOfEveryClient(t *testing.T) {
	for _, c := range []struct {
		mask string
		v2   bool
		free []bool
	}{
		{"\xff\x02", true, []bool{false, true}},
		{"\xff\x00", false, []bool{false, true}},
		{"\x00\x01", false, []bool{false, true}},
		{"\x00\x00", true, []bool{false, false}},
		{"\x00\x00", false, []bool{true, true}},
	} {
		body := &pb.FuzzyRowFilter{IsMaskV2: &c.v2, KeysAndMasks: []*pb.BytesPair{{First: []byte("ab"), Second: []byte(c.mask)}}}
		got, err := decodeFuzzyRow(AppendMessage(nil, body))
		expectSame[filter.Filter](t, got, filter.FuzzyRow{Patterns: []filter.FuzzyPattern{{Key: []byte("ab"), Free: c.free}}}, err)
	}
}

func TestFiltersThatAreRefused(t *testing.T) {
	if _, err := DecodeFilter(&pb.Filter{Name: new("com.example.MyFilter")}); !errors.Is(err, store.ErrUnsupported) || !strings.Contains(err.Error(), "MyFilter") {
		t.Errorf("a custom filter: %v", err)
	}
	deep, _ := EncodeFilter(filter.FirstKeyOnly{})
	for range maxFilterDepth {
		deep = &pb.Filter{Name: new(filterPackage + "SkipFilter"), Serialized: AppendMessage(nil, &pb.WrappingFilter{Filter: deep})}
	}
	if _, err := DecodeFilter(deep); !errors.Is(err, errFilterDepth) {
		t.Errorf("a deep filter: %v", err)
	}
	for _, f := range []filter.Filter{filter.Row{}, filter.And{nil}, &filter.Page{}} {
		if _, err := EncodeFilter(f); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("EncodeFilter(%#v): %v", f, err)
		}
	}
}

func FuzzDecodeFilter(f *testing.F) {
	for _, seed := range everyFilter() {
		encoded, _ := EncodeFilter(seed)
		f.Add(encoded.GetName(), encoded.Serialized)
	}
	f.Fuzz(func(t *testing.T, name string, body []byte) {
		if decoded, err := DecodeFilter(&pb.Filter{Name: &name, Serialized: body}); err == nil {
			if _, err := EncodeFilter(decoded); err != nil {
				t.Errorf("%#v was read but cannot be written: %v", decoded, err)
			}
		}
	})
}

func TestReadsRoundTrip(t *testing.T) {
	selection := store.Select{
		Families: []string{"a"}, Columns: []store.Column{{Family: "b", Qualifier: []byte("x")}, {Family: "b", Qualifier: []byte{}}},
		Versions: 3, Time: store.At(5), FamilyTime: map[string]store.TimeRange{"a": {}, "b": store.Before(0)},
		Filter: filter.KeyOnly{}, FamilyOffset: 1, FamilyLimit: 2,
	}
	get := store.Get{Row: []byte("r"), Select: selection}
	encodedGet, encodeErr := EncodeGet(get)
	gotGet, err := DecodeGet(overWire(t, encodedGet))
	expectSame(t, gotGet, get, encodeErr, err)

	for _, scan := range []store.Scan{
		{},
		{Start: []byte("r"), Stop: []byte("r")},
		{Start: []byte("z"), Stop: []byte("a"), ExcludeStart: true, IncludeStop: true, Reversed: true, Select: selection, Batch: 4, AllowPartial: true, Raw: true},
	} {
		encoded, encodeErr := EncodeScan(scan)
		got, err := DecodeScan(overWire(t, encoded))
		expectSame(t, got, scan, encodeErr, err)
	}
	got, err := DecodeScan(&pb.Scan{StartRow: []byte("r"), StopRow: []byte("r")})
	expectSame(t, got.IncludeStop, true, err)
}

func TestMutationsRoundTrip(t *testing.T) {
	row, q := []byte("r"), []byte("q")
	put, increment := store.Put(row).SetAt("f", q, 5, q), store.Increment(row).Add("f", q, -1)
	put.TTL, put.Durability = time.Minute, store.AsyncWAL
	increment.Nonce, increment.Time = store.Nonce{Group: 7, ID: 8}, store.Between(1, 9)
	for _, want := range []store.Mutation{put, increment, store.Append(row).Set("f", q, q), store.Delete(row), store.DeleteUpTo(row, 6)} {
		encoded, block := EncodeMutation(want, nil)
		got, err := DecodeMutation(overWire(t, encoded), NewCellReader(block), 7)
		expectSame(t, got, want, err)
	}
	for _, want := range []*store.Condition{{Family: "f", Qualifier: q, Op: filter.Less, Value: q, Time: store.At(2)}, {Filter: filter.KeyOnly{}}} {
		encoded, encodeErr := EncodeCondition(row, want)
		got, err := DecodeCondition(row, overWire(t, encoded))
		expectSame(t, got, want, encodeErr, err)
	}
}

func TestProtectionsAreRefusedNotIgnored(t *testing.T) {
	for _, name := range []string{attrVisibility, attrACL} {
		attributes := []*pb.NameBytes{{Name: &name, Value: []byte("x")}}
		_, getErr := DecodeGet(&pb.Get{Attributes: attributes})
		_, putErr := DecodeMutation(&pb.Mutation{Attributes: attributes}, NewCellReader(nil), 0)
		if !errors.Is(getErr, store.ErrUnsupported) || !errors.Is(putErr, store.ErrUnsupported) {
			t.Errorf("attribute %s: %v, and %v", name, getErr, putErr)
		}
	}
}

func TestDescriptorsRoundTrip(t *testing.T) {
	table := store.NewTable("学校:t", "a").WithFamily(store.Family{Name: "b", Configuration: map[string]string{"k": ""}}.WithVersions(3)).With("OWNER", "\xff")
	expectSame(t, DecodeTable(overWire(t, EncodeTable(table))), table)
	status := store.Status{Version: "2.6", ClusterID: "c", Master: "[::1]:1", Servers: []store.Server{{
		Address: "[::1]:1", Started: time.UnixMilli(5), Requests: 2, HeapUsed: mebibyte, HeapMax: 2 * mebibyte, DiskFree: 3,
		Regions: []store.RegionLoad{{Name: []byte("t,,1"), Table: "t", DiskSize: 10, MemorySize: 11, Reads: 12, Writes: 13}},
	}}}
	expectSame(t, DecodeStatus(overWire(t, EncodeStatus(status))), status)
	for _, server := range []string{"host:1", "[::1]:2"} {
		want := store.Region{Table: "n:t", Start: []byte("a,b"), ID: 4, Server: server}
		got, live, err := DecodeMetaRegion(EncodeMetaRegion(want, EncodeServer(server, time.UnixMilli(1)), "OPEN"))
		expectSame(t, got, want, err)
		expectSame(t, live, true)
	}
	_, exists, err := DecodeMetaTable(cell.Row{})
	expectSame(t, exists, false, err)
}

func TestMetaOrder(t *testing.T) {
	ordered := []string{"t", "t,,", "t,,1", "t,\x00,1", "t,a,1", "t,a,99999999999999", "t,a ,1", "t,a,b,1", "t ,,", "t-2", "t-2,,1"}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := CompareMetaKeys([]byte(a), []byte(b)); (got < 0) != (i < j) || (got == 0) != (i == j) {
				t.Errorf("CompareMetaKeys(%q, %q) = %d", a, b, got)
			}
		}
	}
}

func TestErrorsCrossTheWireUnchanged(t *testing.T) {
	for _, kind := range kinds {
		sent := fmt.Errorf("table %q:\n\tat %w; see %s", "学生", kind.err, kinds[0].class)
		for _, got := range []*Exception{
			DecodeException(overWire(t, EncodeException(sent))),
			DecodeActionException(overWire(t, EncodeActionException(sent))),
			DecodeProcedureException(overWire(t, EncodeProcedureException(sent))),
		} {
			expectSame(t, got, &Exception{Class: kind.class, Message: sent.Error(), cause: kind.err})
		}
	}
	got := DecodeException(EncodeException(WithClass(NotServingRegion, store.ErrTableDisabled)))
	if got.Reaction() != Relocate || !errors.Is(got, store.ErrTableDisabled) {
		t.Errorf("a disabled table's region: %#v", got)
	}
}

func TestHBasesExceptionsLoseTheirStackAndGainAMeaning(t *testing.T) {
	const class = javaPackage + "TableNotDisabledException"
	got := parseException(class, class+": orders\n\tat org.apache.hadoop.hbase.master.HMaster.x(HMaster.java:1)\n")
	expectSame(t, got, &Exception{Class: class, Message: "table is enabled; disable it first: orders", cause: store.ErrTableEnabled})
}
