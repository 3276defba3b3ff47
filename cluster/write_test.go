package cluster

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// hasWrites tells a Multi call that changes something from a probe or a read.
func hasWrites(method string, param *[]byte) (writes bool) {
	if method == "Multi" {
		rewrite(param, func(m *pb.MultiRequest) {
			actions := m.RegionActions[0].Actions
			writes = len(actions) > 0 && actions[0].Mutation != nil
		})
	}
	return writes
}

// spoilWrites returns a wiretap that deals the fault to the first count writes.
func spoilWrites(f fault, count int32) *wiretap {
	var seen atomic.Int32
	return &wiretap{onRequest: func(method string, param *[]byte) fault {
		if hasWrites(method, param) && seen.Add(1) <= count {
			return f
		}
		return deliver
	}}
}

func increment(row string) store.Mutation { return store.Increment([]byte(row)).Add("d", nil, 1) }

func wantUnknown(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, store.ErrOutcomeUnknown) {
		t.Fatalf("got %v, want ErrOutcomeUnknown", err)
	}
}

func TestLostReplies(t *testing.T) { onBothServers(t, testLostReplies) }

func testLostReplies(t *testing.T, url string) {
	ctx := t.Context()
	direct := open(t, url, Options{})
	table := newTable(t, direct)
	through := func(t *testing.T, tap *wiretap) *client { return open(t, url, Options{Dialer: tap.dial}) }

	for name, f := range map[string]fault{"reply": loseReply, "request": loseRequest} {
		t.Run("an increment counts once after a lost "+name, func(t *testing.T) {
			row, err := through(t, spoilWrites(f, 3)).Mutate(ctx, table, increment(name))
			check(t, err)
			if returned, stored := counter(row), counter(get(t, direct, table, name)); returned != 1 || stored != 1 {
				t.Errorf("returned %d and stored %d, want 1", returned, stored)
			}
		})
	}
	t.Run("one row's appends keep their order", func(t *testing.T) {
		var ms []store.Mutation
		for _, tail := range []string{"a", "b", "c"} {
			ms = append(ms, store.Append([]byte("log")).Set("d", nil, []byte(tail)))
		}
		_, err := through(t, spoilWrites(loseReply, 2)).Batch(ctx, table, slices.Insert(ms, 0, put("log", ">")))
		check(t, err)
		if got := get(t, direct, table, "log").Value("d", nil); string(got) != ">abc" {
			t.Errorf("stored %q, want >abc", got)
		}
	})
	t.Run("an increment is not repeated to a restarted server", func(t *testing.T) {
		tap := spoilWrites(loseReply, 1)
		tap.onReply = func(method string, result *[]byte, _ bool) {
			if method == "GetServerInfo" {
				rewrite(result, func(m *pb.GetServerInfoResponse) { *m.Info.Server.StartCode++ })
			}
		}
		_, err := through(t, tap).Mutate(ctx, table, increment("restart"))
		wantUnknown(t, err)
	})
	t.Run("a conditional change is not repeated, but its neighbour is", func(t *testing.T) {
		_, err := through(t, spoilWrites(loseReply, 1)).Apply(ctx, table,
			store.Change{If: &store.Condition{Family: "d"}, Mutations: []store.Mutation{put("seat", "taken")}},
			store.Change{Mutations: []store.Mutation{put("plain", "v")}})
		wantUnknown(t, store.ItemError(err, 0))
		check(t, store.ItemError(err, 1))
	})
	t.Run("an atomic change with an increment is not repeated", func(t *testing.T) {
		_, err := through(t, spoilWrites(loseReply, 1)).Apply(ctx, table, store.Change{Mutations: []store.Mutation{
			increment("atomic"), store.Put([]byte("atomic")).Set("d", []byte("note"), nil),
		}})
		wantUnknown(t, err)
		if got := counter(get(t, direct, table, "atomic")); got != 1 {
			t.Errorf("stored %d, want 1", got)
		}
	})
	t.Run("a delete of the newest version is not repeated", func(t *testing.T) {
		row := []byte("versions")
		_, err := direct.Mutate(ctx, table, store.Put(row).SetAt("d", nil, 1, nil).SetAt("d", nil, 2, nil).SetAt("d", nil, 3, nil))
		check(t, err)
		_, err = through(t, spoilWrites(loseReply, 1)).Mutate(ctx, table, store.Delete(row).DeleteVersion("d", nil, cell.Latest))
		wantUnknown(t, err)
		if left := get(t, direct, table, "versions").Cells; len(left) != 2 {
			t.Errorf("%d versions are left, want 2", len(left))
		}
	})
	t.Run("an increment is not repeated once its region has split", func(t *testing.T) {
		tap := spoilWrites(loseReply, 1)
		tap.onReply = func(_ string, _ *[]byte, lost bool) {
			if lost {
				if err := direct.SplitAt(ctx, table, []byte("m")); err != nil {
					t.Error(err)
				}
			}
		}
		_, err := through(t, tap).Mutate(ctx, table, increment("split"))
		wantUnknown(t, err)
		if got := counter(get(t, direct, table, "split")); got != 1 {
			t.Errorf("stored %d, want 1", got)
		}
	})
	t.Run("a table is created once", func(t *testing.T) {
		var seen atomic.Int32
		newTable(t, through(t, &wiretap{onRequest: func(method string, _ *[]byte) fault {
			if method == "CreateTable" && seen.Add(1) == 1 {
				return loseReply
			}
			return deliver
		}}))
	})
}

func TestBatches(t *testing.T) {
	ctx, url := t.Context(), peers.HBase(t).URL()
	db := open(t, url, Options{})
	table := newTable(t, db, []byte("m"))

	t.Run("one oversized cell fails alone", func(t *testing.T) {
		_, err := db.Batch(ctx, table, []store.Mutation{put("a", "1"), put("b", strings.Repeat("x", 11<<20)), put("a", "2"), put("z", "3")})
		for i, want := range []error{nil, store.ErrInvalid, nil, nil} {
			if got := store.ItemError(err, i); !errors.Is(got, want) {
				t.Errorf("item %d: %.200v, want %v", i, got, want)
			}
		}
		if got := get(t, db, table, "a").Value("d", nil); string(got) != "2" {
			t.Errorf("row a holds %q, want 2", got)
		}
	})
	t.Run("one filter that throws fails alone", func(t *testing.T) {
		_, err := db.Mutate(ctx, table, put("narrow", "abc"))
		check(t, errors.Join(err, db.Flush(ctx, table))) // HBase checks a value's width only once it is flushed
		plain := store.Get{Row: []byte("narrow")}
		asLong := plain
		asLong.Filter = filter.Value{Comparator: filter.Long{Value: 1}}
		rows, err := db.GetMany(ctx, table, []store.Get{plain, asLong, plain})
		wantError(t, store.ItemError(err, 1), store.ErrInvalid)
		if rows[0].Empty() || rows[2].Empty() {
			t.Errorf("the other gets returned %v, %v", rows, err)
		}
		for _, err := range db.Scan(ctx, table, store.Scan{Batch: 1, Select: store.Select{Filter: filter.Page{Size: 1}}}) {
			wantError(t, err, store.ErrInvalid)
		}
	})
	t.Run("a batch larger than a call", func(t *testing.T) {
		var ms []store.Mutation
		var gets []store.Get
		for i := range 3 * maxCallItems {
			ms, gets = append(ms, put(string(rowKey(i)), fmt.Sprint(i))), append(gets, store.Get{Row: rowKey(i)})
		}
		_, err := db.Batch(ctx, table, ms)
		check(t, err)
		rows, err := db.GetMany(ctx, table, gets)
		check(t, err)
		for i, row := range rows {
			if !bytes.Equal(row.Key, rowKey(i)) || string(row.Value("d", nil)) != fmt.Sprint(i) {
				t.Fatalf("result %d is %q", i, row.Key)
			}
		}
	})
	t.Run("a refused put does not overwrite the one after it", func(t *testing.T) {
		var refused atomic.Bool
		tap := &wiretap{
			onRequest: func(string, *[]byte) fault { return deliver },
			onReply: func(method string, result *[]byte, _ bool) {
				if method == "Multi" && !refused.Swap(true) {
					rewrite(result, func(m *pb.MultiResponse) {
						m.RegionResults[0].Results[0] = &pb.ActionResult{Index: new(uint32(0)), Exception: hbaserpc.EncodeActionException(store.ErrBusy)}
					})
				}
			},
		}
		_, err := open(t, url, Options{Dialer: tap.dial}).Batch(ctx, table, []store.Mutation{put("order", "first"), put("order", "second")})
		check(t, err)
		if got := get(t, db, table, "order").Value("d", nil); string(got) != "second" {
			t.Errorf("stored %q, want second", got)
		}
	})
	t.Run("a delete of the row up to a time takes other markers too", func(t *testing.T) {
		row := []byte("mixed")
		_, err := db.Batch(ctx, table, []store.Mutation{
			store.Put(row).SetAt("d", nil, 1, nil).SetAt("d", nil, 2, nil).SetAt("d", nil, 3, nil),
			store.DeleteUpTo(row, 1).DeleteVersion("d", nil, 3),
		})
		check(t, err)
		if left := get(t, db, table, "mixed").Cells; len(left) != 1 || left[0].Timestamp != 2 {
			t.Errorf("left %v, want the version at 2", left)
		}
	})
	t.Run("the longest row key finds its region", func(t *testing.T) {
		row := strings.Repeat("z", store.MaxRowKey)
		fresh := open(t, url, Options{})
		_, err := fresh.Mutate(ctx, table, put(row, "v"))
		check(t, err)
		if get(t, fresh, table, row).Empty() {
			t.Error("the row is missing")
		}
	})
	t.Run("a cell's TTL is read back", func(t *testing.T) {
		m := put("ttl", "v")
		m.TTL = 24 * time.Hour
		_, err := db.Mutate(ctx, table, m)
		check(t, err)
		if got := get(t, db, table, "ttl").Cells[0].TTL; got != m.TTL {
			t.Errorf("TTL = %v, want %v", got, m.TTL)
		}
	})
}

// The wiretap removes the two fields that came with HBase 2.4, as an older
// server would skip the one and not write the other.
func TestConditionsHoldOnServersBefore24(t *testing.T) {
	for _, old := range []bool{false, true} {
		var calls atomic.Int32
		tap := &wiretap{
			onRequest: func(method string, param *[]byte) fault {
				if hasWrites(method, param) {
					calls.Add(1)
				}
				if method == "Multi" && old {
					rewrite(param, func(m *pb.MultiRequest) {
						for _, action := range m.RegionActions {
							action.Condition = nil
						}
					})
				}
				return deliver
			},
			onReply: func(method string, result *[]byte, _ bool) {
				if method == "Multi" && old {
					rewrite(result, func(m *pb.MultiResponse) {
						for _, action := range m.RegionResults {
							action.Processed = nil
						}
					})
				}
			},
		}
		db := open(t, peers.HBase(t).URL(), Options{Dialer: tap.dial})
		table := newTable(t, db)
		outcomes, err := db.Apply(t.Context(), table,
			store.Change{If: &store.Condition{Family: "d", Value: []byte("other")}, Mutations: []store.Mutation{put("a", "v")}},
			store.Change{If: &store.Condition{Family: "d"}, Mutations: []store.Mutation{put("b", "v")}})
		check(t, err)
		if outcomes[0].Applied || !outcomes[1].Applied || !get(t, db, table, "a").Empty() || get(t, db, table, "b").Empty() {
			t.Errorf("old server %v: outcomes %v; want only the second applied", old, outcomes)
		}
		status, err := db.Status(t.Context())
		check(t, err)
		reallyOld := regexp.MustCompile(`^2\.[0-3]\.`).MatchString(status.Version)
		if want := map[bool]int32{false: 1, true: 2}[old || reallyOld]; calls.Load() != want {
			t.Errorf("old server %v: %d calls, want %d", old, calls.Load(), want)
		}
	}
}

func TestAnotherClientsChangesAreNoticed(t *testing.T) {
	onBothServers(t, testAnotherClientsChangesAreNoticed)
}

func testAnotherClientsChangesAreNoticed(t *testing.T, url string) {
	ctx := t.Context()
	admin, db := open(t, url, Options{}), open(t, url, Options{})
	table := newTable(t, admin, []byte("m"))
	write := func() error {
		_, err := db.Batch(ctx, table, []store.Mutation{put("a", "v"), put("z", "v")})
		return err
	}
	check(t, write())
	check(t, admin.DisableTable(ctx, table))
	if err := write(); !errors.Is(err, store.ErrTableDisabled) {
		t.Errorf("disabled: %v", err)
	}
	check(t, admin.DropTable(ctx, table))
	if err := write(); !errors.Is(err, store.ErrNoTable) {
		t.Errorf("dropped: %v", err)
	}
	check(t, admin.CreateTable(ctx, store.NewTable(table, "d")))
	check(t, write())
}
