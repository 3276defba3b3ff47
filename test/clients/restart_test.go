package clients

import (
	"net"
	"os/exec"
	"regexp"
	"strconv"
	"syscall"
	"testing"

	"github.com/widerow/widerow/internal/peers"
)

func TestWindFarmYearSurvivesRestart(t *testing.T) {
	t.Parallel()
	program := compile(t, peers.ClientJars, "WindFarm")
	data := t.TempDir()

	server, addr := serve(t, data)
	expectScenarios(t, program.Run(t, addr, "WindFarm", "load"), 1)
	if err := server.Terminate(syscall.SIGTERM); err != nil {
		t.Fatalf("after SIGTERM: %v, want exit status 0", err)
	}

	_, addr = serve(t, data)
	expectScenarios(t, program.Run(t, addr, "WindFarm", "read"), 3)
}

var otherPortFlag = regexp.MustCompile(`--[a-z]+-port=`)

// serve runs the README's command on a free port. It turns the other protocols
// off, since their default ports may be taken.
func serve(t *testing.T, data string) (server *peers.Process, addr string) {
	t.Helper()
	binary := peers.Widerow(t)
	port := strconv.Itoa(peers.FreePort(t))
	addr = net.JoinHostPort("127.0.0.1", port)
	args := []string{"serve", "--data", data, "--port", port}
	for _, flag := range otherPortFlag.FindAllString(peers.Output(t, exec.Command(binary, "serve", "--help")), -1) {
		args = append(args, flag+"off")
	}
	server = peers.Start(t, exec.Command(binary, args...))
	if err := server.WaitForPort(t.Context(), addr); err != nil {
		t.Fatal(err)
	}
	return server, addr
}
