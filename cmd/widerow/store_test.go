//go:build unix

package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
)

// liveShell is a shell process that holds its store until its input is closed.
type liveShell struct {
	*peers.Process
	t     *testing.T
	input io.WriteCloser
	cmd   *exec.Cmd
	marks int
}

const waitingForGuests = "waiting for the commands attached"

func startLiveShell(t *testing.T, dir, first string) *liveShell {
	t.Helper()
	cmd := exec.Command("widerow", "shell", "--store", dir)
	input, err := cmd.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	s := &liveShell{Process: peers.Start(t, cmd), t: t, input: input, cmd: cmd}
	s.do(first)
	return s
}

// do runs a statement, and waits for the one after it to answer.
func (s *liveShell) do(statement string) {
	s.t.Helper()
	s.marks++
	fmt.Fprintf(s.input, "%s\nexists 'mark%dx'\n", statement, s.marks)
	s.await(fmt.Sprintf("mark%dx does not exist", s.marks))
}

func (s *liveShell) await(text string) {
	s.t.Helper()
	if err := s.WaitForLog(s.t.Context(), text); !strings.Contains(s.Log(), text) { // it may be its last word
		s.t.Fatal(err)
	}
}

// finish ends the input, and returns how the process ended.
func (s *liveShell) finish() error {
	_ = s.input.Close()
	err := s.WaitUntil(s.t.Context(), func() bool { return false }) // until it ends
	if state := s.cmd.ProcessState; state != nil && state.Success() {
		return nil
	}
	return err
}

func wantRows(t *testing.T, dir string, rows int) {
	t.Helper()
	s := startLiveShell(t, dir, "scan 't'")
	if err := s.finish(); err != nil || !strings.Contains(s.Log(), fmt.Sprintf("%d row(s)", rows)) {
		t.Errorf("want %d rows, got %v:\n%s", rows, err, s.Log())
	}
}

func shareFolder(t *testing.T) (dir string, owner, guest *liveShell) {
	t.Helper()
	t.Parallel()
	dir = t.TempDir()
	owner = startLiveShell(t, dir, "create 't', 'd'")
	guest = startLiveShell(t, dir, "put 't', 'by guest', 'd:q', 'v'")
	owner.do("put 't', 'by owner', 'd:q', 'v'")
	return dir, owner, guest
}

func TestTheGuestEndsFirst(t *testing.T) {
	dir, owner, guest := shareFolder(t)
	for _, s := range []*liveShell{guest, owner} {
		if err := s.finish(); err != nil {
			t.Fatal(err)
		}
	}
	wantRows(t, dir, 2)
}

func TestAFinishedOwnerWaitsForItsGuests(t *testing.T) {
	dir, owner, guest := shareFolder(t)
	_ = owner.input.Close()
	owner.await(waitingForGuests)
	guest.do("put 't', 'later', 'd:q', 'v'")
	wantRows(t, dir, 3)
	for _, s := range []*liveShell{guest, owner} {
		if err := s.finish(); err != nil {
			t.Fatal(err)
		}
	}
	wantRows(t, dir, 3)
}

func TestAKilledGuestIsNotWaitedFor(t *testing.T) {
	_, owner, guest := shareFolder(t)
	_ = guest.Terminate(os.Kill)
	if err := owner.finish(); err != nil {
		t.Fatal(err)
	}
}

func TestAGuestThatLosesItsOwnerSaysSoAndCanRunAgain(t *testing.T) {
	for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
		t.Run(signal.String(), func(t *testing.T) {
			dir, owner, guest := shareFolder(t)
			if signal == os.Interrupt {
				_ = owner.input.Close()
				owner.await(waitingForGuests)
			}
			_ = owner.Terminate(signal)
			guest.await("has ended") // although it is idle, and its input is still open
			want := fmt.Sprintf("widerow shell (process %d), which held the data folder %s, has ended; run this command again", owner.cmd.Process.Pid, dir)
			if err := guest.finish(); err == nil || !strings.Contains(guest.Log(), want) {
				t.Errorf("the guest ended with %v:\n%s", err, guest.Log())
			}
			wantRows(t, dir, 2)
		})
	}
}

// The guest reads what the owner writes, until the end of that output.
func TestAPipeBetweenOwnerAndGuestEnds(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	script := `
		mkfifo in out
		widerow shell --store db <in >out & owner=$!
		exec 3>in 4<out
		echo "create 't', 'd'" >&3
		read -r created <&4
		mkfifo answers
		{ echo "exists 't'"; cat >/dev/null; } <&4 3>&- | widerow shell --store db >answers 3>&- & guest=$!
		exec 5<answers
		read -r exists <&5
		exec 3>&-
		wait $guest && wait $owner && echo "$exists"`
	cmd := exec.CommandContext(t.Context(), "bash", "-c", script)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(output), "Table t does exist") {
		t.Errorf("%v:\n%s", err, output)
	}
}

func TestServeSharesItsFolderButDoesNotAttach(t *testing.T) {
	dir, owner, guest := shareFolder(t)
	serve := func() *exec.Cmd {
		cmd := exec.Command("widerow", "serve", "--data", dir, "--port", "0")
		cmd.Env = append(os.Environ(), "WIDEROW_THRIFT_PORT=off", "WIDEROW_REST_PORT=off", "WIDEROW_WEB_PORT=off")
		return cmd
	}
	output, err := serve().CombinedOutput()
	if want := fmt.Sprintf("held by widerow shell (process %d); stop that", owner.cmd.Process.Pid); err == nil || !strings.Contains(string(output), want) {
		t.Errorf("serve ended with %v:\n%s", err, output)
	}
	if err := errors.Join(guest.finish(), owner.finish()); err != nil {
		t.Fatal(err)
	}
	server := peers.Start(t, serve())
	if err := server.WaitForLog(t.Context(), "ready"); err != nil {
		t.Fatal(err)
	}
	wantRows(t, dir, 2)
	if err := server.Terminate(os.Interrupt); err != nil {
		t.Error(err)
	}
}
