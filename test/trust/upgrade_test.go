package trust_test

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/migrate"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

// Each folder under testdata is what one release wrote, and is never changed:
//
//	folder.zip   a data folder, with cells in files, in the log and in a snapshot
//	all.backup   a backup of it
//	visible.txt  what that release read from it, which both must still give
//	hidden.txt   its markers, index and snapshots, which the folder must still give
func TestEveryEarlierFormatOpensWhole(t *testing.T) {
	samples := must(filepath.Glob("testdata/format*"))
	if len(samples) == 0 {
		t.Fatal("there are no samples")
	}
	for _, sample := range samples {
		t.Run(filepath.Base(sample)+" folder", func(t *testing.T) {
			db := open(t, unpackFolder(t, sample))
			wantFile(t, visible(t, db), sample, "visible.txt")
			wantFile(t, hidden(t, db), sample, "hidden.txt")
			useTypedTable(t, db)
		})
		t.Run(filepath.Base(sample)+" backup", func(t *testing.T) {
			db, file := open(t, t.TempDir()), must(os.Open(filepath.Join(sample, "all.backup")))
			defer file.Close()
			must(must(transfer.OpenBackup(t.Context(), file)).Restore(t.Context(), db, transfer.RestoreOptions{}))
			wantFile(t, visible(t, db), sample, "visible.txt")
			useTypedTable(t, db)
		})
	}
}

func unpackFolder(t *testing.T, sample string) string {
	archive, dir := must(zip.OpenReader(filepath.Join(sample, "folder.zip"))), t.TempDir()
	defer archive.Close()
	ok(t, os.CopyFS(dir, archive))
	return dir
}

func wantFile(t *testing.T, got, sample, name string) {
	t.Helper()
	if want := string(must(os.ReadFile(filepath.Join(sample, name)))); got != want {
		t.Errorf("the store holds\n%s\nbut %s has\n%s", got, name, want)
	}
}

// visible names each field that it prints, so that a new field changes nothing.
func visible(t *testing.T, db store.Store) string {
	ctx, out := t.Context(), new(strings.Builder)
	for _, ns := range must(db.Namespaces(ctx)) {
		fmt.Fprintf(out, "namespace %s %q\n", ns.Name, ns.Properties)
	}
	for _, table := range must(db.Tables(ctx)) {
		printTable(t, out, db, table, store.Scan{})
	}
	for _, m := range must(migrate.Statuses(ctx, db)) {
		fmt.Fprintf(out, "migration %s into %v: %s at %s, after %d changes\n", m.Name, m.Targets, m.Phase, m.Position, m.Changes)
	}
	return out.String()
}

func hidden(t *testing.T, db store.Store) string {
	ctx, out := t.Context(), new(strings.Builder)
	for _, name := range []string{"shop:orders", "student"} {
		printTable(t, out, db, must(db.Table(ctx, name)), store.Scan{Raw: true})
	}
	for _, snapshot := range must(db.Snapshots(ctx)) {
		fmt.Fprintf(out, "snapshot %s of %s at %d\n", snapshot.Name, snapshot.Table, snapshot.Created.UnixMilli())
		ok(t, db.CloneSnapshot(ctx, snapshot.Name, "clone"))
		printTable(t, out, db, must(db.Table(ctx, "clone")), store.Scan{Raw: true})
	}
	return out.String()
}

func printTable(t *testing.T, out *strings.Builder, db store.Store, table store.Table, scan store.Scan) {
	fmt.Fprintf(out, "table %s %q\n", table.Name, table.Attributes)
	for _, f := range table.Families {
		fmt.Fprintf(out, " family %s %q\n", f.Name, f.Attributes)
	}
	for _, r := range must(db.Regions(t.Context(), table.Name)) {
		fmt.Fprintf(out, " region %q\n", r.Start)
	}
	scan.Versions = store.AllVersions
	for row, err := range db.Scan(t.Context(), table.Name, scan) {
		ok(t, err)
		for _, c := range row.Cells {
			// A restore renews the bookkeeping, as it builds the index.
			if c.Family == "_" && !scan.Raw {
				continue
			}
			fmt.Fprintf(out, " %q %s:%q %d %v %q %v\n", row.Key, c.Family, c.Qualifier, c.Timestamp, c.Kind, c.Value, c.TTL)
		}
	}
}

// useTypedTable shows that the stored schema and its index still work, old rows beside new.
func useTypedTable(t *testing.T, db store.Store) {
	ctx := t.Context()
	students := must(schema.Open[schema.Record](ctx, db, "student"))
	ok(t, students.Put(ctx, schema.Record{"id": 9, "name": "赵六", "city": "北京"}))
	inBeijing := schema.Where("city = ?", "北京")
	var names []string
	for student, err := range students.All(ctx, inBeijing) {
		ok(t, err)
		names = append(names, student["name"].(string))
	}
	slices.Sort(names)
	if plan := must(students.Explain(ctx, inBeijing)); fmt.Sprint(names) != "[张三 李四 赵六]" || !strings.Contains(plan, "by_city") {
		t.Errorf("found %v, by this plan: %s", names, plan)
	}
	tally := must(audit.Verify(ctx, db, "student", audit.Observer{}))
	if tally.Rows != 3 || tally.Entries != 3 || len(tally.Faults) > 0 {
		t.Errorf("the index has %v", tally)
	}
}
