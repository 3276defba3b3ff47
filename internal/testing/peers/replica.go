package peers

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// StartPrimary starts a server with GTIDs for this test alone.
func StartPrimary(t testing.TB, kind string, flags ...string) *MySQLServer {
	t.Helper()
	own := []string{"--log-slave-updates", "--relay-log=relay", "--innodb-buffer-pool-size=32M"}
	if kind != MariaDB {
		own = append(own, "--gtid-mode=ON", "--enforce-gtid-consistency")
	}
	return StartMySQL(t, kind, slices.Concat(own, flags)...)
}

// StartReplica starts a server that replicates all that s has logged and will log.
// That must come from [StartPrimary], or be such a replica.
func (s *MySQLServer) StartReplica(t testing.TB) *MySQLServer {
	t.Helper()
	replica := StartPrimary(t, s.Kind, "--server-id="+strconv.Itoa(s.port))
	replica.Follow(t, s)
	return replica
}

// Follow makes s a replica of the primary, from where it last stopped.
func (s *MySQLServer) Follow(t testing.TB, primary *MySQLServer) {
	t.Helper()
	statement := "CHANGE MASTER TO master_host = '127.0.0.1', master_port = %d, master_user = 'root', master_auto_position = 1; START SLAVE"
	if s.Kind == MariaDB {
		statement = strings.Replace(statement, "master_auto_position = 1", "master_use_gtid = slave_pos", 1)
	}
	s.ask(t, s.spell(fmt.Sprintf(statement, primary.port)))
}

// CatchUp waits until the replica s has all that the primary has committed.
func (s *MySQLServer) CatchUp(t testing.TB, primary *MySQLServer) {
	t.Helper()
	executed, wait := "gtid_executed", "WAIT_FOR_EXECUTED_GTID_SET"
	if s.Kind == MariaDB {
		executed, wait = "gtid_binlog_pos", "MASTER_GTID_WAIT"
	}
	if gtids := primary.ask(t, "SELECT @@GLOBAL."+executed); s.ask(t, fmt.Sprintf("SELECT %s('%s', 300)", wait, gtids)) != "0" {
		t.Fatalf("the replica has not reached %s", gtids)
	}
}

// Promote makes the replica s stop replicating, with whatever it has by now.
func (s *MySQLServer) Promote(t testing.TB) {
	t.Helper()
	s.ask(t, s.spell("STOP SLAVE; RESET SLAVE ALL"))
}

// FailOver lets a replica catch up, kills s, and promotes the replica, which then
// restarts at the address of s. Nothing may write to s meanwhile.
func (s *MySQLServer) FailOver(t testing.TB, replica *MySQLServer) {
	t.Helper()
	replica.CatchUp(t, s)
	s.process.Stop()
	replica.Promote(t)
	replica.port = s.port
	replica.Restart(t)
}

// spell puts a statement about replication into the words of the server's version.
func (s *MySQLServer) spell(statement string) string {
	if s.Kind == MariaDB || s.Kind == MySQL57 {
		return statement
	}
	return strings.NewReplacer("MASTER", "REPLICATION SOURCE", "master_", "source_", "SLAVE", "REPLICA").Replace(statement)
}

// ask runs statements, and returns the one value that they give, if any.
func (s *MySQLServer) ask(t testing.TB, statements string) (value string) {
	t.Helper()
	db, err := s.Open("")
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if strings.HasPrefix(statements, "SELECT") {
		err = db.QueryRow(statements).Scan(&value)
	} else {
		_, err = db.Exec(statements)
	}
	if err != nil {
		t.Fatalf("%s: %v", statements, err)
	}
	return value
}
