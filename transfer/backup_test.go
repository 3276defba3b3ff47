package transfer_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/testing/storetest"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/query"
	"github.com/widerow/widerow/internal/typed/write"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

func backUp(t testing.TB, s store.Store, tables ...string) []byte {
	var file bytes.Buffer
	must(transfer.Backup(t.Context(), s, &file, transfer.BackupOptions{Tables: tables}))
	return file.Bytes()
}

func restore(ctx context.Context, file []byte, to store.Store, opts transfer.RestoreOptions) error {
	backup, err := transfer.OpenBackup(ctx, bytes.NewReader(file))
	if err == nil {
		_, err = backup.Restore(ctx, to, opts)
	}
	return err
}

func TestRestoreGivesBackEverything(t *testing.T) {
	for _, to := range []store.Store{emptyStore(t), withoutBulkLoader{emptyStore(t)}} {
		ok(t, restore(t.Context(), backUp(t, sampleStore(t)), to, transfer.RestoreOptions{}))
		wantDump(t, to, sampleDump)
	}
}

// The file is a backup of the sample store. Every later release must restore it.
func TestFormat1RestoresWhole(t *testing.T) {
	to := emptyStore(t)
	ok(t, restore(t.Context(), must(os.ReadFile("testdata/format1.backup")), to, transfer.RestoreOptions{}))
	wantDump(t, to, sampleDump)
}

func TestDamageIsRefusedAndChangesNothing(t *testing.T) {
	file, to := backUp(t, sampleStore(t)), emptyStore(t)
	ok(t, to.CreateTable(t.Context(), store.NewTable("audit", "precious")))
	before := dump(t, to)
	damaged := [][]byte{append(bytes.Clone(file), 0), bytes.Repeat(file, 2)}
	// The three bytes that follow the stream's magic number are hints to the decoder.
	hints := bytes.IndexByte(file, '\n') + 5
	for i := range file {
		damaged = append(damaged, file[:i])
		if flipped := bytes.Clone(file); i < hints || i >= hints+3 {
			flipped[i] ^= 0x41
			damaged = append(damaged, flipped)
		}
	}
	for i, file := range damaged {
		if err := restore(t.Context(), file, to, transfer.RestoreOptions{Overwrite: true}); !errors.Is(err, transfer.ErrDamagedBackup) {
			t.Fatalf("damage %d gave %v", i, err)
		}
	}
	newer := bytes.Replace(file, []byte("format 1"), []byte("format 2"), 1)
	if err := restore(t.Context(), newer, to, transfer.RestoreOptions{}); !errors.Is(err, store.ErrUnsupported) {
		t.Errorf("a newer format gave %v", err)
	}
	if err := restore(t.Context(), file, to, transfer.RestoreOptions{}); !errors.Is(err, store.ErrTableExists) {
		t.Errorf("restoring over a table gave %v", err)
	}
	wantDump(t, to, before)
}

func TestInterruptedRestoreCanBeRunAgain(t *testing.T) {
	file, to := backUp(t, sampleStore(t)), emptyStore(t)
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	err := restore(ctx, file, to, transfer.RestoreOptions{Progress: func(_, table string, _ int64) {
		if table == "shop:orders" {
			kill()
		}
	}})
	if !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run gave %v", err)
	}
	ok(t, restore(t.Context(), file, to, transfer.RestoreOptions{}))
	wantDump(t, to, sampleDump)
}

func TestIndexesAnswerAfterEveryKindOfTransfer(t *testing.T) {
	ctx := t.Context()
	schema := must(layout.Parse([]byte(`tables: {users: {key: "{id}", fields: {id: int32}, families: {a: {columns: {name: string}}}, indexes: {by_name: [name]}}}`)))
	withUser := func(id int64, name string) store.Store {
		s := emptyStore(t)
		ok(t, alter.Apply(ctx, s, schema))
		users := must(typed.Open(ctx, s, "users"))
		ok(t, write.Apply(ctx, users, must(write.Insert(users.Layout(), layout.Record{id, name}))))
		return s
	}
	from, copied, restored, added := withUser(1, "李雷"), emptyStore(t), withUser(2, "李雷"), withUser(3, "李雷")
	must(transfer.Copy(ctx, from, copied, transfer.CopyOptions{}))
	ok(t, restore(ctx, backUp(t, from, "users"), restored, transfer.RestoreOptions{Overwrite: true}))
	must(transfer.Copy(ctx, from, added, transfer.CopyOptions{Tables: []string{"users"}, Into: "users"}))

	for s, want := range map[store.Store]string{copied: "[1 李雷]", restored: "[1 李雷]", added: "[1 李雷][3 李雷]"} {
		result := must(query.Plan(ctx, must(typed.Open(ctx, s, "users")), query.Query{Where: "name = '李雷'"}))
		got := ""
		for record, err := range result.Records() {
			got += fmt.Sprint(must(record, err))
		}
		if got != want || !strings.Contains(result.Plan(), "by_name") || result.FullScan() {
			t.Errorf("found %s by %q, want %s by the index", got, result.Plan(), want)
		}
	}
}

// failingIndex is a store on which a job is interrupted as it looks at an index.
type failingIndex struct{ store.Store }

func (s failingIndex) Get(ctx context.Context, table string, get store.Get) (cell.Row, error) {
	if strings.HasSuffix(table, layout.IndexTable("")) {
		return cell.Row{}, context.Canceled
	}
	return s.Store.Get(ctx, table, get)
}

func TestRestoreInterruptedAfterTheSwitchHasAllItsRows(t *testing.T) {
	ctx, from, to := t.Context(), sampleStore(t), emptyStore(t)
	must(importInto(t, from, "orders", ordersSchema, cleanOrders, transfer.FileOptions{}))
	file := backUp(t, from)
	if err := restore(ctx, file, failingIndex{to}, transfer.RestoreOptions{}); !errors.Is(err, context.Canceled) {
		t.Fatalf("the first run gave %v", err)
	}
	if got := answer(t, to, "orders", "day > '2024-01-01'"); got != wantOrders {
		t.Errorf("restored %s, want %s", got, wantOrders)
	}
}

func TestRestoreKeepsWhatAMirrorHoldsBeyondItsSource(t *testing.T) {
	ctx, from := t.Context(), emptyStore(t)
	ok(t, alter.Apply(ctx, from, must(layout.Parse([]byte(`tables:
  sent: {key: "{id}", mirror: received, families: {d: {columns: {to: string}}}}
  received: {key: "{to}/{id}", families: {d: {columns: {note: string}}}}`)))))
	byHand := store.Put([]byte("ann/1")).Set("d", []byte("note"), []byte("as an earlier release allowed"))
	byHand.Replica = true
	must(from.Mutate(ctx, "received", byHand))
	for _, to := range []store.Store{emptyStore(t), storetest.WithoutUpkeep(emptyStore(t))} {
		ok(t, restore(ctx, backUp(t, from), to, transfer.RestoreOptions{}))
		if must(to.Get(ctx, "received", store.Get{Row: byHand.Row})).Empty() {
			t.Error("the restore has lost the mirror's own row")
		}
		if got, want := must(to.Table(ctx, "sent")).Attributes, must(from.Table(ctx, "sent")).Attributes; !maps.Equal(got, want) {
			t.Errorf("the table has the attributes %v, want %v", got, want)
		}
	}
}
