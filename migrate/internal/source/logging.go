package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
)

// ErrUnlogged reports a setting under which changes leave no trace in the log.
var ErrUnlogged = errors.New("changes can bypass the source's binary log")

// Logging is how the server writes its log at one moment.
type Logging struct {
	// Problems has an error for each setting or missing privilege that would keep a
	// change from being read from the log.
	Problems []error
	// Replicated, on MariaDB, changes with each transaction that the server takes
	// from a primary, and stays when it stops being a replica.
	Replicated string
	// LogsReplicated says that such transactions are logged.
	LogsReplicated bool
}

// Logging reads the settings anew, since they can change at any time.
func (s *Server) Logging(ctx context.Context) (Logging, error) {
	settings, err := s.show(ctx, `SHOW GLOBAL VARIABLES WHERE variable_name IN ('binlog_format', 'binlog_row_image', 'binlog_row_value_options',
		'log_replica_updates', 'log_slave_updates', 'gtid_slave_pos', 'wsrep_on', 'server_id', 'server_uuid')`)
	if err == nil {
		err = s.CheckIdentity(settings[s.identityVariable()])
	}
	if err != nil {
		return Logging{}, err
	}
	l := Logging{Replicated: settings["gtid_slave_pos"], LogsReplicated: cmp.Or(settings["log_replica_updates"], settings["log_slave_updates"]) == "ON"}
	problem := func(format string, args ...any) { l.Problems = append(l.Problems, fmt.Errorf(format, args...)) }
	for _, rule := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""}} {
		if got := settings[rule[0]]; got != rule[1] {
			problem("the source has %s = %s; SET GLOBAL %[1]s = '%[3]s', then let its clients reconnect", rule[0], got, rule[1])
		}
	}
	if !l.LogsReplicated {
		if replica, err := s.isReplica(ctx); err != nil {
			return Logging{}, fmt.Errorf("ask whether the source is a replica: %w", err)
		} else if replica || settings["wsrep_on"] == "ON" {
			problem("%w: it is a replica that does not log what it replicates; start it with --log-slave-updates", ErrUnlogged)
		}
	}
	switch status, err := s.logStatus(ctx, s.db); {
	case Transient(err) || ctx.Err() != nil:
		return Logging{}, cmp.Or(err, ctx.Err())
	case err != nil:
		l.Problems = append(l.Problems, err)
	case status[2] != "" || status[3] != "":
		// Either filter judges a statement by the client's default database, not by the table's.
		problem("%w: binlog-do-db and binlog-ignore-db leave out a TRUNCATE or an ALTER that a client sends while it uses another database; start the source without them", ErrUnlogged)
	}
	return l, nil
}

func (s *Server) isReplica(ctx context.Context) (bool, error) {
	statement := "SHOW REPLICA STATUS"
	if s.MariaDB {
		statement = "SHOW ALL SLAVES STATUS" // the others pass over named connections
	}
	rows, err := queryText(ctx, s.db, statement)
	if hasCode(err, codeSyntax) {
		rows, err = queryText(ctx, s.db, "SHOW SLAVE STATUS")
	}
	switch {
	case !hasCode(err, codePrivilegeNeeded):
	case s.MariaDB: // which wants a privilege of its own for that, but shows this to everyone
		rows, err = queryText(ctx, s.db, "SHOW GLOBAL STATUS WHERE variable_name = 'Slaves_running' AND value <> '0'")
	default:
		return false, nil // reading the log's position needs the same privilege, and names it
	}
	return len(rows) > 0, err
}
