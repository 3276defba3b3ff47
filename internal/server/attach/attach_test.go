package attach

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/store"
)

var options = Options{Command: "widerow test", Store: embedded.Options{NoFsync: true, CacheSize: 8 << 20, Logger: slog.New(slog.DiscardHandler)}}

var (
	_ store.Host       = (*Owner)(nil)
	_ store.BulkLoader = (*Owner)(nil)
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ownerAndGuest(t *testing.T, dir string) (*Owner, store.Store) {
	t.Helper()
	owner, err := Own(t.Context(), dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, owner.Close()) })
	guest, err := Open(t.Context(), dir, options)
	check(t, err)
	t.Cleanup(func() { check(t, guest.Close()) })
	return owner, guest
}

func TestAGuestSeesTheOwnersCellsWithTheirTTLs(t *testing.T) {
	for name, dir := range map[string]string{"short path": "d", "path too long for a socket": strings.Repeat("很深的目录/", 12)} {
		t.Run(name, func(t *testing.T) {
			ctx := t.Context()
			owner, guest := ownerAndGuest(t, filepath.Join(t.TempDir(), dir))
			check(t, guest.CreateTable(ctx, store.NewTable("t", "d")))
			put := store.Put([]byte("r")).Set("d", nil, []byte("v"))
			put.TTL = 24 * time.Hour
			_, err := guest.Mutate(ctx, "t", put)
			check(t, err)
			for _, db := range []store.Store{owner, guest} {
				var ttls []time.Duration
				for row, err := range db.Scan(ctx, "t", store.Scan{}) {
					check(t, err)
					ttls = append(ttls, row.Cells[0].TTL)
				}
				regions, err := db.Regions(ctx, "t")
				check(t, err)
				if len(ttls) != 1 || ttls[0] != put.TTL || regions[0].Server != "" {
					t.Errorf("%T sees TTLs %v and regions %v", db, ttls, regions)
				}
			}
		})
	}
}

// Commands arrive while others start, work and leave.
func TestNoCommandIsLockedOut(t *testing.T) {
	const commands, runs = 4, 10
	ctx, dir := t.Context(), filepath.Join(t.TempDir(), "new")
	count := func(delta int64) (value []byte, err error) {
		db, err := Open(ctx, dir, options)
		if err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		if err := db.CreateTable(ctx, store.NewTable("t", "d")); err != nil && !errors.Is(err, store.ErrTableExists) {
			return nil, err
		}
		row, err := db.Mutate(ctx, "t", store.Increment([]byte("runs")).Add("d", nil, delta))
		return row.Value("d", nil), err
	}
	var all errgroup.Group
	for range commands {
		all.Go(func() (err error) {
			for i := 0; i < runs && err == nil; i++ {
				_, err = count(1)
			}
			return err
		})
	}
	check(t, all.Wait())
	total, err := count(0)
	check(t, err)
	if got, want := fmt.Sprintf("%x", total), fmt.Sprintf("%016x", commands*runs); got != want {
		t.Errorf("counted %s, want %s", got, want)
	}
}

func TestAGuestThatIsCutOffDoesNotJoinTheNextOwner(t *testing.T) {
	dir := t.TempDir()
	owner, guest := ownerAndGuest(t, dir)
	if guests, err := owner.CloseIfAlone(); guests != 1 || err != nil {
		t.Fatalf("CloseIfAlone = %d, %v; want one guest", guests, err)
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()
	check(t, owner.Leave(interrupted))
	ownerAndGuest(t, dir)
	if _, err := guest.Tables(t.Context()); !errors.Is(err, store.ErrUnreachable) || !strings.Contains(err.Error(), "run this command again") {
		t.Errorf("got %v", err)
	}
}

func TestALibraryProgramSharesNothing(t *testing.T) {
	dir := t.TempDir()
	db, err := embedded.Open(dir, options.Store)
	check(t, err)
	defer db.Close()
	if _, err := Open(t.Context(), dir, options); !errors.Is(err, store.ErrLocked) || !strings.Contains(err.Error(), "library") {
		t.Errorf("got %v", err)
	}
}

func TestAForeignFolderIsLeftAsItWas(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "notes.txt"), nil, 0o600))
	_, err := Open(t.Context(), dir, options)
	if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
		t.Errorf("got %v, and the folder holds %v", err, entries)
	}
}

func TestAGuestsCompactionIsDoneWhenItReturns(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	owner, guest := ownerAndGuest(t, dir)
	check(t, guest.CreateTable(ctx, store.NewTable("t", "d"), []byte("m")))
	_, err := guest.Batch(ctx, "t", []store.Mutation{store.DeleteUpTo([]byte("a"), 1), store.DeleteUpTo([]byte("z"), 1)})
	check(t, err)
	check(t, guest.Compact(ctx, "t", store.Compaction{Major: true}))
	for row, err := range owner.Scan(ctx, "t", store.Scan{Raw: true}) {
		t.Errorf("the marker of row %q is still there (%v)", row.Key, err)
	}
}

func TestAnOwnerRemovesNothingButSockets(t *testing.T) {
	dir := t.TempDir()
	owner, err := Own(t.Context(), dir, options)
	check(t, err)
	letter := filepath.Join(dir, socketsDir, "letter.txt")
	check(t, os.WriteFile(letter, nil, 0o600))
	check(t, owner.Close())
	ownerAndGuest(t, dir)
	_, err = os.Stat(letter)
	check(t, err)
}

func TestAGuestHasViewsAndReplacesTables(t *testing.T) {
	ctx := t.Context()
	owner, guest := ownerAndGuest(t, t.TempDir())
	check(t, guest.CreateTable(ctx, store.NewTable("old", "d")))
	view, err := guest.(store.Viewer).View(ctx)
	check(t, err)
	defer view.Close()
	check(t, guest.(store.Replacer).ReplaceTables(ctx, store.Replacement{From: "old", To: store.NewTable("new", "d")}))
	for name, r := range map[string]store.Reader{"old": view, "new": owner} {
		if tables, err := r.Tables(ctx); len(tables) != 1 || tables[0].Name != name {
			t.Errorf("got %v and %v, want the table %q", tables, err, name)
		}
	}
	if guest.Upkeep() != owner.Upkeep() {
		t.Errorf("the guest's upkeep is %v, and the owner's %v", guest.Upkeep(), owner.Upkeep())
	}
}
