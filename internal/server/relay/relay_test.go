package relay

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// faulty is a store that ignores nonces, and fails or stalls when told to.
type faulty struct {
	store.Store
	before, after error
	scanGate      chan struct{}
}

func (f *faulty) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	if f.before != nil {
		return nil, f.before
	}
	ms = slices.Clone(ms)
	for i := range ms {
		ms[i].Nonce = store.Nonce{}
	}
	rows, err := f.Store.Batch(ctx, table, ms)
	return rows, errors.Join(err, f.after)
}

func (f *faulty) Scan(ctx context.Context, table string, scan store.Scan) iter.Seq2[cell.Row, error] {
	if f.scanGate != nil {
		select {
		case <-f.scanGate:
		case <-ctx.Done():
		}
	}
	return f.Store.Scan(ctx, table, scan)
}

// newHost has the table t, with the rows a to e and regions that meet at b and e.
func newHost(t *testing.T) (*Host, *faulty) {
	db := &faulty{Store: must(embedded.OpenMemory(embedded.Options{}))}
	t.Cleanup(func() { _ = db.Close() })
	if err := db.CreateTable(t.Context(), store.NewTable("t", "f"), []byte("b"), []byte("e")); err != nil {
		t.Fatal(err)
	}
	for _, key := range "abcde" {
		must(db.Mutate(t.Context(), "t", store.Put([]byte{byte(key)}).Set("f", nil, nil)))
	}
	return New(db), db
}

func increment(id uint64) store.Mutation {
	m := store.Increment([]byte("n")).Add("f", nil, 1)
	m.Nonce = store.Nonce{Group: 7, ID: id}
	return m
}

func count(row cell.Row) uint64 { return binary.BigEndian.Uint64(row.Value("f", nil)) }

func wantCount(t *testing.T, h *Host, want uint64) {
	t.Helper()
	if got := count(must(h.Get(t.Context(), "t", store.Get{Row: []byte("n")}))); got != want {
		t.Errorf("the counter is %d, want %d", got, want)
	}
}

func TestRepeatedIncrementsApplyOnce(t *testing.T) {
	h, _ := newHost(t)
	first := count(must(h.Mutate(t.Context(), "t", increment(1))))
	var clients sync.WaitGroup
	for i := range uint64(8) {
		clients.Go(func() {
			must(h.Batch(t.Context(), "t", []store.Mutation{increment(2 + i%2), increment(3 - i%2), increment(2)}))
		})
	}
	clients.Wait()
	wantCount(t, h, 3)
	if again := count(must(h.Mutate(t.Context(), "t", increment(1)))); again != first {
		t.Errorf("the repeat returned %d, and the first %d", again, first)
	}
}

func TestOnlyAnIncrementThatDidNothingIsTriedAgain(t *testing.T) {
	h, db := newHost(t)
	db.before = store.ErrBusy
	if _, err := h.Mutate(t.Context(), "t", increment(1)); !errors.Is(err, store.ErrBusy) {
		t.Fatalf("got %v, want ErrBusy", err)
	}
	db.before, db.after = nil, fmt.Errorf("%w: %w", store.ErrOutcomeUnknown, hbaserpc.Exceptionf(hbaserpc.NotServingRegion, "moved"))
	for range 2 {
		_, err := h.Mutate(t.Context(), "t", increment(1))
		if sent := hbaserpc.DecodeException(hbaserpc.EncodeException(err)); sent.Reaction() != hbaserpc.Fail || !errors.Is(sent, store.ErrOutcomeUnknown) {
			t.Errorf("the client gets %s: %v; want an unknown outcome, which is not retried", sent.Class, sent)
		}
		db.after = nil
	}
	wantCount(t, h, 1)
}

func keys(t *testing.T, s store.Scanner) (keys string) {
	defer s.Close()
	for page := (store.Page{More: true}); page.More; {
		if err := s.Next(t.Context(), &page, store.PageLimits{Results: 2}); err != nil {
			t.Fatal(err)
		}
		for _, row := range page.Rows {
			keys += string(row.Key)
		}
	}
	return keys
}

func TestRangeOutlivesASplitBehindTheHost(t *testing.T) {
	h, db := newHost(t)
	name := must(h.Regions(t.Context(), "t"))[1].Name()
	parent := must(h.FindRegion(name))
	if err := db.SplitAt(t.Context(), "t", []byte("c")); err != nil {
		t.Fatal(err)
	}
	daughter := must(h.FindRegion([]byte(must(h.Regions(t.Context(), "t"))[2].EncodedName())))
	for _, test := range []struct {
		region store.Region
		scan   store.Scan
		want   string
	}{
		{parent, store.Scan{}, "bcd"},
		{parent, store.Scan{Reversed: true}, "dcb"},
		{parent, store.Scan{Start: []byte("b"), ExcludeStart: true, Stop: []byte("e"), IncludeStop: true}, "cd"},
		{parent, store.Scan{Start: []byte("e"), Stop: []byte("b"), Reversed: true}, "dc"},
		{daughter, store.Scan{}, "cd"},
	} {
		if got := keys(t, must(h.OpenScanner(test.region, test.scan))); got != test.want {
			t.Errorf("%+v of %s gives %q, want %q", test.scan, test.region.Name(), got, test.want)
		}
	}
	if err := h.DisableTable(t.Context(), "t"); err != nil {
		t.Fatal(err)
	}
	if _, err := h.FindRegion(daughter.Name()); !errors.Is(err, store.ErrTableDisabled) {
		t.Errorf("a disabled table's region: got %v", err)
	}
	if _, err := h.FindRegion(name); !errors.Is(err, store.ErrNoRegion) {
		t.Errorf("a split region: got %v", err)
	}
}

func TestPageEndsAtItsDeadlineAndLosesNothing(t *testing.T) {
	h, db := newHost(t)
	db.scanGate = make(chan struct{})
	s := must(h.OpenScanner(must(h.Regions(t.Context(), "t"))[1], store.Scan{}))
	var page store.Page
	if err := s.Next(t.Context(), &page, store.PageLimits{Deadline: time.Now()}); err != nil || len(page.Rows) > 0 || !page.More {
		t.Fatalf("got %+v and %v, want an empty page with more to come", page, err)
	}
	close(db.scanGate)
	if got := keys(t, s); got != "bcd" {
		t.Errorf("then got %q, want bcd", got)
	}
}
