package indexes

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/internal/server/attach"
	"github.com/widerow/widerow/internal/server/console"
	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/native"
	"github.com/widerow/widerow/internal/server/rest"
	"github.com/widerow/widerow/internal/server/thrift"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// backEnd is a way to run widerow.
type backEnd string

const (
	onFolder backEnd = "folder" // this process holds a folder, and commands attach to it
	onServe  backEnd = "serve"
	onHBase  backEnd = "hbase" // behind a gateway and a console
)

func onEveryBackEnd(t *testing.T, test func(*site)) {
	t.Parallel()
	for _, kind := range []backEnd{onFolder, onServe, onHBase} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			test(newSite(t, kind))
		})
	}
}

// site is a store with all of its front ends running. Their ports outlast a restart.
type site struct {
	*testing.T
	kind     backEnd
	location string // for --store
	prefix   string // of its tables' names

	native, thrift, rest, console string // addresses

	db     store.Store // as the Go library opens the location
	port   store.Store // a client of the native port
	server *peers.Process
	stop   func() // ends what start began: a process by kill -9
}

func newSite(t *testing.T, kind backEnd) *site {
	s := &site{T: t, kind: kind, location: t.TempDir()}
	for _, addr := range []*string{&s.native, &s.thrift, &s.rest, &s.console} {
		*addr = net.JoinHostPort("127.0.0.1", strconv.Itoa(peers.FreePort(t)))
	}
	if kind == onHBase {
		s.location, s.prefix = peers.HBase(t).URL(), peers.UniqueName("indexes")+"_"
		t.Cleanup(s.dropTables)
		s.launch(s.console, "console", "--store", s.location, "--web-port", portOf(s.console))
	}
	s.start()
	return s
}

func portOf(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }

func (s *site) launch(readyAt string, args ...string) *peers.Process {
	p := peers.Start(s, exec.Command(peers.Widerow(s), args...))
	check(s, p.WaitForPort(s.Context(), readyAt))
	return p
}

func (s *site) start() {
	ports := []string{"--port", portOf(s.native), "--thrift-port", portOf(s.thrift), "--rest-port", portOf(s.rest)}
	var end func()
	switch s.kind {
	case onFolder:
		end = s.serveFolder()
	case onServe:
		s.server = s.launch(s.native, append([]string{"serve", "--data", s.location, "--web-port", portOf(s.console)}, ports...)...)
		s.db, end = s.open("hbase://"+s.native), s.server.Stop
	case onHBase:
		s.server = s.launch(s.native, append([]string{"gateway", "--store", s.location}, ports...)...)
		s.db, end = s.open(s.location), s.server.Stop
	}
	s.port = s.open("hbase://" + s.native)
	db, port := s.db, s.port
	s.stop = sync.OnceFunc(func() {
		end()
		check(s, errors.Join(port.Close(), db.Close()))
	})
	s.Cleanup(s.stop)
}

func (s *site) open(location string) store.Store {
	s.Helper()
	db, err := widerow.Open(s.Context(), location)
	check(s, err)
	return db
}

func (s *site) serveFolder() (end func()) {
	owner, err := attach.Own(s.Context(), s.location, attach.Options{Command: "a test"})
	check(s, err)
	s.db = owner
	type server interface {
		Serve(net.Listener) error
		Shutdown(context.Context) error
	}
	servers := map[string]server{
		s.native: native.New(owner, native.Options{}), s.thrift: thrift.New(owner, gateway.Options{}),
		s.rest: rest.New(owner, gateway.Options{}), s.console: console.New(owner, console.Options{}),
	}
	var serving sync.WaitGroup
	for addr, server := range servers {
		listener, err := net.Listen("tcp", addr)
		check(s, err)
		serving.Go(func() { _ = server.Serve(listener) })
	}
	return func() {
		for _, server := range servers {
			check(s, server.Shutdown(context.Background()))
		}
		serving.Wait()
	}
}

// direct returns a client of the tables that knows nothing of indexes.
func (s *site) direct() store.Store {
	location := "hbase://" + s.native
	if s.kind == onHBase {
		location = s.location
	}
	db, err := cluster.Open(s.Context(), location, cluster.Options{})
	check(s, err)
	s.Cleanup(func() { _ = db.Close() })
	return db
}

func (s *site) dropTables() {
	ctx := context.Background()
	db := must(cluster.Open(ctx, s.location, cluster.Options{}))
	defer db.Close()
	var dropping sync.WaitGroup
	for _, table := range must(db.Tables(ctx)) {
		if strings.HasPrefix(table.Name, s.prefix) {
			dropping.Go(func() {
				_ = db.DisableTable(ctx, table.Name) // it may be already
				if err := db.DropTable(ctx, table.Name); err != nil {
					s.Error(err)
				}
			})
		}
	}
	dropping.Wait()
}

// named puts the site's prefix in the place of each @.
func (s *site) named(text string) string { return strings.ReplaceAll(text, "@", s.prefix) }

func (s *site) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, peers.Widerow(s), args...)
	cmd.Env = append(os.Environ(), "WIDEROW_STORE="+s.location)
	return cmd
}

// try runs a command on the site. Its error has all that the command printed.
func (s *site) try(ctx context.Context, input string, args ...string) (output string, err error) {
	var stdout, stderr strings.Builder
	cmd := s.command(ctx, args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(input), &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("widerow %s: %w\n%s%s", args[0], err, &stdout, &stderr)
	}
	return stdout.String(), nil
}

func (s *site) run(args ...string) string {
	s.Helper()
	output, err := s.try(s.Context(), "", args...)
	check(s, err)
	return output
}

func (s *site) shell(script string) string {
	s.Helper()
	output, err := s.try(s.Context(), s.named(script), "shell", "-n")
	check(s, err)
	return output
}

func (s *site) file(name, content string) string {
	path := filepath.Join(s.TempDir(), name)
	check(s, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (s *site) apply(schemaFile string) {
	s.Helper()
	s.run("schema", "apply", s.file("schema.yaml", s.named(schemaFile)))
}

func (s *site) table(name string) *schema.Table[schema.Record] {
	s.Helper()
	table, err := schema.Open[schema.Record](s.Context(), s.db, s.prefix+name)
	check(s, err)
	return table
}
