package transfer_test

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

func TestMirrorWrittenDuringABackupOfHBaseIsRestoredToAgree(t *testing.T) {
	ctx, course := t.Context(), peers.UniqueName("course")
	student, db := course+"_student", must(widerow.Open(ctx, peers.HBase(t).URL()))
	defer db.Close()
	err := schema.Apply(ctx, db, fmt.Appendf(nil, `tables:
  %s: {key: "{course}", families: {s: {qualifier: "{student}", value: int32, mirror: %s.c}}}
  %[2]s: {key: "{student}", families: {c: {qualifier: "{course}", value: int32}}}`, course, student))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = aside.Drop(ctx, db, course), aside.Drop(ctx, db, student) }()
	enrol := func(_, name string, _ int64) {
		must(db.Mutate(ctx, course, store.Put([]byte("art")).Set("s", []byte("after-"+name), []byte("90"))))
	}
	enrol("", "李雷", 0)
	var file bytes.Buffer
	saved := must(transfer.Backup(ctx, db, &file, transfer.BackupOptions{Tables: []string{course, student}, Progress: enrol}))
	// The revisions stay behind, so only the pairs count.
	if saved[0].Cells != 1 || saved[1].Cells != 2 {
		t.Fatalf("saved %v, want one pair against two", saved)
	}

	must(must(transfer.OpenBackup(ctx, bytes.NewReader(file.Bytes()))).Restore(ctx, db, transfer.RestoreOptions{Overwrite: true}))
	var students []string
	for row, err := range db.Scan(ctx, student, store.Scan{Select: store.Select{Families: []string{"c"}}}) {
		students = append(students, string(must(row, err).Key))
	}
	if tally := must(audit.Verify(ctx, db, course, audit.Observer{})); len(tally.Faults) > 0 || fmt.Sprint(students) != "[after-李雷]" {
		t.Errorf("the mirror has %v, and verifying gives %v", students, tally)
	}
}
