package embedded

import (
	"archive/zip"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/widerow/widerow/store"
)

// The archive is a folder as a kill left it, with cells in files, in the log and in
// a snapshot. Every later release must open it whole.
func TestFormat1OpensWhole(t *testing.T) {
	archive := must(zip.OpenReader("testdata/format1.zip"))
	defer archive.Close()
	ctx, dir := t.Context(), t.TempDir()
	ok(t, os.CopyFS(dir, archive))
	s := openOn(t, vfs.Default, dir, Options{})

	repeat := store.Increment([]byte("counter")).Add("fast", q, 5)
	repeat.Nonce = store.Nonce{Group: 1, ID: 2}
	must(s.Mutate(ctx, "shop:orders", repeat))
	ok(t, s.CloneSnapshot(ctx, "before", "clone"))

	var got strings.Builder
	fmt.Fprintln(&got, must(s.Namespaces(ctx)))
	for _, table := range must(s.Tables(ctx)) {
		enabled, regions := must(s.TableEnabled(ctx, table.Name)), must(s.Regions(ctx, table.Name))
		fmt.Fprintf(&got, "%q enabled=%v last region=%q\n", table, enabled, regions[len(regions)-1].Start)
		if !enabled {
			continue
		}
		for _, row := range scanAll(t, s, table.Name, store.Scan{Raw: true, Select: store.Select{Versions: store.AllVersions}}) {
			for _, c := range row.Cells {
				fmt.Fprintf(&got, " %q %s:%q %d %v %q %v\n", row.Key, c.Family, c.Qualifier, c.Timestamp, c.Kind, c.Value, c.TTL)
			}
		}
	}
	if want := string(must(os.ReadFile("testdata/format1.txt"))); got.String() != want {
		t.Errorf("the folder holds\n%s\nwant\n%s", &got, want)
	}
}
