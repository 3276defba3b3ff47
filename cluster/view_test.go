package cluster

import (
	"context"
	"errors"
	"net"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/server/limit"
	"github.com/widerow/widerow/internal/server/native"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// readAll returns what every method of a reader says of the table "t".
func readAll(t *testing.T, r store.Reader, rows int) []any {
	t.Helper()
	ctx := t.Context()
	var answers []any
	add := func(answer any, err error) {
		t.Helper()
		check(t, err)
		answers = append(answers, answer)
	}
	gets := make([]store.Get, rows)
	for i := range gets {
		gets[i].Row = rowKey(i)
	}
	add(r.GetMany(ctx, "t", gets))
	add(r.Get(ctx, "t", gets[1]))
	add(r.Table(ctx, "t"))
	add(r.Tables(ctx))
	add(r.TableEnabled(ctx, "t"))
	add(r.Namespaces(ctx))
	regions, err := r.Regions(ctx, "t")
	add(string(regions[1].Start), err)
	for _, scan := range []store.Scan{{Caching: 700}, {Reversed: true, Start: rowKey(rows - 2), Limit: rows - 5}} {
		var found []cell.Row
		for row, err := range r.Scan(ctx, "t", scan) {
			check(t, err)
			found = append(found, row)
		}
		add(found, nil)
	}
	return answers
}

func TestServedViewOutlastsAReplacement(t *testing.T) {
	const rows = maxCallItems + 500
	ctx := t.Context()
	db := open(t, serve(t, openMemory(t), native.Options{Budget: limit.New(limit.Limits{ResponseBytes: 64 << 10})}), Options{})
	check(t, db.CreateTable(ctx, store.NewTable("t", "d"), rowKey(10)))
	ms := make([]store.Mutation, rows)
	for i := range ms {
		ms[i] = put(string(rowKey(i)), strings.Repeat("v", 100))
	}
	_, err := db.Batch(ctx, "t", ms)
	check(t, err)
	want := readAll(t, db, rows)
	view, err := db.View(ctx)
	check(t, err)

	check(t, db.CreateNamespace(ctx, store.Namespace{Name: "later"}))
	check(t, db.CreateTable(ctx, store.NewTable("later:t", "e")))
	check(t, db.ReplaceTables(ctx, store.Replacement{From: "later:t", To: store.NewTable("t", "e")}))
	if row := get(t, db, "t", string(rowKey(1))); !row.Empty() {
		t.Errorf("the replaced table still has %v", row)
	}
	for i, got := range readAll(t, view, rows) {
		if !reflect.DeepEqual(got, want[i]) {
			t.Errorf("answer %d of the view is not the store's at that moment", i)
		}
	}
	if _, err := view.Get(ctx, "later:t", store.Get{Row: rowKey(1)}); !errors.Is(err, store.ErrNoTable) {
		t.Errorf("a get of a later table: %v", err)
	}
	if _, err := view.Get(ctx, "t", store.Get{Row: rowKey(1), Select: store.Select{Families: []string{"e"}}}); !errors.Is(err, store.ErrNoFamily) {
		t.Errorf("a get of a later family: %v", err)
	}
	if err := scanError(ctx, view, "later:t"); !errors.Is(err, store.ErrNoTable) {
		t.Errorf("a scan of a later table: %v", err)
	}
	check(t, view.Close())
	if err := scanError(ctx, view, "t"); !errors.Is(err, store.ErrClosed) {
		t.Errorf("a scan of a closed view: %v", err)
	}
}

func scanError(ctx context.Context, r store.Reader, table string) (last error) {
	for _, err := range r.Scan(ctx, table, store.Scan{}) {
		last = err
	}
	return last
}

func TestServedViewsAreBoundedAndEnd(t *testing.T) {
	for name, end := range map[string]func(*view){
		"closed":          func(v *view) { _ = v.Close() },
		"connection lost": func(v *view) { v.link.fail(v.link.lost(net.ErrClosed)) },
	} {
		t.Run(name, func(t *testing.T) {
			url := serve(t, openMemory(t), native.Options{Budget: limit.New(limit.Limits{Scanners: 1, ScannerLease: time.Hour})})
			first, err := open(t, url, Options{}).View(t.Context())
			check(t, err)
			hasty := open(t, url, Options{})
			hasty.opts.RetryTimeout = time.Nanosecond
			if _, err := hasty.View(t.Context()); !errors.Is(err, store.ErrBusy) {
				t.Errorf("a view past the limit: %v", err)
			}
			end(first.(*view))
			_, err = open(t, url, Options{}).View(t.Context())
			check(t, err)
			if _, err := first.Tables(t.Context()); err == nil {
				t.Error("the ended view was read")
			}
		})
	}
}

func TestUnrenewedViewEnds(t *testing.T) {
	db := open(t, serve(t, openMemory(t), native.Options{Budget: limit.New(limit.Limits{Scanners: 1, ScannerLease: 50 * time.Millisecond})}), Options{})
	opened, err := db.View(t.Context())
	check(t, err)
	silent := *opened.(*view)
	silent.end()
	silent.life = t.Context()
	_, err = db.View(t.Context()) // waits for the one place
	check(t, err)
	if _, err := silent.Tables(t.Context()); !hasClass(err, hbaserpc.DoNotRetry) || !strings.Contains(err.Error(), "start again") {
		t.Errorf("an expired view gave %v", err)
	}
}

func TestViewsAndReplacementsAreRefusedWhereLacking(t *testing.T) {
	refused := func(t *testing.T, url string) {
		db := open(t, url, Options{})
		_, err := db.View(t.Context())
		for _, err := range []error{err, db.ReplaceTables(t.Context(), store.Replacement{From: "t"})} {
			if !errors.Is(err, store.ErrUnsupported) {
				t.Errorf("got %v, want ErrUnsupported", err)
			}
		}
	}
	t.Run("a plain host", func(t *testing.T) { refused(t, serve(t, struct{ store.Host }{openMemory(t)}, native.Options{})) })
	t.Run("HBase", func(t *testing.T) { refused(t, peers.HBase(t).URL()) })
}
