// Package peers gives tests the real programs that widerow works with: HBase,
// its Java clients and gateways, and the widerow binary itself.
//
// .ci/install-peers installs each peer into a folder of its own, outside the
// checkout. A test whose peer is missing is skipped with the command that
// installs it, or fails if WIDEROW_REQUIRE_PEERS is set. Every peer listens on
// a free loopback port.
//
// A package that uses a shared peer, such as [HBase], calls [Main]:
//
//	func TestMain(m *testing.M) { peers.Main(m) }
package peers

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Runner runs a package's tests. A *testing.M is one.
type Runner interface {
	Run() int
}

// Main runs the tests, stops the peers that they shared, and exits.
func Main(m Runner) { os.Exit(WithCleanup(m).Run()) }

// WithCleanup returns a Runner that stops the shared peers after m has run. It
// is for a TestMain that ends in another library's Main, such as testscript's.
func WithCleanup(m Runner) Runner { return cleaningRunner{m} }

type cleaningRunner struct{ Runner }

func (r cleaningRunner) Run() int {
	defer runExitHooks()
	return r.Runner.Run()
}

var exitHooks struct {
	sync.Mutex
	hooks []func()
}

// AtExit has [Main] call hook after the last test. Later hooks run first.
func AtExit(hook func()) {
	exitHooks.Lock()
	defer exitHooks.Unlock()
	exitHooks.hooks = append(exitHooks.hooks, hook)
}

func runExitHooks() {
	exitHooks.Lock()
	hooks := exitHooks.hooks
	exitHooks.hooks = nil
	exitHooks.Unlock()
	for _, hook := range slices.Backward(hooks) {
		hook()
	}
}

// Unavailable ends a test that lacks the peer called what. It skips the test,
// or fails it if WIDEROW_REQUIRE_PEERS is set. The remedy how is a phrase such
// as "run .ci/install-peers mysql".
func Unavailable(t testing.TB, what, how string) {
	t.Helper()
	if os.Getenv("WIDEROW_REQUIRE_PEERS") != "" {
		t.Fatalf("needs %s, and WIDEROW_REQUIRE_PEERS forbids a skip: %s", what, how)
	}
	t.Skipf("needs %s: %s", what, how)
}

// Dir returns the folder in which .ci/install-peers put the named peer. If it
// is not installed, the test ends as in [Unavailable].
func Dir(t testing.TB, name string) string {
	t.Helper()
	dir, err := installedDir(name)
	if err != nil {
		Unavailable(t, name, err.Error())
	}
	return dir
}

func installedDir(name string) (string, error) {
	root := os.Getenv("WIDEROW_PEERS")
	if root == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return "", fmt.Errorf("set WIDEROW_PEERS to the folder of installed peers: %w", err)
		}
		root = filepath.Join(cache, "widerow", "peers")
	}
	dir := filepath.Join(root, name)
	if _, err := os.Stat(filepath.Join(dir, ".installed")); err != nil {
		return "", fmt.Errorf("run .ci/install-peers %s", name)
	}
	return dir, nil
}

// UniqueName returns prefix with a random suffix, to name a table, namespace
// or database on a peer that other tests share.
func UniqueName(prefix string) string {
	return prefix + "_" + strings.ToLower(rand.Text()[:10])
}
