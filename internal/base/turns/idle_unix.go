//go:build unix

package turns

import (
	"os"
	"syscall"
)

// bell is a pipe that Go watches along with its sockets. Only the first in line uses it.
var bell struct{ in, out *os.File }

// awaitIdleCore rings the bell, and sleeps until Go has noticed. If the process is out
// of file descriptors, it returns at once.
func awaitIdleCore() {
	if bell.in == nil {
		bell.in, bell.out, _ = os.Pipe()
	}
	raw, err := bell.in.SyscallConn()
	if err != nil {
		return
	}
	var ring [1]byte
	rung := false
	_ = raw.Read(func(fd uintptr) (done bool) {
		if rung {
			_, _ = syscall.Read(int(fd), ring[:])
			return true
		}
		_, err := bell.out.Write(ring[:])
		rung = true
		return err != nil
	})
}
