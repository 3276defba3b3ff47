package cluster

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/widerowtest"
)

func TestARegionIsFoundAgainWhenItsServersNameIsGone(t *testing.T) {
	const gone = "gone.invalid:16020"
	ctx := t.Context()
	db := open(t, widerowtest.Start(t).URL(), Options{Dialer: func(ctx context.Context, network, address string) (net.Conn, error) {
		if address == gone {
			return unresolvable(ctx, network, address)
		}
		return new(net.Dialer).DialContext(ctx, network, address)
	}})
	table := newTable(t, db)
	// rememberOldServer leaves the cache as it would be had the region moved since.
	rememberOldServer := func(table string) {
		r, err := db.findRegion(ctx, table, nil)
		check(t, err)
		stale := *r
		stale.Server = gone
		db.cacheOf(table).add(&stale)
	}

	rememberOldServer(table)
	_, err := db.Mutate(ctx, table, increment("n"))
	check(t, err)
	rememberOldServer(table)
	rememberOldServer(hbaserpc.MetaTable)
	if got := counter(get(t, db, table, "n")); got != 1 {
		t.Errorf("stored %d, want 1", got)
	}
	rememberOldServer(table)
	if rows := collect(t, db, table, store.Scan{}); len(rows) != 1 {
		t.Errorf("scanned %d rows, want 1", len(rows))
	}
	db.master = gone
	_, err = db.Tables(ctx)
	check(t, err)
}

func javaException(class, trace string, doNotRetry bool) *pb.ExceptionResponse {
	return &pb.ExceptionResponse{ClassName: &class, StackTrace: new(class + ": " + trace), DoNotRetry: &doNotRetry}
}

// failingDisk reports an IOException for a table's first calls, after the server has carried them out.
type failingDisk struct {
	table             string
	failures, lookups atomic.Int32
}

func (d *failingDisk) tap() *wiretap {
	return &wiretap{
		exception: javaException(hbaserpc.Unexpected, "Could not read a block\n\tat org.apache.hadoop.hdfs.DFSInputStream.read", false),
		onRequest: func(method string, param *[]byte) fault {
			switch text := string(*param); {
			case method == "Scan" && strings.Contains(text, hbaserpc.MetaRegionName):
				d.lookups.Add(1)
			case strings.Contains(text, d.table+",") && d.failures.Add(-1) >= 0:
				return failReply
			}
			return deliver
		},
	}
}

func TestAFailureInsideTheServer(t *testing.T) {
	const failures = 5
	ctx, url := t.Context(), widerowtest.Start(t).URL()
	direct := open(t, url, Options{})
	table := newTable(t, direct)
	_, err := direct.Mutate(ctx, table, put("a", "v"))
	check(t, err)
	failing := func(t *testing.T, count int32) (*client, *failingDisk) {
		disk := &failingDisk{table: table}
		disk.failures.Store(count)
		return open(t, url, Options{Dialer: disk.tap().dial}), disk
	}

	for name, succeeds := range map[string]func(*testing.T, *client) bool{
		"get": func(t *testing.T, db *client) bool { return !get(t, db, table, "a").Empty() },
		"scan": func(t *testing.T, db *client) bool {
			return len(collect(t, db, table, store.Scan{Stop: []byte("b")})) == 1
		},
		"batch of puts": func(t *testing.T, db *client) bool {
			_, err := db.Batch(ctx, table, []store.Mutation{put("b", "first"), put("c", "v"), put("b", "second")})
			check(t, err)
			return string(get(t, direct, table, "b").Value("d", nil)) == "second"
		},
	} {
		t.Run("a "+name+" is repeated, each time after a new lookup", func(t *testing.T) {
			db, disk := failing(t, failures)
			if ok := succeeds(t, db); !ok || disk.lookups.Load() != failures+1 {
				t.Errorf("right result: %v, after %d lookups; want %d", ok, disk.lookups.Load(), failures+1)
			}
		})
	}
	t.Run("an increment is not repeated", func(t *testing.T) {
		db, _ := failing(t, 1)
		_, err := db.Batch(ctx, table, []store.Mutation{increment("n"), put("neighbour", "v")})
		wantUnknown(t, store.ItemError(err, 0))
		check(t, store.ItemError(err, 1))
		if got := counter(get(t, direct, table, "n")); got != 1 {
			t.Errorf("stored %d, want 1", got)
		}
	})
	t.Run("one that lasts is reported", func(t *testing.T) {
		db, _ := failing(t, 1<<30)
		db.opts.RetryTimeout = 50 * time.Millisecond
		_, err := db.Get(ctx, table, store.Get{Row: []byte("a")})
		if _, ok := errors.AsType[*hbaserpc.Exception](err); !ok || !strings.Contains(err.Error(), "Could not read a block (gave up after") {
			t.Errorf("got %v", err)
		}
	})
}

func TestWhichExceptionsAreRetried(t *testing.T) {
	const hbase = "org.apache.hadoop.hbase."
	for _, tc := range []struct {
		exception *pb.ExceptionResponse
		want      failure
	}{
		{javaException(hbaserpc.Unexpected, "disk", false), faulty},
		{javaException("org.apache.hadoop.fs.ChecksumException", "block", false), faulty},
		{javaException(hbase+"regionserver.NewKindOfException", "trouble", false), faulty},
		{javaException(hbase+"exceptions.TimeoutIOException", "late", true), final},
		{javaException(hbase+"security.AccessDeniedException", "user", true), final},
		{javaException(hbaserpc.Unexpected, "bad\n\tat x\nCaused by: java.lang.IllegalArgumentException: bad", false), final},
		{javaException(hbaserpc.Unexpected, "\n\tat x\nCaused by: java.lang.NullPointerException\n\tat y\n\tat "+hbase+"filter.BigDecimalComparator.compareTo", false), final},
		{javaException(hbaserpc.NotServingRegion, "moved", false), misplaced},
	} {
		if got := classify(hbaserpc.DecodeException(tc.exception)); got != tc.want {
			t.Errorf("%s: kind %d, want %d", tc.exception.GetStackTrace(), got, tc.want)
		}
	}
}
