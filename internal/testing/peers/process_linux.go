package peers

import (
	"os/exec"
	"syscall"
)

// dieWithParent covers the ways out that run no cleanup: a panic, a test
// timeout and SIGKILL.
func dieWithParent(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
}
