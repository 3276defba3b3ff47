package native

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/server/limit"
	"github.com/widerow/widerow/store"
)

var metaSpecifier = hbaserpc.RegionNamed([]byte(hbaserpc.MetaRegionName))

func (f *fixture) openRequest(scan store.Scan, rows uint32) *pb.ScanRequest {
	encoded, err := hbaserpc.EncodeScan(scan)
	must(f.t, err)
	return &pb.ScanRequest{Region: f.region(0), Scan: encoded, NumberOfRows: &rows, ClientHandlesPartials: new(true), ClientHandlesHeartbeats: new(true)}
}

func nextRequest(opened *pb.ScanResponse, seq uint64) *pb.ScanRequest {
	return &pb.ScanRequest{ScannerId: opened.ScannerId, NextCallSeq: &seq, NumberOfRows: new(uint32(2))}
}

func flags(r *pb.ScanResponse) string {
	return fmt.Sprintf("more=%v region=%v heartbeat=%v", r.GetMoreResults(), r.GetMoreResultsInRegion(), r.GetHeartbeatMessage())
}

func TestAScannerCoversOneRegionInSequence(t *testing.T) {
	f := start(t, Options{})
	f.put(nil, "a", "b", "c", "d", "x")
	c := f.dial(hbaserpc.ClientService)
	opened, rows := c.scan(f.openRequest(store.Scan{}, 1))
	expect(t, "opening", []any{keys(rows), flags(opened)}, "[[a] more=true region=true heartbeat=false]")

	renew := nextRequest(opened, 0)
	renew.Renew = new(true)
	_, rows = c.scan(renew)
	expect(t, "renewal", keys(rows), "[]")
	_, rows = f.dial(hbaserpc.ClientService).scan(nextRequest(opened, 1))
	expect(t, "on another connection", keys(rows), "[b c]")
	last, rows := c.scan(nextRequest(opened, 2))
	expect(t, "end of region", []any{keys(rows), flags(last)}, "[[d] more=true region=false heartbeat=false]")

	expect(t, "scanners", f.server.Usage().Scanners, 0)
	c.fails(hbaserpc.OutOfOrderScannerNext, "Scan", nextRequest(opened, 2), nil)
	c.scan(&pb.ScanRequest{ScannerId: opened.ScannerId, CloseScanner: new(true)})
	c.fails(hbaserpc.UnknownScanner, "Scan", &pb.ScanRequest{ScannerId: new(uint64(0))}, nil)
}

func TestARepeatedScanCallFailsInsteadOfSkippingRows(t *testing.T) {
	f := start(t, Options{})
	f.put(nil, "a", "b", "c", "d")
	c := f.dial(hbaserpc.ClientService)
	opened, _ := c.scan(f.openRequest(store.Scan{}, 0))
	c.scan(nextRequest(opened, 0))
	c.fails(hbaserpc.OutOfOrderScannerNext, "Scan", nextRequest(opened, 0), nil)
	c.fails(hbaserpc.UnknownScanner, "Scan", nextRequest(opened, 1), nil)
}

func TestOnlyALimitOrAFinishedFilterEndsTheWholeScan(t *testing.T) {
	f := start(t, Options{})
	f.put(nil, "a", "b", "c")
	c := f.dial(hbaserpc.ClientService)
	limited := f.openRequest(store.Scan{}, 9)
	limited.LimitOfRows = new(uint32(2))
	reply, rows := c.scan(limited)
	expect(t, "limit", []any{keys(rows), reply.GetMoreResults()}, "[[a b] false]")
	for stop, want := range map[string]string{"0": "[[] false]", "a": "[[a] true]"} {
		reply, rows = c.scan(f.openRequest(store.Scan{Select: store.Select{Filter: filter.InclusiveStop{Stop: []byte(stop)}}}, 9))
		expect(t, "filter that stops at "+stop, []any{keys(rows), reply.GetMoreResults()}, want)
	}
	expect(t, "scanners", f.server.Usage().Scanners, 0)
}

func TestRowsAreCutOnlyForClientsThatHandleIt(t *testing.T) {
	f := start(t, Options{})
	_, err := f.db.Mutate(t.Context(), "t", store.Put([]byte("a")).Set("f", []byte("1"), nil).Set("f", []byte("2"), nil))
	must(t, err)
	for handles, want := range map[bool]string{true: "[[1] [true]]", false: "[[2] [false]]"} {
		request := f.openRequest(store.Scan{}, 9)
		request.Scan.MaxResultSize, request.ClientHandlesPartials = new(uint64(1)), &handles
		reply, _ := f.dial(hbaserpc.ClientService).scan(request)
		expect(t, "cells and partial flags", []any{reply.CellsPerResult, reply.PartialFlagPerResult}, want)
	}
}

// lateHost's scanners always reach their deadline, if they are given one.
type lateHost struct{ store.Host }

type lateScanner struct{ store.Scanner }

func (h lateHost) OpenScanner(region store.Region, scan store.Scan) (store.Scanner, error) {
	scanner, err := h.Host.OpenScanner(region, scan)
	return lateScanner{scanner}, err
}

func (s lateScanner) Next(ctx context.Context, page *store.Page, limits store.PageLimits) error {
	if !limits.Deadline.IsZero() {
		limits.Deadline = time.Unix(1, 0)
	}
	return s.Scanner.Next(ctx, page, limits)
}

func TestASlowScanSendsHeartbeats(t *testing.T) {
	f := start(t, Options{}, func(host store.Host) store.Host { return lateHost{host} })
	for i := range 3000 {
		f.put(nil, fmt.Sprintf("a%04d", i))
	}
	f.put([]byte("wanted"), "b")
	c := f.dial(hbaserpc.ClientService)
	request := f.openRequest(store.Scan{Select: store.Select{Filter: filter.Value{Comparator: filter.Binary{Value: []byte("wanted")}}}}, 9)
	request.Scan.NeedCursorResult = new(true)
	reply, rows := c.scan(request)
	expect(t, "first reply", []any{keys(rows), flags(reply)}, "[[] more=true region=true heartbeat=true]")
	expect(t, "cursor is at an early row", strings.HasPrefix(string(reply.Cursor.GetRow()), "a"), true)
	reply, rows = c.scan(nextRequest(reply, 0))
	expect(t, "without heartbeats", []any{keys(rows), flags(reply)}, "[[b] more=true region=false heartbeat=false]")
}

func TestAnUnusedScannerExpires(t *testing.T) {
	f := start(t, Options{Budget: limit.New(limit.Limits{ScannerLease: 20 * time.Millisecond})})
	c := f.dial(hbaserpc.ClientService)
	opened, _ := c.scan(f.openRequest(store.Scan{}, 0))
	f.await("the lease to end", func(u Usage) bool { return u.Scanners == 0 })
	expect(t, "reaction", c.failure(hbaserpc.UnknownScanner, "Scan", nextRequest(opened, 0), nil).Reaction(), hbaserpc.ReopenScan)
}

func TestScannersOverTheLimitMustRetry(t *testing.T) {
	f := start(t, Options{Budget: limit.New(limit.Limits{Scanners: 1, ScannerLease: time.Hour})})
	c := f.dial(hbaserpc.ClientService)
	opened, _ := c.scan(f.openRequest(store.Scan{}, 0))
	c.fails(hbaserpc.RegionTooBusy, "Scan", f.openRequest(store.Scan{}, 0), nil)
	c.scan(&pb.ScanRequest{ScannerId: opened.ScannerId, CloseScanner: new(true)})
	c.scan(f.openRequest(store.Scan{}, 0))
}

func TestMetaScans(t *testing.T) {
	f := start(t, Options{})
	must(t, f.db.CreateTable(t.Context(), store.NewTable("t-2", "f"), []byte("a"), []byte("a,b"), []byte("a ")))
	c := f.dial(hbaserpc.ClientService)
	for _, test := range []struct {
		scan store.Scan
		rows uint32
		want string
	}{
		{store.Scan{}, 99, "hbase:namespace|hbase:namespace,|t|t,|t,m|t-2|t-2,|t-2,a|t-2,a |t-2,a,b"},
		{hbaserpc.RegionsScan("t"), 99, "t,|t,m"},
		{hbaserpc.LocateScan("t", []byte("m")), 1, "t,m"},
		{hbaserpc.LocateScan("t-2", []byte("a!")), 1, "t-2,a "},
		{hbaserpc.LocateScan("u", []byte("a")), 1, ""},
		{store.Scan{Select: store.Select{Filter: filter.Prefix{Prefix: []byte("t,")}}}, 99, "t,|t,m"},
		{store.Scan{Select: store.Select{Families: []string{"table"}}, Reversed: true}, 2, "t-2|t"},
	} {
		request := f.openRequest(test.scan, test.rows)
		request.Region = metaSpecifier
		_, rows := c.scan(request)
		got := keys(rows)
		for i, key := range got {
			if at := strings.LastIndex(key, ","); at >= 0 {
				got[i] = key[:at]
			}
		}
		expect(t, fmt.Sprintf("scan from %q", test.scan.Start), strings.Join(got, "|"), test.want)
	}
}
