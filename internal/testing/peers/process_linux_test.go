package peers

import (
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
)

func TestEarlyExitIsReportedWithTheLog(t *testing.T) {
	p := Start(t, exec.Command("sh", "-c", "echo port in use; exit 3"))
	err := p.WaitForLog(t.Context(), "ready")
	if err == nil || !strings.Contains(err.Error(), "exit status 3") || !strings.Contains(err.Error(), "port in use") {
		t.Errorf("WaitForLog = %v, want the exit status and the log", err)
	}
}

// The test runs itself as the parent. The parent and its peer both hold the
// writing end of a pipe, so the read ends only when both are dead.
func TestPeerDiesWithItsParent(t *testing.T) {
	const parentEnv, started = "WIDEROW_TEST_PARENT", "started\n"
	if os.Getenv(parentEnv) != "" {
		peer := exec.Command("sleep", "3600")
		peer.ExtraFiles = []*os.File{os.Stdout}
		if _, err := Launch(peer); err != nil {
			t.Fatal(err)
		}
		_, _ = os.Stdout.WriteString(started)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}

	parent := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), parentEnv+"=1", "TMPDIR="+t.TempDir())
	pipe, err := parent.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := parent.Start(); err != nil {
		t.Fatal(err)
	}
	output, err := io.ReadAll(pipe)
	if err != nil || string(output) != started {
		t.Errorf("the parent printed %q, %v; want %q", output, err, started)
	}
	if err := parent.Wait(); err == nil {
		t.Error("the parent was not killed")
	}
}
