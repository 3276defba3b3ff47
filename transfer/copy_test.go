package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

func TestCopyKeepsEverything(t *testing.T) {
	for _, to := range []store.Store{emptyStore(t), withoutBulkLoader{emptyStore(t)}} {
		summaries := must(transfer.Copy(t.Context(), sampleStore(t), to, transfer.CopyOptions{}))
		wantDump(t, to, sampleDump)
		if got, want := fmt.Sprint(summaries), "[{audit 1 2} {shop:orders 2 4}]"; got != want {
			t.Errorf("summaries are %s, want %s", got, want)
		}
	}
}

func TestCopyRefusesBeforeItWrites(t *testing.T) {
	ctx, from, to := t.Context(), sampleStore(t), emptyStore(t)
	ok(t, to.CreateTable(ctx, store.NewTable("audit", "other")))
	before := dump(t, to)
	for _, test := range []struct {
		to   store.Store
		opts transfer.CopyOptions
		want error
	}{
		{to, transfer.CopyOptions{}, store.ErrTableExists},
		{to, transfer.CopyOptions{Tables: []string{"shop:orders", "typo"}}, store.ErrNoTable},
		{to, transfer.CopyOptions{Tables: []string{"audit"}, Into: "audit"}, store.ErrNoFamily},
		{to, transfer.CopyOptions{Tables: []string{"audit"}, Into: "missing"}, store.ErrNoTable},
		{to, transfer.CopyOptions{Into: "audit"}, store.ErrInvalid},
		{from, transfer.CopyOptions{Overwrite: true}, store.ErrInvalid},
	} {
		if _, err := transfer.Copy(ctx, from, test.to, test.opts); !errors.Is(err, test.want) {
			t.Errorf("%+v gave %v, want %v", test.opts, err, test.want)
		}
	}
	wantDump(t, to, before)

	must(transfer.Copy(ctx, from, to, transfer.CopyOptions{Overwrite: true}))
	wantDump(t, to, sampleDump)
}

func TestArchiveTakesATimeRangeAndOutlivesTheSource(t *testing.T) {
	ctx, s := t.Context(), emptyStore(t)
	trades := store.Table{Name: "trades"}.WithFamily(store.Family{Name: "a"}.WithVersions(3).WithTTL(time.Hour))
	ok(t, errors.Join(s.CreateTable(ctx, trades), s.CreateTable(ctx, store.NewTable("archive", "a"))))
	old := time.Now().Add(-time.Minute).UnixMilli()
	trade := store.Put([]byte("old")).SetAt("a", q, old-1, []byte("draft")).SetAt("a", q, old, []byte("final"))
	trade.TTL = time.Hour
	must(s.Batch(ctx, "trades", []store.Mutation{trade, store.Put([]byte("new")).Set("a", q, q)}))
	must(s.Mutate(ctx, "archive", store.Put([]byte("older")).SetAt("a", q, 1, q)))

	must(transfer.Copy(ctx, s, s, transfer.CopyOptions{Tables: []string{"trades"}, Into: "archive", Time: store.Before(old + 1)}))
	ok(t, s.AlterTable(ctx, trades.WithFamily(store.Family{Name: "a"}.WithTTL(time.Second))))
	ok(t, s.Compact(ctx, "archive", store.Compaction{Major: true}))

	want := fmt.Sprintf(" \"old\" a:\"q\" %d Put \"final\" 0s\n \"older\" a:\"q\" 1 Put \"q\" 0s\n", old)
	if got := dumpCells(t, s, "archive"); got != want || !must(s.Get(ctx, "trades", store.Get{Row: trade.Row})).Empty() {
		t.Errorf("the archive holds\n%swant, with the trade expired,\n%s", got, want)
	}
}

func TestCheckNamesEachKindOfDifference(t *testing.T) {
	ctx, from, to := t.Context(), emptyStore(t), emptyStore(t)
	ok(t, from.CreateTable(ctx, store.NewTable("t", "a")))
	put := func(row, value string) store.Mutation { return store.Put([]byte(row)).SetAt("a", q, 1, []byte(value)) }
	must(from.Batch(ctx, "t", []store.Mutation{put("1", "x"), put("2", "x"), put("4", "x")}))
	tampered := &tamperer{Store: to, with: []store.Mutation{put("1", "y"), put("3", "x"), store.Delete([]byte("4"))}}

	_, err := transfer.Copy(ctx, from, tampered, transfer.CopyOptions{})
	for _, want := range []string{"in 3 cells", `different: row "1"`, `extra: row "3"`, `missing: row "4"`} {
		if !errors.Is(err, transfer.ErrDifferent) || !strings.Contains(err.Error(), want) {
			t.Errorf("the copy gave %v, want it to say %s", err, want)
		}
	}
}

// tamperer adds mutations of its own after each batch.
type tamperer struct {
	store.Store
	with []store.Mutation
}

func (s *tamperer) Batch(ctx context.Context, table string, ms []store.Mutation) ([]cell.Row, error) {
	return s.Store.Batch(ctx, table, append(ms, s.with...))
}

func TestInterruptedCopyResumes(t *testing.T) {
	const rows = 3500
	from := emptyStore(t)
	ok(t, from.CreateTable(t.Context(), store.NewTable("t", "a")))
	for i := range rows {
		must(from.Mutate(t.Context(), "t", store.Put(fmt.Appendf(nil, "%05d", i)).Set("a", q, make([]byte, 8000))))
	}
	for _, to := range []store.Store{emptyStore(t), withoutBulkLoader{emptyStore(t)}} {
		ctx, kill := context.WithCancel(t.Context())
		_, err := transfer.Copy(ctx, from, to, transfer.CopyOptions{Progress: func(_, _ string, done int64) {
			if done >= 3000 {
				kill()
			}
		}})
		kill()
		if !errors.Is(err, context.Canceled) {
			t.Fatalf("the first run gave %v", err)
		}

		first := int64(rows)
		summaries := must(transfer.Copy(t.Context(), from, to, transfer.CopyOptions{Progress: func(step, _ string, done int64) {
			if step == "copying" {
				first = min(first, done)
			}
		}}))
		if tables := must(to.Tables(t.Context())); first != 3000 || summaries[0].Rows != rows || len(tables) != 1 || len(tables[0].Attributes) > 0 {
			t.Errorf("the second run first reported row %d, counted %+v and left %+v", first, summaries, tables)
		}
	}
}

// failingDrop is a store on which a copy is interrupted as it cleans up.
type failingDrop struct {
	store.Store
	store.Replacer
}

func (failingDrop) DisableTable(context.Context, string) error { return context.Canceled }

// failingSwitch is one on which it is interrupted just before.
type failingSwitch struct{ store.Store }

func (failingSwitch) ReplaceTables(context.Context, ...store.Replacement) error {
	return context.Canceled
}

func beforeSwitch(s store.Store) store.Store { return failingSwitch{s} }
func afterSwitch(s store.Store) store.Store  { return failingDrop{s, s.(store.Replacer)} }

// nearlyCopied returns stores between which the tables "a" and "b" are all but copied.
func nearlyCopied(t *testing.T, interrupted func(store.Store) store.Store) (from, to store.Store) {
	ctx, from, to := t.Context(), emptyStore(t), emptyStore(t)
	for _, name := range []string{"a", "b"} {
		ok(t, from.CreateTable(ctx, store.NewTable(name, "f")))
		must(from.Mutate(ctx, name, store.Put(q).SetAt("f", q, 1, q)))
	}
	if _, err := transfer.Copy(ctx, from, interrupted(to), transfer.CopyOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run gave %v", err)
	}
	return from, to
}

func TestResumedCopyIsOfOneMoment(t *testing.T) {
	ctx := t.Context()
	from, to := nearlyCopied(t, afterSwitch)
	must(transfer.Copy(ctx, from, to, transfer.CopyOptions{}))
	wantDump(t, to, dump(t, from))

	for _, change := range []func(store.Store) error{
		func(store.Store) error { return nil },
		func(s store.Store) error { return s.AlterTable(ctx, store.NewTable("a", "g")) },
		func(s store.Store) error {
			_, err := s.Batch(ctx, "b", []store.Mutation{store.Delete(q), store.Put([]byte("late")).SetAt("f", q, 2, q)})
			return errors.Join(err, s.Compact(ctx, "b", store.Compaction{Major: true}))
		},
	} {
		from, to = nearlyCopied(t, beforeSwitch)
		ok(t, change(from))
		must(transfer.Copy(ctx, from, to, transfer.CopyOptions{}))
		wantDump(t, withoutMarkers{to}, dump(t, withoutMarkers{from}))
	}
}

type withoutMarkers struct{ store.Store }

func (s withoutMarkers) Scan(ctx context.Context, table string, scan store.Scan) iter.Seq2[cell.Row, error] {
	scan.Raw = false
	return s.Store.Scan(ctx, table, scan)
}

func TestResumedCopyReplacesAnothersTableOnlyIfAsked(t *testing.T) {
	for _, overwrite := range []bool{false, true} {
		for refusal, interrupted := range map[error]func(store.Store) store.Store{store.ErrTableExists: beforeSwitch, transfer.ErrDifferent: afterSwitch} {
			ctx := t.Context()
			from, to := nearlyCopied(t, interrupted)
			ok(t, errors.Join(aside.Drop(ctx, to, "a"), to.CreateTable(ctx, store.NewTable("a", "mine"))))
			must(to.Mutate(ctx, "a", store.Put(q).SetAt("mine", q, 1, q)))
			want, wantErr := dumpCells(t, to, "a"), refusal
			if overwrite {
				want, wantErr = dumpCells(t, from, "a"), nil
			}
			_, err := transfer.Copy(ctx, from, to, transfer.CopyOptions{Overwrite: overwrite})
			if got := dumpCells(t, to, "a"); got != want || !errors.Is(err, wantErr) {
				t.Errorf("overwrite %v gave %v and left %q, want %v and %q", overwrite, err, got, wantErr, want)
			}
		}
	}
}

func TestCheckMissesNoCellThatOutlivesItsTTL(t *testing.T) {
	ctx, from := t.Context(), emptyStore(t)
	ok(t, from.CreateTable(ctx, store.Table{Name: "t"}.WithFamily(store.Family{Name: "a"}.WithTTL(time.Hour).With(store.AttrMinVersions, "1"))))
	must(from.Mutate(ctx, "t", store.Put(q).SetAt("a", q, 1, q)))
	must(transfer.Copy(ctx, from, emptyStore(t), transfer.CopyOptions{}))
	lossy := &tamperer{Store: emptyStore(t), with: []store.Mutation{store.Delete(q)}}
	if _, err := transfer.Copy(ctx, from, lossy, transfer.CopyOptions{}); !errors.Is(err, transfer.ErrDifferent) {
		t.Errorf("losing the cell gave %v", err)
	}
}

func TestOnlyPositionTablesAreLeftOut(t *testing.T) {
	ctx, from := t.Context(), emptyStore(t)
	ok(t, errors.Join(from.CreateTable(ctx, store.NewTable("_copy_of_users", "a")), from.CreateTable(ctx, store.NewTable("_copy_0123456789ab", "p"))))
	if got, want := fmt.Sprint(must(transfer.Copy(ctx, from, emptyStore(t), transfer.CopyOptions{}))), "[{_copy_of_users 0 0}]"; got != want {
		t.Errorf("copied %s, want %s", got, want)
	}
}

// picky refuses a codec, as a cluster does that lacks it.
type picky struct{ store.Store }

func (s picky) CreateTable(ctx context.Context, table store.Table, splits ...[]byte) error {
	if f, _ := table.Family("history"); f.Compression() == "GZ" {
		return store.ErrUnsupported
	}
	return s.Store.CreateTable(ctx, table, splits...)
}

func TestOverwriteKeepsATableWhoseReplacementIsRefused(t *testing.T) {
	to := sampleStore(t)
	before := dump(t, to)
	err := restore(t.Context(), backUp(t, to, "shop:orders"), picky{to}, transfer.RestoreOptions{Overwrite: true})
	if !errors.Is(err, store.ErrUnsupported) {
		t.Errorf("the restore gave %v", err)
	}
	wantDump(t, to, before)
}
