//go:build unix

package gateways

import (
	"net"
	"os"
	"os/exec"
	"strconv"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
)

// TestCommands writes through the gateways of widerow serve, and reads through
// a widerow gateway that reaches it as it would a cluster.
func TestCommands(t *testing.T) {
	t.Parallel()
	ports := func() (flags []string, thrift, rest string) {
		thrift, rest = strconv.Itoa(peers.FreePort(t)), strconv.Itoa(peers.FreePort(t))
		return []string{"--thrift-port", thrift, "--rest-port", rest}, net.JoinHostPort("127.0.0.1", thrift), net.JoinHostPort("127.0.0.1", rest)
	}
	expect := func(send client, request, want string) {
		t.Helper()
		if got := (step{request: request}).play(t, "default", send); got != want {
			t.Errorf("%s\n got: %s\nwant: %s", request, got, want)
		}
	}

	flags, thrift, rest := ports()
	server, native := peers.Serve(t, append(flags, "--memory")...)
	expect(restClient(rest), `PUT /t/schema < {"ColumnSchema":[{"name":"f"}]}`, "201")
	expect(thriftClient(t, thrift), "mutateRowsTs \"t\", [{\"row\":\"`r`\",\"mutations\":[{\"column\":\"f:q\",\"value\":\"`v`\"}]}], 5", "ok")

	flags, thrift, rest = ports()
	gateway := peers.Start(t, exec.Command(peers.Widerow(t), append([]string{"gateway", "--store", "hbase://" + native}, flags...)...))
	check(t, gateway.WaitForPort(t.Context(), thrift))
	expect(restClient(rest), "GET /t/r/f:q raw", `200 X-Timestamp="5" application/octet-stream "v"`)
	expect(thriftClient(t, thrift), "getVer \"t\", \"`r`\", \"f:q\", 1", "[{\"value\":\"`v`\",\"timestamp\":5}]")

	// Idle connections do not hold either up.
	check(t, gateway.Terminate(os.Interrupt))
	check(t, server.Terminate(os.Interrupt))
}
