package embedded

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/store"
)

func TestOpenRefusesFoldersThatItMustNotUse(t *testing.T) {
	held := t.TempDir()
	openOn(t, vfs.Default, held, Options{})
	withFile := func(name, content string) string {
		dir := t.TempDir()
		ok(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return dir
	}
	for dir, want := range map[string]string{
		held: "another program has",
		withFile("FORMAT", "widerow data format 3\n"): "format 3, which is not supported",
		withFile("FORMAT", "nonsense"):                "FORMAT file cannot be read",
		withFile("attachments", ""):                   "not a widerow store",
		filepath.Join(withFile("file", ""), "file"):   "not a directory",
	} {
		if _, err := Open(dir, Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Open gave %v, want a message with %q", err, want)
		}
	}
}

func TestSettingsThatWouldChangeResultsAreRefused(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	family := store.Family{Name: "a"}
	for name, table := range map[string]store.Table{
		"coprocessor":          store.NewTable("t", "a").With("coprocessor$1", "|org.example.Observer|1001|"),
		"REGION_REPLICATION":   store.NewTable("t", "a").With("REGION_REPLICATION", "2"),
		"NEW_VERSION_BEHAVIOR": store.NewTable("t").WithFamily(family.With("NEW_VERSION_BEHAVIOR", "true")),
		"ENCRYPTION":           store.NewTable("t").WithFamily(family.With("ENCRYPTION", "AES")),
	} {
		if err := s.AlterTable(t.Context(), table); !errors.Is(err, store.ErrUnsupported) || !strings.Contains(err.Error(), name) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestCloseEndsOpenScansAndRefusesLaterCalls(t *testing.T) {
	s := openWith(t, Options{}, store.NewTable("t", "a"))
	fill(t, s, 100, asIs)
	var last error
	for _, last = range s.Scan(t.Context(), "t", store.Scan{}) {
		ok(t, s.Close())
	}
	_, err := s.Mutate(t.Context(), "t", store.Delete(q))
	if !errors.Is(last, store.ErrClosed) || !errors.Is(err, store.ErrClosed) {
		t.Errorf("the scan ended with %v and a write gave %v, want ErrClosed", last, err)
	}
}

// shrinkingFS reports as much free space as the test says.
type shrinkingFS struct {
	vfs.FS
	free atomic.Uint64
}

func (fs *shrinkingFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: fs.free.Load(), TotalBytes: 1 << 40}, nil
}

func TestNearlyFullDiskRefusesWritesButNotReadsOrDrops(t *testing.T) {
	ctx, fs := t.Context(), &shrinkingFS{FS: vfs.NewMem()}
	fs.free.Store(1 << 40)
	s := openOn(t, fs, "data", Options{})
	ok(t, errors.Join(s.CreateTable(ctx, store.NewTable("t", "a")), s.CreateTable(ctx, store.NewTable("old", "a"))))
	put := store.Put(q).SetAt("a", q, 1, q)
	must(s.Mutate(ctx, "t", put))

	fs.free.Store(10 << 20)
	eventually(t, "writes to be refused", func() bool {
		_, err := s.Mutate(ctx, "t", put)
		return errors.Is(err, store.ErrDiskFull)
	})
	if n := storedCells(t, s); n != 1 {
		t.Errorf("read %d cells, want 1", n)
	}
	ok(t, errors.Join(s.DisableTable(ctx, "old"), s.DropTable(ctx, "old")))

	fs.free.Store(1 << 40)
	must(s.Mutate(ctx, "t", put))
}

func TestDamagedFileGivesANamedErrorAndNoWrongValue(t *testing.T) {
	dir := t.TempDir()
	s := openOn(t, vfs.Default, dir, Options{})
	ok(t, s.CreateTable(t.Context(), store.NewTable("t", "a")))
	fill(t, s, 1000, asIs)
	want := scanAll(t, s, "t", store.Scan{})
	ok(t, s.Close())
	for _, path := range must(filepath.Glob(filepath.Join(dir, dbFolder, "*.sst"))) {
		if content := must(os.ReadFile(path)); len(content) > 100_000 {
			content[len(content)/2] ^= 1
			ok(t, os.WriteFile(path, content, 0o600))
		}
	}

	s = openOn(t, vfs.Default, dir, Options{})
	damaged := 0
	for _, row := range want {
		got, err := s.Get(t.Context(), "t", store.Get{Row: row.Key})
		if errors.Is(err, store.ErrCorrupt) {
			damaged++
		} else if string(got.Value("a", q)) != string(row.Value("a", q)) {
			t.Fatalf("row %q read wrongly, with error %v", row.Key, err)
		}
	}
	var last error
	for _, err := range s.Scan(t.Context(), "t", store.Scan{}) {
		last = err
	}
	if damaged == 0 || !errors.Is(last, store.ErrCorrupt) {
		t.Errorf("%d gets reported damage and the scan ended with %v", damaged, last)
	}
}
