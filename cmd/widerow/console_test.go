//go:build unix

package main

import (
	"io"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/widerow/widerow/internal/peers"
)

// startConsole runs a command that serves the console, and returns the console's URL.
func startConsole(t *testing.T, password string, args ...string) (*peers.Process, string) {
	t.Helper()
	cmd := exec.Command("widerow", args...)
	cmd.Env = append(os.Environ(), "WIDEROW_THRIFT_PORT=off", "WIDEROW_REST_PORT=off", "WIDEROW_WEB_PORT=0", webPasswordVariable+"="+password)
	process := peers.Start(t, cmd)
	failOn(t, process.WaitForLog(t.Context(), "ready"))
	return process, "http://" + regexp.MustCompile(`(?m)^console +(?:http://)?([\d.:]+)`).FindStringSubmatch(process.Log())[1]
}

func wantConsolePage(t *testing.T, url string, texts ...string) {
	t.Helper()
	response, err := http.Get(url)
	failOn(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	failOn(t, err)
	for _, text := range texts {
		if !strings.Contains(string(page), text) {
			t.Errorf("%s lacks %q:\n%s", response.Request.URL.Path, text, page)
		}
	}
}

func TestConsoleAttachesToAFolderOrOpensIt(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	owner := startLiveShell(t, dir, "create 't', 'd'; put 't', 'r', 'd:q', '风机'")
	attached, url := startConsole(t, "", "console", "--store", dir)
	wantConsolePage(t, url, dir, "The command that holds the folder")
	wantConsolePage(t, url+"/tables/t/data", "风机")
	failOn(t, attached.Terminate(syscall.SIGTERM))
	failOn(t, owner.finish())

	alone, url := startConsole(t, "", "console", "--store", dir)
	wantConsolePage(t, url, "This process")
	wantConsolePage(t, url+"/tables/t/data", "风机")
	failOn(t, alone.Terminate(syscall.SIGTERM))
}

func TestServeHasAConsoleThatTakesItsPasswordFromTheEnvironment(t *testing.T) {
	t.Parallel()
	const password = "open-sesame"
	server, url := startConsole(t, password, "serve", "--memory", "--port", "0")
	wantConsolePage(t, url, "Sign in")
	wantConsolePage(t, url+"/healthz", "ok")
	wantConsolePage(t, strings.Replace(url, "//", "//any:"+password+"@", 1)+"/metrics", "widerow_call_duration_seconds")
	failOn(t, server.Terminate(syscall.SIGTERM))
	if strings.Contains(server.Log(), password) {
		t.Errorf("the log has the password:\n%s", server.Log())
	}
}
