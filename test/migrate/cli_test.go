package migrate_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

// cli runs the real program on a world. In place of the store in memory, it uses a folder.
type cli struct {
	*world
	schemaFile, location string
	env                  []string
}

func (w *world) cli() *cli {
	c := &cli{world: w, schemaFile: filepath.Join(w.TempDir(), "schema.yaml"), location: filepath.Join(w.TempDir(), "data")}
	if w.hbase != nil {
		c.location = w.hbase.URL()
	}
	c.saveSchema()
	return c
}

func (c *cli) saveSchema() {
	if err := os.WriteFile(c.schemaFile, c.Schema, 0o600); err != nil {
		c.Fatal(err)
	}
}

func (c *cli) command(verb string, flags ...string) *exec.Cmd {
	switch verb {
	case "plan":
		flags = append(flags, "--from", c.Source.URL)
	case "status":
		flags = append(flags, "--store", c.location)
	default:
		flags = append(flags, "--from", c.Source.URL, "--schema", c.schemaFile, "--store", c.location)
	}
	cmd := exec.Command(peers.Widerow(c.T), append([]string{"migrate", verb}, flags...)...)
	cmd.Env = slices.Concat(os.Environ(), []string{"WIDEROW_MYSQL_PASSWORD=", "MYSQL_PWD="}, c.env)
	return cmd
}

func (c *cli) output(success bool, verb string, flags ...string) string {
	c.Helper()
	output, err := c.command(verb, flags...).CombinedOutput()
	if (err == nil) != success {
		c.Fatalf("migrate %s %q ended with %v:\n%s", verb, flags, err, output)
	}
	return string(output)
}

func (c *cli) succeeds(verb string, flags ...string) string {
	c.Helper()
	return c.output(true, verb, flags...)
}

func (c *cli) fails(verb string, flags ...string) string {
	c.Helper()
	return c.output(false, verb, flags...)
}

// start runs in the background until the program has printed text.
func (c *cli) start(text string, flags ...string) *peers.Process {
	c.Helper()
	p := peers.Start(c.T, c.command("run", flags...))
	if err := p.WaitForLog(c.Context(), text); err != nil {
		c.Fatal(err)
	}
	return p
}

// openTarget makes the program's folder the world's target.
func (c *cli) openTarget() {
	if c.hbase == nil {
		db := must(embedded.Open(c.location, embedded.Options{}))(c.T)
		c.Target = db
		c.Cleanup(func() { _ = db.Close() })
	}
}

func (w *world) user(password, grants string) string {
	name := peers.UniqueName("u")
	w.sql("CREATE USER %s IDENTIFIED BY '%s'; GRANT SELECT ON %s.* TO %[1]s", name, password, w.database)
	if grants != "" {
		w.sql("GRANT %s ON *.* TO %s", grants, name)
	}
	w.Cleanup(func() { w.sql("DROP USER " + name) })
	w.Source = migrate.Source{URL: fmt.Sprintf("mysql://%s@%s/%s", name, w.server.Addr(), w.database), Password: password}
	return name
}

func TestCommandsFromPlanToCutOver(t *testing.T) {
	const password = "s3cret-密码"
	eachSource(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1,1,5)")
		w.user(password, "REPLICATION SLAVE, REPLICATION CLIENT, RELOAD")
		c := w.cli()
		w.mentions(c.fails("plan"), "refused the login", "WIDEROW_MYSQL_PASSWORD")
		c.env = []string{"WIDEROW_MYSQL_PASSWORD=" + password, "WIDEROW_LOG_LEVEL=debug"}
		w.Schema = must(c.command("plan").Output())(w.T)
		c.saveSchema()
		address := fmt.Sprint("127.0.0.1:", peers.FreePort(w.T))
		follower := c.start("caught up", "--follow", "--metrics", address)
		w.mentions(c.fails("run"), "another run holds this migration")
		w.sql("UPDATE p SET id = 2")
		w.until("the metrics show the changes", func() bool {
			response := must(http.Get("http://" + address + "/metrics"))(w.T)
			defer response.Body.Close()
			text := string(must(io.ReadAll(response.Body))(w.T))
			return strings.Contains(text, `widerow_migrate_changes_total{migration="`+w.database+`"} 2`) && strings.Contains(text, "widerow_migrate_lag_seconds")
		})
		w.mentions(c.succeeds("status"), w.database, "running")
		w.mentions(c.succeeds("verify"), "2 rows", "no differences")
		if err := follower.Terminate(syscall.SIGTERM); err != nil {
			w.Errorf("the follower ended with %v", err)
		}
		w.sql("UPDATE c SET v = 6")
		w.mentions(c.fails("verify", "--format", "jsonl"), `{"kind":"different","table":"c","row":"00000000001","column":"d:v","source":"6","target":"5"}`, "run again first")
		unwritable, complaint := c.command("verify"), &strings.Builder{}
		readOnly := must(os.Open(c.schemaFile))(w.T)
		unwritable.Stdout, unwritable.Stderr = readOnly, complaint
		_, _ = unwritable.Run(), readOnly.Close()
		w.mentions(complaint.String(), "write /dev/stdout")
		printed := follower.Log() + c.succeeds("run") + c.succeeds("verify")
		c.openTarget()
		w.holds("c", "00000000001 d:p=2 d:v=6")
		if strings.Contains(printed+fmt.Sprint(w.cells("_migrations")), "s3cret") || bytes.Contains(w.Schema, []byte("s3cret")) {
			w.Error("the password was printed or stored")
		}
	})
}

func TestErrorsNeverRepeatAPasswordInTheURL(t *testing.T) {
	for _, url := range []string{
		"mysql://u:s3cret%zz@127.0.0.1:1/d", "mysql://u:s3cret@127.0.0.1:1", "postgres://u:s3cret@127.0.0.1:1/d",
		"mysql://127.0.0.1:1/s3cret@127.0.0.1:1/d", "mysql://u@127.0.0.1:1/d?password=s3cret", "mysql://u:1?s3cret@127.0.0.1:1/d",
	} {
		if _, err := migrate.Plan(t.Context(), migrate.Source{URL: url}, migrate.PlanOptions{}); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: got %v", url, err)
		}
	}
}

func TestMissingPrivilegesAndUnsafeSettingsAreNamedBeforeAnyWrite(t *testing.T) {
	eachSource(t, func(w *world) {
		w.sql(familyTree + "INSERT INTO p VALUES (1); INSERT INTO c VALUES (1,1,5)")
		w.planOneToOne()
		user := w.user("pw", "")
		w.runFails("GRANT REPLICATION CLIENT")
		w.sql("GRANT REPLICATION CLIENT ON *.* TO " + user)
		w.runFails("GRANT REPLICATION SLAVE")
		w.sql("GRANT REPLICATION SLAVE ON *.* TO " + user)
		if !w.mariaDB() {
			w.runFails("GRANT RELOAD")
			w.sql("GRANT LOCK TABLES ON %s.* TO %s", w.database, user) // all that a hosted server may allow
		}
		w.global("binlog_format", "MIXED")
		w.global("binlog_row_image", "MINIMAL")
		w.runFails("SET GLOBAL binlog_format = 'ROW'", "SET GLOBAL binlog_row_image = 'FULL'")
		if tables := must(w.Target.Tables(w.Context()))(w.T); len(tables) > 0 {
			w.Errorf("the refused runs created %v", tables)
		}
		w.sql("SET GLOBAL binlog_format = ROW, GLOBAL binlog_row_image = FULL")
		w.run()
		w.sql("DELETE FROM p")
		w.run()
		w.holds("c")
	})
}

func TestTLS(t *testing.T) {
	w := newWorld(t, peers.MySQL(t, peers.MySQL84), embeddedStore)
	w.sql("CREATE TABLE t (id INT PRIMARY KEY)")
	w.sql("ALTER USER %s REQUIRE SSL", w.user("pw", "REPLICATION SLAVE, REPLICATION CLIENT, RELOAD"))
	w.planOneToOne()
	plain, data := w.Source.URL, w.query("SELECT @@datadir")[0][0]
	w.Source.URL = plain + "?ssl-mode=disabled"
	w.runFailsWith(migrate.ErrLogin)
	w.Source.URL = plain + "?ssl-ca=" + data + "client-cert.pem"
	w.runFails("unknown authority")
	w.Source.URL = plain + "?ssl-mode=VERIFY_IDENTITY&ssl-ca=" + data + "ca.pem"
	w.runFails("127.0.0.1", "certificate")
	w.Source.URL = plain + "?ssl-ca=" + data + "ca.pem"
	w.run()
	w.sql("INSERT INTO t VALUES (1)")
	w.run()
	w.holds("t", "1")

	w = newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
	if _, err := migrate.Plan(t.Context(), migrate.Source{URL: w.Source.URL + "?ssl-mode=required"}, migrate.PlanOptions{}); err == nil || !strings.Contains(err.Error(), "TLS") {
		t.Errorf("a server without TLS: got %v", err)
	}
}
