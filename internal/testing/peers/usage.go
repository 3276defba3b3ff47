package peers

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"
)

// Process returns the server's process, or nil if another program started it.
func (s *HBaseServer) Process() *Process { return s.process }

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Usage is what a process has consumed.
type Usage struct {
	CPU      time.Duration // user and system time, of all threads
	Resident int64         // bytes, now
	Shared   int64         // those of them that are mapped from files
}

// UsageOf reads the usage of a running process. It needs Linux.
func UsageOf(t testing.TB, pid int) Usage {
	t.Helper()
	// Fields of proc_pid_stat(5), counted from the one after the command's name.
	const userTicks, systemTicks = 11, 12
	const tick = 10 * time.Millisecond

	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil {
		t.Fatalf("measuring a process needs Linux's /proc: %v", err)
	}
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
	number := func(field int) int64 {
		n, err := strconv.ParseInt(fields[field], 10, 64)
		if err != nil {
			t.Fatal(err)
		}
		return n
	}
	pages, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	var size, resident, shared int64
	if _, scanErr := fmt.Sscan(string(pages), &size, &resident, &shared); scanErr != nil {
		t.Fatal(cmp.Or(err, scanErr))
	}
	return Usage{
		CPU:      time.Duration(number(userTicks)+number(systemTicks)) * tick,
		Resident: resident * int64(os.Getpagesize()),
		Shared:   shared * int64(os.Getpagesize()),
	}
}
