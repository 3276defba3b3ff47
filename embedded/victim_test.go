package embedded

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

const victimVariable = "WIDEROW_TEST_VICTIM"

func TestMain(m *testing.M) {
	if orders := os.Getenv(victimVariable); orders != "" {
		var v victim
		if err := json.Unmarshal([]byte(orders), &v); err != nil {
			panic(err)
		}
		v.suffer()
		return
	}
	os.Exit(m.Run())
}

type fault string

const (
	kill          fault = "kill -9"
	oneError      fault = "one I/O error"
	lastingErrors fault = "I/O errors from then on"
	// These two strike from the start, whatever the trial says.
	noFlushes     fault = "no flush can write"
	noCompactions fault = "no compaction can write"
)

// victim is a trial in a process of its own, on the real file system.
type victim struct {
	Trial *trial
	Dir   string
	Fault fault
}

func (v *victim) suffer() {
	tr := v.Trial
	var failing atomic.Value // errorfs.OpKind
	files := tr.watch(vfs.Default, func(op errorfs.Op, first bool) error {
		if first {
			fmt.Println("landed", tr.current.Load())
			failing.Store(op.Kind)
		}
		switch {
		case v.Fault == kill:
			_ = must(os.FindProcess(os.Getpid())).Kill()
			select {}
		case first, v.Fault == lastingErrors && failing.Load() == op.Kind:
			return &fs.PathError{Op: "access", Path: op.Path, Err: syscall.EIO}
		}
		return nil
	})
	switch v.Fault {
	case noFlushes:
		files = refusingFS{vfs.Default, "pebble-memtable-flush"}
	case noCompactions:
		v.writeAndFlush(refusingFS{vfs.Default, "pebble-compaction"})
	}
	for _, err := range tr.run(context.Background(), files, v.Dir, len(chores), func(writer int, step int64) { fmt.Println(writer, step) }) {
		fmt.Fprintf(os.Stderr, "%q\n", err)
	}
}

// writeAndFlush piles up files until writes have to wait for a compaction.
func (v *victim) writeAndFlush(files vfs.FS) {
	s := must(open(&folder{fs: files, dir: v.Dir}, Options{}))
	for step := int64(1); step < 100*ledgerRows; step++ {
		must(s.Mutate(context.Background(), ledgerTable.Name, ledgerStep(0, step)))
		if fmt.Println(0, step); step%ledgerRows == 0 {
			must(0, s.Flush(context.Background(), ledgerTable.Name))
		}
	}
	panic("writes never had to wait")
}

// refusingFS has no room for one of Pebble's kinds of file.
type refusingFS struct {
	vfs.FS
	refused vfs.DiskWriteCategory
}

func (r refusingFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if category == r.refused {
		return nil, &fs.PathError{Op: "create", Path: name, Err: syscall.ENOSPC}
	}
	return r.FS.Create(name, category)
}

// fate is what a victim reported, and how it ended.
type fate struct {
	acknowledged progress
	landed       activity
	complaints   string
	exitCode     int
}

func (v *victim) run(t *testing.T) fate {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var reports, complaints strings.Builder
	process := exec.CommandContext(ctx, os.Args[0])
	process.Env = append(os.Environ(), victimVariable+"="+string(must(json.Marshal(v))))
	process.Stdout, process.Stderr = &reports, &complaints
	// A Go program answers this signal with its stacks.
	process.Cancel, process.WaitDelay = func() error { return process.Process.Signal(syscall.SIGQUIT) }, time.Minute
	if err := process.Run(); ctx.Err() != nil || process.ProcessState == nil {
		t.Fatalf("%s during %s: the store hung (%v)\n%s", v.Fault, v.Trial.During, err, &complaints)
	}
	f := fate{acknowledged: progress{Steps: v.Trial.From}, complaints: complaints.String(), exitCode: process.ProcessState.ExitCode()}
	for line := range strings.Lines(reports.String()) {
		var writer int
		var step int64
		if landed, found := strings.CutPrefix(line, "landed "); found {
			f.landed = activity(strings.TrimSpace(landed))
		} else if must(fmt.Sscan(line, &writer, &step)); writer < 0 {
			f.acknowledged.Chores = int(step)
		} else {
			f.acknowledged.Steps[writer] = step
		}
	}
	return f
}
