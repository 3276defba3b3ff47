package clients

import (
	"syscall"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
)

func TestWindFarmYearSurvivesRestart(t *testing.T) {
	t.Parallel()
	program := compile(t, peers.ClientJars, "WindFarm")
	data := t.TempDir()

	server, addr := peers.Serve(t, "--data", data)
	expectScenarios(t, program.Run(t, addr, "WindFarm", "load"), 1)
	if err := server.Terminate(syscall.SIGTERM); err != nil {
		t.Fatalf("after SIGTERM: %v, want exit status 0", err)
	}

	_, addr = peers.Serve(t, "--data", data)
	expectScenarios(t, program.Run(t, addr, "WindFarm", "read"), 3)
}
