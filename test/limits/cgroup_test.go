package limits

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
)

// capMemory puts the process in a new cgroup, below the test's own, where the
// kernel kills it if it needs more than the limit. Most users may not make one.
func capMemory(t *testing.T, process *peers.Process, limit int) error {
	own, err := os.ReadFile("/proc/self/cgroup")
	if err != nil {
		return err
	}
	root, setting, line := "/sys/fs/cgroup/memory", "memory.limit_in_bytes", regexp.MustCompile(`(?m)^\d+:memory:(.*)$`).FindSubmatch(own)
	if line == nil { // version 2
		root, setting, line = "/sys/fs/cgroup", "memory.max", regexp.MustCompile(`(?m)^0::(.*)$`).FindSubmatch(own)
	}
	if line == nil {
		return fmt.Errorf("no memory controller in %q", own)
	}
	group := filepath.Join(root, string(line[1]), peers.UniqueName("widerow"))
	if err := os.Mkdir(group, 0o700); err != nil {
		return err
	}
	t.Cleanup(func() {
		process.Stop()
		check(t, os.Remove(group))
	})
	if err := os.WriteFile(filepath.Join(group, setting), []byte(strconv.Itoa(limit)), 0o600); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(group, "cgroup.procs"), []byte(strconv.Itoa(process.Pid())), 0o600)
}
