package clients

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/widerowtest"
)

// TestChangingRegionServers runs the start scripts of an HBase distribution.
// TestMaxResultsPerColumnFamilyScan expects one of two matching rows, and
// fails on HBase too.
const gohbaseSkips = "^(TestChangingRegionServers|TestMaxResultsPerColumnFamilyScan)$"

func TestGohbase(t *testing.T) {
	t.Parallel()
	dir := peers.Dir(t, "gohbase")
	names, err := os.ReadFile(filepath.Join(dir, "tests.txt"))
	if err != nil {
		t.Fatal(err)
	}
	output := peers.Output(t, exec.Command(filepath.Join(dir, "gohbase.test"),
		"-host", widerowtest.Start(t).Addr(),
		"-test.run", "^("+strings.Join(strings.Fields(string(names)), "|")+")$",
		"-test.skip", gohbaseSkips,
		"-test.timeout", "8m",
		"-test.v"))
	if got, want := strings.Count(output, "\n--- PASS"), 39; got != want {
		t.Errorf("%d tests passed, want %d:\n%s", got, want, output)
	}
}
