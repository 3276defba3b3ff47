package peers

import (
	"context"
	"net"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"testing"
)

func TestAFreePortCanBeTakenWhileProcessesStart(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	var starting sync.WaitGroup
	defer starting.Wait()
	defer stop()
	for range 4 {
		starting.Go(func() {
			for ctx.Err() == nil {
				_ = exec.Command(os.Args[0], "-test.list=^$").Run()
			}
		})
	}
	for range 300 {
		listener, err := net.Listen("tcp", "127.0.0.1:"+strconv.Itoa(FreePort(t)))
		if err != nil {
			t.Fatal(err)
		}
		_ = listener.Close()
	}
}

func TestAPortIsGivenOnce(t *testing.T) {
	if port := FreePort(t); claimPort(port) == nil {
		t.Errorf("port %d was claimed twice", port)
	}
}

func TestAPortInUseIsNotGiven(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	if port := listener.Addr().(*net.TCPAddr).Port; claimPort(port) == nil {
		t.Errorf("port %d was claimed while in use", port)
	}
}
