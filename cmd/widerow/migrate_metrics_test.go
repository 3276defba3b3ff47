package main

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

func TestMigrationMetricsBeyondLoopbackNeedInsecure(t *testing.T) {
	// The port is no port, so nothing is opened even if the check is missing.
	for insecure, want := range map[bool]string{false: "add --insecure", true: "invalid port"} {
		c := migrateRunCmd{Metrics: "0.0.0.0:99999", Insecure: insecure}
		if _, err := c.serveMetrics(t.Context(), &migrate.Metrics{}, slog.New(slog.DiscardHandler)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with --insecure=%v: got %v, want %q", insecure, err, want)
		}
	}
}

func TestMigrationMetricsAnswerOnlyToTheirNames(t *testing.T) {
	c := migrateRunCmd{Metrics: fmt.Sprint(":", peers.FreePort(t)), AllowHost: []string{"db.example.com"}}
	stop, err := c.serveMetrics(t.Context(), &migrate.Metrics{}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	for host, want := range map[string]int{"localhost": http.StatusOK, "db.example.com": http.StatusOK, "other.example.com": http.StatusForbidden} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+loopbackV4+c.Metrics+"/metrics", nil)
		if err != nil {
			t.Fatal(err)
		}
		request.Host = host
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		if _ = response.Body.Close(); response.StatusCode != want {
			t.Errorf("%s: got %s, want %d", host, response.Status, want)
		}
	}
}
