package transfer_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/typed/aside"
	"github.com/widerow/widerow/store"
)

// killOnceAside runs a command, and kills it once a table built aside has the row.
func killOnceAside(t *testing.T, db store.Store, row string, args ...string) {
	cmd := exec.Command(peers.Widerow(t), args...)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	holds := func(d store.Table) bool {
		found, _ := db.Get(t.Context(), d.Name, store.Get{Row: []byte(row)})
		return aside.Is(d.Name) && !found.Empty()
	}
	for len(ended) == 0 && !slices.ContainsFunc(must(db.Tables(t.Context())), holds) {
		time.Sleep(time.Millisecond)
	}
	if err := errors.Join(cmd.Process.Kill(), <-ended); err == nil || cmd.ProcessState.Exited() {
		t.Fatalf("widerow %s ended before it was killed: %v", args[0], err)
	}
}

func TestKilledCopyResumes(t *testing.T) {
	_, addr := peers.Serve(t, "--data", t.TempDir())
	ctx, from, to := t.Context(), fill(t, "t", 40_000), "hbase://"+addr
	db := must(widerow.Open(ctx, to))
	defer db.Close()
	// This row lies past the first saved position.
	killOnceAside(t, db, "00015000", "copy", "--from", from, "--to", to)

	run(t, "copy", "--from", from, "--to", to)
	if got, want := fingerprint(t, to, "t"), fingerprint(t, from, "t"); got != want || len(must(db.Tables(ctx))) != 1 {
		t.Errorf("the target has %s, want %s and no other table", got, want)
	}
}

// The commands attach to the server's folder.
func TestKilledRestoreLeavesTheOldTableWhole(t *testing.T) {
	from, dir, file := fill(t, "t", 40_000), fill(t, "t", 100), filepath.Join(t.TempDir(), "backup")
	run(t, "backup", "--store", from, file)
	_, addr := peers.Serve(t, "--data", dir)
	to := "hbase://" + addr
	db := must(widerow.Open(t.Context(), to))
	defer db.Close()
	old := fingerprint(t, to, "t")
	killOnceAside(t, db, "00001000", "restore", "--overwrite", "--store", dir, file)

	meanwhile, elsewhere := filepath.Join(t.TempDir(), "backup"), t.TempDir()
	run(t, "backup", "--store", dir, meanwhile)
	run(t, "restore", "--store", elsewhere, meanwhile)
	if served, saved := fingerprint(t, to, "t"), fingerprint(t, elsewhere, "t"); served != old || saved != old {
		t.Errorf("after the kill, %s are served and %s backed up, want %s", served, saved, old)
	}
	run(t, "restore", "--overwrite", "--store", dir, file)
	if got, want := fingerprint(t, to, "t"), fingerprint(t, from, "t"); got != want || len(must(db.Tables(t.Context()))) != 1 {
		t.Errorf("the target has %s, want %s and no other table", got, want)
	}
}
