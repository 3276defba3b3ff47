package binlog_test

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"
	"slices"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate/internal/binlog"
	"github.com/widerow/widerow/migrate/internal/ddl"
	"github.com/widerow/widerow/migrate/internal/source"
)

func TestMain(m *testing.M) { peers.Main(m) }

// world is a database, and the definitions that its log has led to.
type world struct {
	*testing.T
	binlog.Reader
	database string
	conn     *sql.Conn
	mark     binlog.Mark
}

func eachServer(t *testing.T, test func(*world), further ...string) {
	for _, kind := range append([]string{peers.MySQL84, peers.MariaDB}, further...) {
		t.Run(kind, func(t *testing.T) {
			peer := peers.MySQL(t, kind)
			w := &world{T: t, database: peers.UniqueName("db")}
			pool := must(peer.Open(""))(t)
			w.conn, w.Reader = must(pool.Conn(t.Context()))(t), binlog.Reader{Log: slog.New(slog.DiscardHandler)}
			w.sql("CREATE DATABASE " + w.database + " CHARACTER SET utf8mb4; CREATE DATABASE " + w.database + "_far; USE " + w.database)
			t.Cleanup(func() { _, _ = w.conn.Close(), pool.Close() })
			w.connect(peer.URL(w.database))
			w.skip()
			test(w)
		})
	}
}

func must[V any](v V, err error) func(testing.TB) V {
	return func(t testing.TB) V {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func (w *world) connect(url string) {
	server := must(source.Connect(w.Context(), must(source.ParseAddress(url))(w.T)))(w.T)
	w.Server = server
	w.Cleanup(func() { _ = server.Close() })
}

func (w *world) sql(statements string) {
	w.Helper()
	if _, err := w.conn.ExecContext(context.Background(), statements); err != nil {
		w.Fatalf("%s: %v", statements, err)
	}
}

// skip goes to the end of the log, and takes the server's definitions.
func (w *world) skip() {
	w.mark = binlog.Mark{Position: must(w.Server.LogEnd(w.Context()))(w.T)}
	w.Definitions = must(w.Server.Tables(w.Context()))(w.T)
}

// follow makes the reader read the rows of some tables.
func (w *world) follow(names ...string) {
	w.Tables = map[string]*source.Projection{}
	for _, name := range names {
		w.Tables[name] = must(w.Server.Project(called(w.Definitions, name), []int{0}))(w.T)
	}
}

func called(tables []*source.Table, name string) *source.Table {
	if i := slices.IndexFunc(tables, func(t *source.Table) bool { return t.Name == name }); i >= 0 {
		return tables[i]
	}
	return nil
}

// read returns all events but commits up to the end of the log, and takes in their definitions.
func (w *world) read() (events []binlog.Event) {
	w.Helper()
	end, reached := must(w.Server.LogEnd(w.Context()))(w.T), errors.New("the end")
	if !w.mark.Before(end) {
		return nil
	}
	err := w.Read(w.Context(), w.mark, func(e binlog.Event) error {
		if e.Kind != binlog.Commit {
			events = append(events, e)
		} else if w.mark = e.Mark; !w.mark.Before(end) {
			return reached
		}
		return nil
	})
	if !errors.Is(err, reached) {
		w.Fatal(err)
	}
	for _, e := range events {
		w.Definitions = ddl.Applied(w.Definitions, e.Definitions)
	}
	return events
}

func (w *world) changes() (changes []ddl.Change) {
	w.Helper()
	for _, e := range w.read() {
		changes = append(changes, e.Definitions...)
	}
	return changes
}
