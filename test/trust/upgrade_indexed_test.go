package trust_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

// indexedSample is what the first release wrote under schema.yaml, and is never changed:
//
//	folder.zip    a data folder, with the table alumni disabled and a snapshot of students
//	all.backup    a backup of it, from before alumni was disabled
//	hbase.jsonl   the same writes on Apache HBase: each descriptor, then its raw cells
//	records.txt   what that release read from them, once it had finished the mirrors
//	snapshot.txt  what it read from the snapshot
//
// Students 3 and 10, essay 4 and alumnus 3 were deleted, which left their revisions.
// The last writes, to student 7 and essay 2, were cut off before they reached their mirrors.
const indexedSample = "testdata/indexed1"

func TestIndexedFolderOfFirstRelease(t *testing.T) {
	t.Parallel()
	s := school{T: t, location: unpackFolder(t, indexedSample), prefix: "school:"}
	s.db = open(t, s.location)
	if must(s.db.TableEnabled(t.Context(), "school:alumni")) {
		t.Fatal("the disabled table has been enabled")
	}
	ok(t, s.db.EnableTable(t.Context(), "school:alumni"))
	s.wantWhole()
}

func TestIndexedSnapshotOfFirstRelease(t *testing.T) {
	t.Parallel()
	s := school{T: t, location: unpackFolder(t, indexedSample), prefix: "school:"}
	s.db = open(t, s.location)
	ctx, want := t.Context(), sampleFile("snapshot.txt")
	ok(t, s.db.CloneSnapshot(ctx, "term1", "school:clone"))
	ok(t, errors.Join(s.db.DisableTable(ctx, "school:students"), s.db.RestoreSnapshot(ctx, "term1"), s.db.EnableTable(ctx, "school:students")))
	for _, table := range []string{"students", "clone"} {
		s.wantRecords(strings.ReplaceAll(want, "students ", table+" "), table)
		s.wantIDs(table, "by_city", schema.Where("city = '北京'"), 1, 3, 7, 8, 9)
		s.wantDuplicate(table, schema.Record{"id": 20, "login": "WANG"})
		s.wantNoDeletedRows(table)
	}
	s.wantMirrorsAgree()
	s.wantVerified("students", "clone")
}

func TestIndexedBackupOfFirstRelease(t *testing.T) {
	t.Parallel()
	s := school{T: t, location: t.TempDir(), prefix: "school:"}
	s.db = open(t, s.location)
	file := must(os.Open(filepath.Join(indexedSample, "all.backup")))
	defer file.Close()
	must(must(transfer.OpenBackup(t.Context(), file)).Restore(t.Context(), s.db, transfer.RestoreOptions{}))
	s.wantWhole()
}

func TestIndexedHBaseTablesOfFirstRelease(t *testing.T) {
	t.Parallel()
	namespace := peers.UniqueName("school")
	s := school{T: t, location: peers.HBase(t).URL(), prefix: namespace + ":"}
	direct := loadCells(t, s.location, namespace)
	s.db = open(t, s.location)
	s.wantWhole()
	for table, key := range map[string]string{"students": "00010", "essays": "0004", "portfolios": "王五_0004", "alumni": "0003"} {
		if row := must(direct.Get(t.Context(), s.prefix+table, store.Get{Row: []byte(key)})); !row.Empty() {
			t.Errorf("a direct client still reads the deleted row %v in %s", row, table)
		}
	}
}

// loadCells puts the sample into HBase as it was stored, with nothing that keeps indexes in between.
func loadCells(t *testing.T, location, namespace string) (direct store.Store) {
	ctx := context.WithoutCancel(t.Context())
	db := must(cluster.Open(ctx, location, cluster.Options{}))
	ok(t, db.CreateNamespace(ctx, store.Namespace{Name: namespace}))
	t.Cleanup(func() {
		var drops errgroup.Group
		for _, table := range must(db.Tables(ctx)) {
			if strings.HasPrefix(table.Name, namespace+":") {
				drops.Go(func() error { return errors.Join(db.DisableTable(ctx, table.Name), db.DropTable(ctx, table.Name)) })
			}
		}
		ok(t, errors.Join(drops.Wait(), db.DropNamespace(ctx, namespace), db.Close()))
	})
	var table string
	for line := range strings.Lines(strings.ReplaceAll(sampleFile("hbase.jsonl"), "school:", namespace+":")) {
		var item struct {
			Table  *store.Table
			Splits [][]byte
			Row    []byte
			cell.Cell
		}
		if ok(t, json.Unmarshal([]byte(line), &item)); item.Table != nil {
			ok(t, db.CreateTable(ctx, *item.Table, item.Splits...))
			table = item.Table.Name
			continue
		}
		m := store.Mutation{Row: item.Row, Cells: []cell.Cell{item.Cell}}
		if item.Kind.IsMarker() {
			m.Action = store.ActionDelete
		}
		must(db.Mutate(ctx, table, m))
	}
	return db
}

func sampleFile(name string) string {
	return string(must(os.ReadFile(filepath.Join(indexedSample, name))))
}

// school is a store that holds the sample.
type school struct {
	*testing.T
	db               store.Store
	location, prefix string
}

func (s school) table(name string) *schema.Table[schema.Record] {
	s.Helper()
	table, err := schema.Open[schema.Record](s.Context(), s.db, s.prefix+name)
	ok(s.T, err)
	return table
}

func (s school) find(table string, q schema.Query) []schema.Record {
	s.Helper()
	page, err := s.table(table).Find(s.Context(), q)
	ok(s.T, err)
	return page.Rows
}

// wantWhole begins with queries, so that no write or command can have done the upgrade.
func (s school) wantWhole() {
	if found := s.find("portfolios", schema.Where("id = 2")); len(found) != 1 || found[0]["author"] != "Ola" {
		s.Errorf("a mirror that is read before its source has %v for essay 2", found)
	}
	s.wantIDs("students", "by_city", schema.Where("city = '北京'"), 1, 7, 8, 9, 2)
	s.wantIDs("students", "by_city", schema.Query{Index: "by_city"}, 6, 4, 5, 1, 7, 8, 9, 2)
	s.wantIDs("students", "by_card", schema.Where("card >= 102"), 2, 5)
	s.wantIDs("students", "by_login", schema.Where("login in ('LiSi', 'li', 'wang')"), 2)
	s.wantIDs("alumni", "by_city", schema.Query{Index: "by_city"}, 2, 1)
	all := []string{"students", "courses", "essays", "portfolios", "alumni"}
	s.wantRecords(sampleFile("records.txt"), all...)
	s.wantNoDeletedRows(all...)

	s.wantDuplicate("students", schema.Record{"id": 20, "card": 101})
	s.wantDuplicate("students", schema.Record{"id": 20, "login": "zHANG"})
	s.wantDuplicate("alumni", schema.Record{"id": 20, "login": "qian"})
	ctx := s.Context()
	ok(s.T, s.table("students").Insert(ctx, schema.Record{"id": 3, "card": 103, "login": "li", "city": "Oslo", "age": 30, "course": map[string]any{"3": 50}}))
	s.wantIDs("students", "by_city", schema.Where("city = 'Oslo'"), 5, 3)

	must(s.db.Mutate(ctx, s.prefix+"alumni", store.Put([]byte("0002")).Set("d", []byte("city"), []byte("北京"))))
	s.wantIDs("alumni", "by_city", schema.Where("city = '北京'"), 1, 2)
	must(s.db.Mutate(ctx, s.prefix+"essays", store.Put([]byte("0003")).Set("d", []byte("author"), []byte("Kari"))))
	s.wantMirrorsAgree()
	for table, m := range map[string]store.Mutation{
		"courses":    store.Put([]byte("001")).Set("student", []byte("9"), []byte("1")),
		"portfolios": store.Put([]byte("Ola_0002")).Set("d", []byte("title"), []byte("秋")),
	} {
		if _, err := s.db.Mutate(ctx, s.prefix+table, m); !errors.Is(err, store.ErrInvalid) {
			s.Errorf("writing to the mirror %s: got %v, want a refusal", table, err)
		}
	}
	ok(s.T, schema.Apply(ctx, s.db, []byte(strings.ReplaceAll(sampleFile("schema.yaml"), "school:", s.prefix))))
	s.wantVerified("students", "essays", "alumni")
}

func (s school) wantRecords(want string, tables ...string) {
	s.Helper()
	var got strings.Builder
	for _, table := range tables {
		for _, r := range s.find(table, schema.Query{}) {
			fmt.Fprintf(&got, "%s %s\n", table, must(json.Marshal(r)))
		}
	}
	if got.String() != want {
		s.Errorf("the tables hold\n%s\nwant\n%s", &got, want)
	}
}

// wantIDs expects a query to go through an index, and to find these rows as a full scan has them.
func (s school) wantIDs(table, index string, q schema.Query, ids ...int64) {
	s.Helper()
	got, all := s.find(table, q), s.find(table, schema.Query{})
	var want []schema.Record
	for _, id := range ids {
		want = append(want, all[slices.IndexFunc(all, func(r schema.Record) bool { return r["id"] == id })])
	}
	if plan := must(s.table(table).Explain(s.Context(), q)); !reflect.DeepEqual(got, want) || !strings.Contains(plan, index) {
		s.Errorf("%s, %+v: got %v by the plan %q; want the rows %v through %s", table, q, got, plan, ids, index)
	}
}

func (s school) wantDuplicate(table string, r schema.Record) {
	s.Helper()
	if err := s.table(table).Insert(s.Context(), r); !errors.Is(err, schema.ErrDuplicate) {
		s.Errorf("inserting %v into %s: got %v, want ErrDuplicate", r, table, err)
	}
}

func (s school) wantNoDeletedRows(tables ...string) {
	s.Helper()
	for _, table := range tables {
		var keys []string
		for row, err := range s.db.Scan(s.Context(), s.prefix+table, store.Scan{}) {
			ok(s.T, err)
			keys = append(keys, string(row.Key))
		}
		if records := len(s.find(table, schema.Query{})); len(keys) != records {
			s.Errorf("%s has %d records, but a plain scan finds the rows %q", table, records, keys)
		}
	}
}

func (s school) wantMirrorsAgree() {
	s.Helper()
	source, mirror := map[string]any{}, map[string]any{}
	for _, r := range s.find("students", schema.Query{}) {
		for course, score := range r["course"].(map[string]any) {
			source[fmt.Sprintf("student %v in course %v", r["id"], course)] = score
		}
	}
	for _, r := range s.find("courses", schema.Query{}) {
		for id, score := range r["student"].(map[string]any) {
			mirror[fmt.Sprintf("student %v in course %v", id, r["course"])] = score
		}
	}
	for table, side := range map[string]map[string]any{"essays": source, "portfolios": mirror} {
		for _, r := range s.find(table, schema.Query{}) {
			side[fmt.Sprintf("essay %v by %v", r["id"], r["author"])] = r["title"]
		}
	}
	if !reflect.DeepEqual(source, mirror) {
		s.Errorf("the sources hold\n%v\nbut their mirrors\n%v", source, mirror)
	}
}

// wantVerified closes the store, so that the command can open a folder.
func (s school) wantVerified(tables ...string) {
	s.Helper()
	ok(s.T, s.db.Close())
	for _, table := range tables {
		peers.Output(s.T, exec.Command(peers.Widerow(s.T), "index", "verify", s.prefix+table, "--store", s.location))
	}
}
