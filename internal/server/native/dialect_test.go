package native

import (
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

// dialAs greets as the Java client of a release does, or as one that names none.
func (f *fixture) dialAs(release, service string) *client {
	header := &pb.ConnectionHeader{ServiceName: &service, CellBlockCodecClass: new(hbaserpc.PlainCodec)}
	if release != "" {
		header.VersionInfo = &pb.VersionInfo{Version: &release}
	}
	return f.connect(appendSized([]byte(hbaserpc.Preamble), string(hbaserpc.AppendMessage(nil, header))))
}

func TestClientsBefore13GetTheirCellsInline(t *testing.T) {
	f := start(t, Options{})
	f.put([]byte("v"), "a")
	for release, inline := range map[string]bool{
		"": true, "0.98.24-hadoop2": true, "1.2.6": true, "1.2.0-cdh5.16.2": true, "1.3.1": false, "1.10.0": false, "2.0.0": false,
	} {
		c := f.dialAs(release, hbaserpc.ClientService)
		var response pb.GetResponse
		row, err := c.call("Get", f.getRequest("a"), nil, &response).Result(response.Result)
		expect(t, release, []any{string(row.Value("f", qualifier)), len(response.Result.Cells) == 1, err}, []any{"v", inline, nil})

		request := f.openRequest(store.Scan{}, 1)
		request.ClientHandlesPartials = new(true)
		scanned, _ := c.scan(request)
		expect(t, release+": a later scan's cells in the block", scanned.CellsPerResult, "[1]")
	}
}

func TestASmallScanOfAnOldClientGetsWholeRows(t *testing.T) {
	f := start(t, Options{})
	_, err := f.db.Mutate(t.Context(), "t", store.Put([]byte("a")).Set("f", []byte("1"), nil).Set("f", []byte("2"), nil))
	must(t, err)
	for release, cells := range map[string]int{"1.2.6": 2, "1.3.1": 2, "1.4.0": 1} {
		request := f.openRequest(store.Scan{}, 10)
		request.Scan.MaxResultSize, request.CloseScanner, request.ClientHandlesPartials = new(uint64(1)), new(true), new(true)
		_, rows := f.dialAs(release, hbaserpc.ClientService).scan(request)
		expect(t, release, len(rows[0].Cells), cells)
	}
}

func TestAClientThatWouldSkipRowsCannotScan(t *testing.T) {
	f := start(t, Options{})
	c := f.dialAs("", hbaserpc.ClientService)
	request := f.openRequest(store.Scan{}, 10)
	request.ClientHandlesPartials = nil
	e := c.failure(hbaserpc.DoNotRetry, "Scan", request, nil)
	expect(t, e.Message, strings.Contains(e.Message, "before HBase 1.0.1"), true)

	request.Region = hbaserpc.RegionNamed([]byte(hbaserpc.MetaRegionName))
	_, rows := c.scan(request)
	expect(t, "it can still list tables", slices.Contains(keys(rows), string(f.regions[0].Name())), true)
}

func TestAnOldClientIsAnsweredWhenAdminWorkHasEnded(t *testing.T) {
	g := newGate()
	f := start(t, Options{}, g.wrap)
	c := f.dialAs("1.7.2", hbaserpc.MasterService)
	c.timeout = new(uint32(1)) // after which a later client would be left to poll
	c.write(c.frame("DisableTable", &pb.TableRequest{TableName: hbaserpc.EncodeTableName("missing")}, nil))
	<-g.entered
	// Once the same wait has ended for a later call, it has most likely ended for the first.
	later := f.dial(hbaserpc.MasterService)
	later.timeout = new(uint32(100))
	later.call("DisableTable", &pb.TableRequest{TableName: hbaserpc.EncodeTableName("t")}, nil, new(pb.Procedure))
	close(g.open)
	if e := c.receive().Exception; e == nil || !strings.HasSuffix(e.Class, ".TableNotFoundException") {
		t.Errorf("got %v, want the procedure's failure", e)
	}
}

func TestAdminCallsOfHBase1(t *testing.T) {
	f := start(t, Options{})
	master := f.dialAs("1.2.6", hbaserpc.MasterService)

	var listed pb.TableSchemas
	master.call("GetTableDescriptors", &pb.GetTableDescriptorsRequest{}, nil, &listed)
	expect(t, "VERSIONS", hbaserpc.DecodeTable(listed.Schemas[0]).Families[0].Attributes[store.AttrVersions], 1)

	split := &pb.BytesPair{First: hbaserpc.AppendMessage(nil, f.region(0)), Second: []byte("g")}
	f.dialAs("1.2.6", hbaserpc.AdminService).call("SplitRegion", split, nil, &pb.Empty{})
	regions, err := f.db.Regions(t.Context(), "t")
	expect(t, "the split", []any{string(regions[0].End), err}, "[g <nil>]")

	must(t, f.db.TakeSnapshot(t.Context(), "s", "t"))
	clone := &pb.SnapshotRequest{Snapshot: &pb.Snapshot{Name: new("s"), Table: new("clone")}, NonceGroup: new(uint64(1))}
	e := master.failure(hbaserpc.DoNotRetry, "RestoreSnapshot", clone, nil)
	expect(t, e.Message, strings.Contains(e.Message, "ACL"), true)
	clone.NonceGroup = new(uint64(0))
	master.call("RestoreSnapshot", clone, nil, &pb.Empty{})
	var done pb.Flag
	master.call("IsRestoreSnapshotDone", clone, nil, &done)
	_, err = f.db.Table(t.Context(), "clone")
	expect(t, "the clone", []any{done.GetValue(), err}, "[true <nil>]")
}
