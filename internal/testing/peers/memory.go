package peers

import (
	"fmt"
	"os"
	"strings"
	"time"
)

// WatchMemory follows a process until the returned function is called, which gives
// its peak resident bytes, or zero anywhere but on Linux. The figure that wait
// reports is of no use: it starts from the parent's.
func WatchMemory(pid int) (peak func() int64) {
	stop, result := make(chan struct{}), make(chan int64)
	go func() {
		var highest int64
		for {
			status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
			_, line, _ := strings.Cut(string(status), "VmHWM:")
			var kibibytes int64
			if _, err := fmt.Sscan(line, &kibibytes); err == nil {
				highest = kibibytes << 10
			}
			select {
			case <-stop:
				result <- highest
				return
			case <-time.After(10 * time.Millisecond):
			}
		}
	}()
	return func() int64 {
		close(stop)
		return <-result
	}
}
