package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net"
	"os/exec"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/alecthomas/kong"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/store"
)

// serveProcess prepares the command, with every port off but the first.
func serveProcess(t *testing.T, port string, args ...string) *exec.Cmd {
	for _, flag := range kong.Must(new(serveCmd)).Model.Flags {
		if strings.HasSuffix(flag.Name, "-port") {
			args = append(args, "--"+flag.Name+"=off")
		}
	}
	return exec.CommandContext(t.Context(), "widerow", append([]string{"serve", "--port", port}, args...)...)
}

func startServe(t *testing.T, args ...string) (process *exec.Cmd, addr string) {
	t.Helper()
	process = serveProcess(t, "0", args...)
	var logs bytes.Buffer
	process.Stderr = &logs
	out, err := process.StdoutPipe()
	failOn(t, err)
	failOn(t, process.Start())
	t.Cleanup(func() { _ = process.Wait() })
	line, err := bufio.NewReader(out).ReadString('\n')
	if errors.Is(err, io.EOF) {
		t.Fatalf("serve ended with %v:\n%s", process.Wait(), &logs)
	}
	return process, strings.TrimSpace(strings.TrimPrefix(line, "hbase"))
}

func failOn(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestServeKeepsItsDataAcrossSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	ctx, dir := t.Context(), t.TempDir()
	process, addr := startServe(t, "--data", dir)
	client, err := cluster.Open(ctx, "hbase://"+addr, cluster.Options{})
	failOn(t, err)
	defer client.Close()
	failOn(t, client.CreateTable(ctx, store.NewTable("orders", "d")))
	_, err = client.Mutate(ctx, "orders", store.Put([]byte("7")).Set("d", nil, []byte("paid")))
	failOn(t, err)
	failOn(t, process.Process.Signal(syscall.SIGTERM))
	failOn(t, process.Wait())

	_, addr = startServe(t, "--data", dir)
	client, err = cluster.Open(ctx, "hbase://"+addr, cluster.Options{})
	failOn(t, err)
	defer client.Close()
	row, err := client.Get(ctx, "orders", store.Get{Row: []byte("7")})
	if got := string(row.Value("d", nil)); got != "paid" || err != nil {
		t.Errorf("after a restart the row holds %q, %v", got, err)
	}
}

func TestASecondServeIsToldWhatToDo(t *testing.T) {
	dir := t.TempDir()
	_, addr := startServe(t, "--data", dir)
	_, port, _ := strings.Cut(addr, ":")
	for want, second := range map[string]*exec.Cmd{
		"port " + port + " is in use; stop the program that has it, or pass --port": serveProcess(t, port, "--memory"),
		"choose another folder": serveProcess(t, "0", "--data", dir),
	} {
		if output, err := second.CombinedOutput(); err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%v: %v, and the output lacks %q:\n%s", second.Args, err, want, output)
		}
	}
}

func TestTheDefaultAddressIsOpenOnBothLoopbacks(t *testing.T) {
	ctx := t.Context()
	taken, err := listenTCP(ctx, loopbackV6, 0)
	if err != nil {
		t.Skipf("this machine has no IPv6 loopback: %v", err)
	}
	defer taken.Close()
	if _, err := listenHost(loopbackV4).bind(ctx, "--port", port(taken.Addr().(*net.TCPAddr).Port)); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("with the port taken on ::1 alone: %v", err)
	}

	_, addr := startServe(t, "--memory")
	client, err := cluster.Open(ctx, "hbase://"+strings.Replace(addr, loopbackV4, "[::1]", 1), cluster.Options{ConnectTimeout: time.Minute})
	failOn(t, err)
	defer client.Close()
	if status, err := client.Status(ctx); status.Master != addr || err != nil {
		t.Errorf("a client that came by ::1 is sent to %q, %v; want %s", status.Master, err, addr)
	}
}

func TestSizesAsPeopleTypeThem(t *testing.T) {
	for text, want := range map[string]byteSize{"256MiB": 256 << 20, "1g": 1 << 30, "1.5 GB": 3 << 29, "2048k": 2 << 20, "1k": 0, "-1g": 0, "1..g": 0, "": 0} {
		var got byteSize
		if err := got.UnmarshalText([]byte(text)); got != want || (err == nil) != (want != 0) {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
}
