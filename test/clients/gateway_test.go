package clients

import (
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/testsize"
	"github.com/widerow/widerow/widerowtest"
)

func TestPlainProgramThroughGateway(t *testing.T) {
	t.Parallel()
	program := compile(t, peers.ClientJars, "PlainProgram")
	for _, behind := range []struct {
		name     string
		location func(*testing.T) string
		clients  []string
	}{
		{"hbase", func(t *testing.T) string { return peers.HBase(t).URL() }, testsize.Pick([]string{"blocking"}, []string{"blocking", "async"})},
		{"widerow", func(t *testing.T) string { return widerowtest.Start(t).URL() }, testsize.Pick([]string{"async"}, []string{"blocking", "async"})},
	} {
		for _, client := range behind.clients {
			t.Run(behind.name+"/"+client, func(t *testing.T) {
				t.Parallel()
				_, addr := peers.Gateway(t, behind.location(t))
				expectScenarios(t, program.Run(t, addr, "PlainProgram", client), plainScenarios)
			})
		}
	}
}
