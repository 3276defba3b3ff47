package peers

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"
	"time"
)

const (
	// startLimit only turns a hung peer into a failure with its log. It is far
	// above any start-up time, even on an overloaded machine.
	startLimit   = 8 * time.Minute
	pollInterval = 100 * time.Millisecond
	logTailBytes = 8 << 10
)

// Process is a running peer. On Linux it dies with the process that started
// it, however that one ends.
type Process struct {
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
	exitErr error
}

// Start starts cmd and kills it when the test ends. Its output goes to the
// log, whose end is shown if the test fails.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p, err := Launch(cmd)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("log of %s:\n%s", cmd.Path, tail(p.Log()))
		}
		p.Stop()
	})
	return p
}

// Launch is [Start] for a peer that outlives one test. The caller stops it,
// usually with [AtExit].
func Launch(cmd *exec.Cmd) (*Process, error) {
	log, err := os.CreateTemp("", "widerow-peer-*.log")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)

	p := &Process{cmd: cmd, logPath: log.Name(), exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent that Linux watches is the thread, so keep this one.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			p.exitErr = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		_ = os.Remove(p.logPath)
		return nil, fmt.Errorf("start %s: %w", cmd.Path, err)
	}
	return p, nil
}

// Log returns all that the process has printed.
func (p *Process) Log() string {
	text, err := os.ReadFile(p.logPath)
	if err != nil {
		return err.Error()
	}
	return string(text)
}

// WaitUntil polls ready until it holds. If the process ends or ctx is done
// first, the error carries the end of the log.
func (p *Process) WaitUntil(ctx context.Context, ready func() bool) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	for !ready() {
		select {
		case <-p.exited:
			if ready() { // it may have got there just before it ended
				return nil
			}
			return fmt.Errorf("%s ended before it was ready (%v):\n%s", p.cmd.Path, p.cmd.ProcessState, tail(p.Log()))
		case <-ctx.Done():
			return fmt.Errorf("%s is not ready: %w:\n%s", p.cmd.Path, ctx.Err(), tail(p.Log()))
		case <-time.After(pollInterval):
		}
	}
	return nil
}

// WaitForLog waits until the process has printed text.
func (p *Process) WaitForLog(ctx context.Context, text string) error {
	return p.WaitUntil(ctx, func() bool { return strings.Contains(p.Log(), text) })
}

// WaitForPort waits until addr accepts TCP connections.
func (p *Process) WaitForPort(ctx context.Context, addr string) error {
	return p.WaitUntil(ctx, func() bool {
		conn, err := net.Dial("tcp", addr)
		if err == nil {
			_ = conn.Close()
		}
		return err == nil
	})
}

// Terminate sends sig and waits for the process to end. The result is that of
// [exec.Cmd.Wait], so nil means exit status 0. The log stays readable.
func (p *Process) Terminate(sig os.Signal) error {
	if err := p.cmd.Process.Signal(sig); err != nil {
		return err
	}
	<-p.exited
	return p.exitErr
}

// Stop kills the process if it still runs, and removes its log.
func (p *Process) Stop() {
	_ = p.cmd.Process.Kill()
	<-p.exited
	_ = os.Remove(p.logPath)
}

func tail(log string) string { return log[max(0, len(log)-logTailBytes):] }
