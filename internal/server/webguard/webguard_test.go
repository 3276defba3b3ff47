package webguard_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/server/webguard"
)

func TestProtect(t *testing.T) {
	for _, tc := range []struct {
		name, method, host string
		header             http.Header
		allow              []string
		passes             bool
	}{
		{name: "localhost", method: "PUT", host: "localhost:8080", passes: true},
		{name: "IPv4", method: "PUT", host: "127.0.0.1:8080", passes: true},
		{name: "IPv6", method: "PUT", host: "[::1]:8080", passes: true},
		{name: "container", method: "PUT", host: "widerow:8080", passes: true},
		{name: "Kubernetes", method: "PUT", host: "db.ci.svc.cluster.local", passes: true},
		{name: "rebound read", method: "GET", host: "site.example:8080"},
		{name: "name that starts as localhost", method: "GET", host: "localhost.site.example"},
		{name: "name that starts as an address", method: "GET", host: "127.0.0.1.site.example"},
		{name: "allowed name", method: "GET", host: "DB.example.:80", allow: []string{"db.example:2181"}, passes: true},
		{name: "other name", method: "GET", host: "x.db.example", allow: []string{"db.example"}},
		{name: "any name", method: "GET", host: "db.example", allow: []string{"*"}, passes: true},
		{name: "own form", method: "POST", host: "localhost", header: http.Header{"Sec-Fetch-Site": {"same-origin"}}, passes: true},
		{name: "foreign form", method: "POST", host: "localhost", header: http.Header{"Sec-Fetch-Site": {"cross-site"}}},
		{name: "form on another port", method: "POST", host: "localhost:8080", header: http.Header{"Origin": {"http://localhost:3000"}}},
		{name: "foreign link", method: "GET", host: "localhost", header: http.Header{"Sec-Fetch-Site": {"cross-site"}}, passes: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			reached := false
			guarded := webguard.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }), tc.allow...)
			request, response := httptest.NewRequest(tc.method, "/", nil), httptest.NewRecorder()
			request.Host, request.Header = tc.host, tc.header
			guarded.ServeHTTP(response, request)
			if reached != tc.passes || (response.Code == http.StatusForbidden) == tc.passes {
				t.Errorf("reached = %v with status %d, want reached = %v", reached, response.Code, tc.passes)
			}
			if got := response.Header().Get("X-Content-Type-Options"); got != "nosniff" {
				t.Errorf("X-Content-Type-Options = %q", got)
			}
		})
	}
}

func fetchFromPanicking(t *testing.T, cause any) error {
	server := httptest.NewServer(webguard.Protect(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(cause) })))
	defer server.Close()
	response, err := server.Client().Get(server.URL)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	t.Logf("answered %q", body)
	return err
}

func TestAbortEndsOnlyTheResponse(t *testing.T) {
	if err := fetchFromPanicking(t, http.ErrAbortHandler); err == nil {
		t.Error("an aborted response looked complete")
	}
}

func TestPanicEndsTheProcess(t *testing.T) {
	const childEnv = "WEBGUARD_TEST_CHILD"
	if os.Getenv(childEnv) != "" {
		t.Log(fetchFromPanicking(t, "log rotation failed"))
		return
	}
	child := exec.Command(os.Args[0], "-test.run=^TestPanicEndsTheProcess$")
	child.Env = append(os.Environ(), childEnv+"=1")
	output, _ := child.CombinedOutput()
	if child.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "panic: log rotation failed") {
		t.Errorf("the server ended with %v:\n%s", child.ProcessState, output)
	}
}
