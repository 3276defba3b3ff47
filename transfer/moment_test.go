package transfer_test

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
	"github.com/widerow/widerow/transfer/internal/backupfile"
	"github.com/widerow/widerow/widerowtest"
)

const schoolSchema = `tables:
  Course:
    key: "{course}"
    families:
      a: {columns: {code: string}}
      Student: {qualifier: "{student}", value: int32, mirror: Student.Course}
    indexes: {by_code: {fields: [code], unique: true}}
  Student:
    key: "{student}"
    families: {Course: {qualifier: "{course}", value: int32}}`

func withSchema(t *testing.T, s store.Store, schema string) store.Store {
	ok(t, alter.Apply(t.Context(), s, must(layout.Parse([]byte(schema)))))
	return s
}

func set(t *testing.T, s store.Store, table, row, column, value string) {
	family, qualifier, _ := strings.Cut(column, ":")
	must(s.Mutate(t.Context(), table, store.Put([]byte(row)).Set(family, []byte(qualifier), []byte(value))))
}

// school has two courses, in regions of their own.
func school(t *testing.T, s store.Store) store.Store {
	withSchema(t, s, schoolSchema)
	ok(t, s.SplitAt(t.Context(), "Course", []byte("m")))
	set(t, s, "Course", "art", "a:code", "A1")
	set(t, s, "Course", "art", "Student:李雷", "90")
	set(t, s, "Course", "zoology", "a:code", "Z1")
	return s
}

// meddle writes once the first course has been read: a pair, and a unique value
// that passes to the other course.
func meddle(t *testing.T, s store.Store) transfer.Progress {
	done := false
	t.Cleanup(func() {
		if !done {
			t.Error("nothing was written meanwhile")
		}
	})
	return func(string, string, int64) {
		if !done {
			done = true
			set(t, s, "Course", "art", "Student:韩梅梅", "95")
			set(t, s, "Course", "art", "a:code", "A2")
			set(t, s, "Course", "zoology", "a:code", "A1")
		}
	}
}

// values prints the newest values of some tables.
func values(t *testing.T, s store.Store, tables ...string) (text string) {
	for _, table := range tables {
		for row, err := range s.Scan(t.Context(), table, store.Scan{}) {
			for _, c := range must(row, err).Cells {
				text += fmt.Sprintf("%s %s:%s=%s; ", row.Key, c.Family, c.Qualifier, c.Value)
			}
		}
	}
	return text
}

func wantSound(t *testing.T, s store.Store, table string) {
	t.Helper()
	ready := must(audit.Ready(t.Context(), s, must(audit.Load(t.Context(), s, table))))
	tally := must(audit.Verify(t.Context(), s, table, audit.Observer{}))
	if len(tally.Faults) > 0 || len(ready) == 0 || slices.Contains(slices.Collect(maps.Values(ready)), false) {
		t.Errorf("table %s: %v, and ready are %v", table, tally, ready)
	}
}

func served(t *testing.T) store.Store {
	s := must(cluster.Open(t.Context(), widerowtest.Start(t).URL(), cluster.Options{}))
	t.Cleanup(func() { ok(t, s.Close()) })
	return s
}

func TestBackupAndCopyUnderWritesGiveOneMoment(t *testing.T) {
	for name, open := range map[string]func(*testing.T) store.Store{"folder": func(t *testing.T) store.Store { return emptyStore(t) }, "serve": served} {
		for how, move := range map[string]func(t *testing.T, from, to store.Store){
			"backup": func(t *testing.T, from, to store.Store) {
				var file bytes.Buffer
				must(transfer.Backup(t.Context(), from, &file, transfer.BackupOptions{Progress: meddle(t, from)}))
				ok(t, restore(t.Context(), file.Bytes(), to, transfer.RestoreOptions{Overwrite: true}))
			},
			"copy": func(t *testing.T, from, to store.Store) {
				must(transfer.Copy(t.Context(), from, to, transfer.CopyOptions{Overwrite: true, Progress: meddle(t, from)}))
			},
		} {
			t.Run(name+"/"+how, func(t *testing.T) {
				from, to := school(t, open(t)), school(t, open(t))
				set(t, to, "Course", "old", "Student:old", "1")
				want := values(t, from, "Course", "Student")
				move(t, from, to)
				if got := values(t, to, "Course", "Student"); got != want || len(must(to.Tables(t.Context()))) != 2 {
					t.Errorf("got %s in %d tables, want %s", got, len(must(to.Tables(t.Context()))), want)
				}
				wantSound(t, to, "Course")
			})
		}
	}
}

func TestBackupWithoutAViewRestoresMirrorsThatAgree(t *testing.T) {
	ctx, from, to := t.Context(), school(t, emptyStore(t)), emptyStore(t)
	var file bytes.Buffer
	must(transfer.Backup(ctx, struct{ store.Store }{from}, &file, transfer.BackupOptions{Progress: meddle(t, from)}))
	// The two courses were read with the same code, which is reported but loses no row.
	if err := restore(ctx, file.Bytes(), to, transfer.RestoreOptions{}); !errors.Is(err, audit.ErrStale) {
		t.Errorf("the restore gave %v", err)
	}
	if got, want := values(t, to, "Course", "Student"), "art Student:李雷=90; art a:code=A1; zoology a:code=A1; 李雷 Course:art=90; "; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestRestoringOneSideOfAMirror(t *testing.T) {
	for _, table := range []string{"Course", "Student"} {
		s := school(t, emptyStore(t))
		file := backUp(t, s)
		set(t, s, "Course", "art", "Student:韩梅梅", "95")
		ok(t, restore(t.Context(), file, s, transfer.RestoreOptions{Tables: []string{table}, Overwrite: true}))
		wantSound(t, s, "Course")
		ok(t, restore(t.Context(), file, emptyStore(t), transfer.RestoreOptions{Tables: []string{table}}))
	}
}

func TestPartialTablesAreNeitherServedNorBackedUp(t *testing.T) {
	ctx, to := t.Context(), sampleStore(t)
	ok(t, to.CreateTable(ctx, store.NewTable("t", "f")))
	file := backUp(t, to)
	set(t, to, "t", "r", "f:q", "later")
	want, looks := backUp(t, to), 0
	ok(t, restore(ctx, file, to, transfer.RestoreOptions{Overwrite: true, Progress: func(string, string, int64) {
		if looks++; !bytes.Equal(backUp(t, to), want) {
			t.Error("a backup during the restore differs from one before it")
		}
		partial := aside.Name("restore", "t")
		if _, err := transfer.Backup(ctx, to, new(bytes.Buffer), transfer.BackupOptions{Tables: []string{partial}}); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("backing up %s gave %v", partial, err)
		}
	}}))
	if looks == 0 || !bytes.Equal(backUp(t, to), file) {
		t.Errorf("after %d looks, the store is not as it was backed up", looks)
	}

	// An earlier release filled a table under its own name.
	ok(t, to.AlterTable(ctx, store.NewTable("t", "f").With("widerow.unfinished", "restore")))
	if _, err := transfer.Backup(ctx, to, new(bytes.Buffer), transfer.BackupOptions{}); !errors.Is(err, store.ErrInvalid) {
		t.Errorf("backing up an unfinished table gave %v", err)
	}
	ok(t, restore(ctx, file, to, transfer.RestoreOptions{Tables: []string{"t"}}))
}

func TestOvertakenRestoreChangesNothing(t *testing.T) {
	file, to := backUp(t, sampleStore(t), "audit"), emptyStore(t)
	err := restore(t.Context(), file, withoutBulkLoader{to}, transfer.RestoreOptions{Progress: func(string, string, int64) {
		must(aside.Begin(t.Context(), to, "restore", store.NewTable("audit", "a")))
	}})
	if _, missing := to.Table(t.Context(), "audit"); err == nil || missing == nil {
		t.Errorf("the restore gave %v, and its table %v", err, missing)
	}
}

func TestRevisionsAndIntentsStayBehind(t *testing.T) {
	d := must(withSchema(t, emptyStore(t), schoolSchema).Table(t.Context(), "Course"))
	put := func(row string) store.Mutation {
		return store.Put([]byte(row)).SetAt("_", []byte("i:Student:x"), 1, q).SetAt("_", []byte("r"), 1, q)
	}
	var old bytes.Buffer
	w := must(backupfile.NewWriter(&old))
	ok(t, w.Table(backupfile.Table{Table: d}))
	for _, m := range []store.Mutation{put("art").SetAt("a", []byte("code"), 1, q), put("deleted")} {
		ok(t, w.Row(cell.Row{Key: m.Row, Cells: m.Cells}))
	}
	ok(t, w.Finish())

	to := emptyStore(t)
	summaries := must(must(transfer.OpenBackup(t.Context(), bytes.NewReader(old.Bytes()))).Restore(t.Context(), to, transfer.RestoreOptions{}))
	if got := fmt.Sprint(values(t, to, "Course"), summaries); got != "art a:code=q; [{Course 1 1}]" {
		t.Errorf("restored %s", got)
	}
}

func TestIntoRefusesRowsThatTheTargetWouldMisread(t *testing.T) {
	s := withSchema(t, school(t, emptyStore(t)), `tables:
  users: {key: "{id}", fields: {id: int32}, families: {a: {columns: {age: string}}}}
  salted: {key: "{id|md5 4}{id}", fields: {id: int32}, families: {a: {columns: {age: string}}}}
  numeric: {key: "{id}", fields: {id: int32}, families: {a: {columns: {age: int32}}}}`)
	set(t, s, "users", "1", "a:age", "30")
	ok(t, errors.Join(s.CreateTable(t.Context(), store.NewTable("raw", "a")), s.CreateTable(t.Context(), store.NewTable("pairs", "Course"))))
	set(t, s, "raw", "1", "a:age", "30")
	set(t, s, "raw", "two", "a:age", "30")
	set(t, s, "pairs", "韩梅梅", "Course:art", "95")
	before := dump(t, s)
	for _, pair := range [][2]string{{"users", "salted"}, {"users", "numeric"}, {"raw", "users"}, {"pairs", "Student"}} {
		if _, err := transfer.Copy(t.Context(), s, s, transfer.CopyOptions{Tables: pair[:1], Into: pair[1]}); !errors.Is(err, store.ErrInvalid) {
			t.Errorf("%v gave %v", pair, err)
		}
		wantDump(t, s, before)
	}
}

func TestIntoKeepsIndexesAndMirrors(t *testing.T) {
	from, to := withSchema(t, emptyStore(t), schoolSchema), school(t, emptyStore(t))
	set(t, from, "Course", "maths", "a:code", "M1")
	set(t, from, "Course", "maths", "Student:李雷", "80")
	for _, table := range []string{"Course", "Student"} {
		must(transfer.Copy(t.Context(), from, to, transfer.CopyOptions{Tables: []string{table}, Into: table}))
		if got, want := values(t, to, "Student"), "李雷 Course:art=90; 李雷 Course:maths=80; "; got != want {
			t.Errorf("the mirror holds %s, want %s", got, want)
		}
		wantSound(t, to, "Course")
	}
}

func TestCopyThatDiffersReplacesNothing(t *testing.T) {
	from, to := school(t, emptyStore(t)), school(t, emptyStore(t))
	before := dump(t, to)
	_, err := transfer.Copy(t.Context(), struct{ store.Store }{from}, to, transfer.CopyOptions{Overwrite: true, Progress: meddle(t, from)})
	if !errors.Is(err, transfer.ErrDifferent) {
		t.Errorf("the copy gave %v", err)
	}
	wantDump(t, to, before)
}
