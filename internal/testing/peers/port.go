package peers

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"testing"
)

const (
	// Systems choose ports from 32768 up, for outgoing connections and for listeners on port 0.
	firstPort, portCount = 20000, 12000
	portAttempts         = 100
)

// claims keeps the sockets that stand for given ports from being collected, and so closed.
var claims sync.Map

// FreePort returns a free loopback TCP port, which no other test gets while this process lives.
func FreePort(t testing.TB) int {
	t.Helper()
	port, err := freePort()
	if err != nil {
		t.Fatal(err)
	}
	return port
}

func freePort() (port int, err error) {
	for range portAttempts {
		port = firstPort + rand.IntN(portCount)
		if err = claimPort(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}

// claimPort binds the UDP port of the same number, as a lock that every test process sees.
func claimPort(port int) error {
	claim, err := net.ListenPacket("udp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		return err
	}
	claims.Store(port, claim)
	return tryPort(port)
}
