package peers

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"testing"
)

// ending records how a helper ended a test.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skipf(format string, args ...any)  { e.end("skip: " + fmt.Sprintf(format, args...)) }
func (e *ending) Fatalf(format string, args ...any) { e.end("fail: " + fmt.Sprintf(format, args...)) }

func (e *ending) end(how string) {
	e.how = how
	runtime.Goexit()
}

func endOf(t *testing.T, helper func(testing.TB)) string {
	e := &ending{TB: t, how: "goes on"}
	done := make(chan struct{})
	go func() {
		defer close(done)
		helper(e)
	}()
	<-done
	return e.how
}

func TestMissingPeerSkipsUnlessRequired(t *testing.T) {
	root := t.TempDir()
	t.Setenv("WIDEROW_PEERS", root)
	for _, name := range []string{"whole", "interrupted"} {
		if err := os.Mkdir(filepath.Join(root, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.WriteFile(filepath.Join(root, "whole", ".installed"), nil, 0o600); err != nil {
		t.Fatal(err)
	}

	for _, c := range []struct{ peer, require, want string }{
		{"whole", "1", "goes on"},
		{"absent", "", "skip: needs absent: run .ci/install-peers absent"},
		{"interrupted", "", "skip: needs interrupted: run .ci/install-peers interrupted"},
		{"absent", "1", "fail: needs absent, and WIDEROW_REQUIRE_PEERS forbids a skip: run .ci/install-peers absent"},
	} {
		t.Setenv("WIDEROW_REQUIRE_PEERS", c.require)
		if got := endOf(t, func(t testing.TB) { Dir(t, c.peer) }); got != c.want {
			t.Errorf("Dir(%q) with WIDEROW_REQUIRE_PEERS=%q: %q, want %q", c.peer, c.require, got, c.want)
		}
	}
}
