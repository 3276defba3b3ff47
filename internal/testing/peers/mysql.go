package peers

import (
	"context"
	"database/sql"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"github.com/go-sql-driver/mysql"
)

// The kinds of server that [MySQL] knows, named as for .ci/install-peers.
const (
	MySQL84 = "mysql-8.4"
	MySQL80 = "mysql-8.0"
	MySQL57 = "mysql-5.7"
	MariaDB = "mariadb"
)

// MySQLServer is a MySQL or MariaDB on loopback, with a row-based binary log
// and a user root that has no password.
type MySQLServer struct {
	// Kind is one of [MySQL84], [MySQL80], [MySQL57] and [MariaDB].
	Kind string

	home, dir string
	port      int
	flags     []string
	process   *Process
}

var sharedMySQL sync.Map // by kind, a func() (*MySQLServer, error)

// MySQL returns the server of a kind that this process's tests share. It starts
// on first use, and [Main] stops it.
func MySQL(t testing.TB, kind string) *MySQLServer {
	t.Helper()
	home := Dir(t, kind)
	once, _ := sharedMySQL.LoadOrStore(kind, sync.OnceValues(func() (*MySQLServer, error) {
		s, err := launchMySQL(kind, home, nil)
		if err == nil {
			AtExit(s.stop)
		}
		return s, err
	}))
	s, err := once.(func() (*MySQLServer, error))()
	if err != nil {
		t.Fatal(err)
	}
	return s
}

// StartMySQL starts a server for this test alone, with further server flags.
func StartMySQL(t testing.TB, kind string, flags ...string) *MySQLServer {
	t.Helper()
	s, err := launchMySQL(kind, Dir(t, kind), flags)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.stop)
	return s
}

// Addr returns the server's host:port.
func (s *MySQLServer) Addr() string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(s.port)) }

// Process returns the server's process, until the next restart.
func (s *MySQLServer) Process() *Process { return s.process }

// URL returns the location of a database, as the migrate commands take it.
func (s *MySQLServer) URL(database string) string { return "mysql://root@" + s.Addr() + "/" + database }

// Open returns root's connections to a database, or to none if that is empty.
// They take several statements at once.
func (s *MySQLServer) Open(database string) (*sql.DB, error) {
	config := mysql.NewConfig()
	config.User, config.Addr, config.DBName = "root", s.Addr(), database
	config.MultiStatements, config.Logger = true, &mysql.NopLogger{}
	connector, err := mysql.NewConnector(config)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(connector), nil
}

// Restart shuts the server down and starts it on the same port and data. The
// flags last until the next restart.
func (s *MySQLServer) Restart(t testing.TB, flags ...string) {
	t.Helper()
	if err := s.process.Terminate(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	s.process.Stop()
	if err := s.start(flags); err != nil {
		t.Fatal(err)
	}
}

func launchMySQL(kind, home string, flags []string) (s *MySQLServer, err error) {
	s = &MySQLServer{Kind: kind, home: home, flags: flags}
	if s.port, err = freePort(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp("", "widerow-mysql-"); err != nil {
		return nil, err
	}
	if output, failure := s.initializer().CombinedOutput(); failure != nil {
		err = fmt.Errorf("initialize %s: %w\n%s", kind, failure, tail(string(output)))
	} else {
		err = s.start(nil)
	}
	if err != nil {
		s.stop()
		return nil, err
	}
	return s, nil
}

func (s *MySQLServer) initializer() *exec.Cmd {
	if s.Kind == MariaDB {
		return s.command("usr/bin/mariadb-install-db", "--basedir="+filepath.Join(s.home, "usr"),
			"--auth-root-authentication-method=normal", "--skip-test-db", "--skip-name-resolve")
	}
	return s.command("env/bin/mysqld", "--initialize-insecure")
}

func (s *MySQLServer) start(flags []string) (err error) {
	program, own := "env/bin/mysqld", []string{"--mysqlx=OFF", "--performance-schema=OFF"}
	switch s.Kind {
	case MySQL57:
		own = []string{"--performance-schema=OFF", "--character-set-server=utf8mb4", "--basedir=" + filepath.Join(s.home, "env"),
			"--plugin-dir=" + filepath.Join(s.home, "env/lib/plugin"), "--lc-messages-dir=" + filepath.Join(s.home, "env/share/mysql")}
	case MariaDB:
		program, own = "usr/sbin/mariadbd", []string{"--basedir=" + filepath.Join(s.home, "usr"), "--character-set-server=utf8mb4"}
	}
	common := []string{
		"--bind-address=127.0.0.1", "--port=" + strconv.Itoa(s.port), "--socket=" + filepath.Join(s.dir, "socket"),
		"--server-id=1", "--log-bin=binlog", "--binlog-format=ROW", "--sync-binlog=0", "--max-connections=500",
		"--max-binlog-size=16M", // a new migration reads the current file for its GTIDs
	}
	if s.process, err = Launch(s.command(program, slices.Concat(own, common, s.flags, flags)...)); err != nil {
		return err
	}
	db, err := s.Open("")
	if err != nil {
		return err
	}
	defer db.Close()
	return s.process.WaitUntil(context.Background(), func() bool { return db.Ping() == nil })
}

// command leaves out the waits for the disk, which only a power loss would repay.
func (s *MySQLServer) command(program string, flags ...string) *exec.Cmd {
	common := []string{
		"--no-defaults", "--datadir=" + filepath.Join(s.dir, "data"), "--tmpdir=" + s.dir,
		"--innodb-flush-log-at-trx-commit=2", "--innodb-doublewrite=OFF", "--innodb-use-native-aio=OFF",
	}
	if s.Kind != MariaDB {
		common = append(common, "--innodb-flush-method=nosync")
	}
	if os.Geteuid() == 0 {
		common = append(common, "--user=root")
	}
	cmd := exec.Command(filepath.Join(s.home, program), append(common, flags...)...)
	cmd.Env = append(os.Environ(), "LD_LIBRARY_PATH="+filepath.Join(s.home, "lib"))
	return cmd
}

func (s *MySQLServer) stop() {
	if s.process != nil {
		s.process.Stop()
	}
	_ = os.RemoveAll(s.dir)
}
