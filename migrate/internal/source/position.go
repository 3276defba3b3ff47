package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Position is a place between two transactions of the binary log. The zero value
// stands for a server that keeps no log.
type Position struct {
	File   string `json:"file"`
	Offset uint32 `json:"offset"`
}

// IsZero reports whether p is no position.
func (p Position) IsZero() bool { return p.File == "" }

// Before reports whether p comes earlier in the log than q.
func (p Position) Before(q Position) bool {
	// A file's number gains a digit after 999999.
	return cmp.Or(cmp.Compare(len(p.File), len(q.File)), cmp.Compare(p.File, q.File), cmp.Compare(p.Offset, q.Offset)) < 0
}

func (p Position) String() string {
	if p.IsZero() {
		return ""
	}
	return fmt.Sprintf("%s:%d", p.File, p.Offset)
}

func parsePosition(file, offset string) (Position, error) {
	n, err := strconv.ParseUint(offset, 10, 32)
	return Position{file, uint32(n)}, err
}

// LogEnd returns the end of the binary log. What lies before it may not be
// visible to queries yet; see [Server.Snapshot].
func (s *Server) LogEnd(ctx context.Context) (Position, error) {
	row, err := s.logStatus(ctx, s.db)
	if err != nil {
		return Position{}, err
	}
	return parsePosition(row[0], row[1])
}

// logStatus returns the file, the offset, and the databases logged and not logged.
func (s *Server) logStatus(ctx context.Context, q querier) ([]string, error) {
	rows, err := queryText(ctx, q, "SHOW BINARY LOG STATUS")
	if hasCode(err, codeSyntax) {
		rows, err = queryText(ctx, q, "SHOW MASTER STATUS")
	}
	switch {
	case hasCode(err, codePrivilegeNeeded):
		return nil, s.NeedsGrant("REPLICATION CLIENT")
	case err != nil:
		return nil, fmt.Errorf("read the binary log's position: %w", err)
	case len(rows) == 0:
		return nil, errors.New("the source's binary log is off")
	}
	return rows[0], nil
}

// NeedsGrant returns the error for a missing global privilege.
func (s *Server) NeedsGrant(privilege string) error {
	return fmt.Errorf("user %s lacks a privilege; GRANT %s ON *.* to that user", s.Address.User, privilege)
}

// CheckLog returns an error for each setting or missing privilege that would keep
// a change from being read from the log.
func (s *Server) CheckLog(ctx context.Context) []error {
	var problems []error
	for _, rule := range [][2]string{{"binlog_format", "ROW"}, {"binlog_row_image", "FULL"}, {"binlog_row_value_options", ""}} {
		if got := s.settings[rule[0]]; got != rule[1] {
			problems = append(problems, fmt.Errorf("the source has %s = %s; SET GLOBAL %[1]s = '%[3]s', then let its clients reconnect", rule[0], got, rule[1]))
		}
	}
	if s.isSilentReplica(ctx) {
		problems = append(problems, errors.New("the source is a replica that does not log what it replicates; start it with --log-slave-updates"))
	}
	status, err := s.logStatus(ctx, s.db)
	if err != nil {
		return append(problems, err)
	}
	lists := func(databases string) bool { return slices.Contains(strings.Split(databases, ","), s.Address.Database) }
	if status[2] != "" && !lists(status[2]) || status[2] == "" && lists(status[3]) {
		problems = append(problems, fmt.Errorf("the source does not log database %s; change its binlog-do-db or binlog-ignore-db", s.Address.Database))
	}
	return problems
}

func (s *Server) isSilentReplica(ctx context.Context) bool {
	if cmp.Or(s.settings["log_replica_updates"], s.settings["log_slave_updates"]) == "ON" {
		return false
	}
	rows, err := queryText(ctx, s.db, "SHOW REPLICA STATUS")
	if err != nil { // MariaDB wants a privilege for that, but shows this to everyone
		rows, _ = queryText(ctx, s.db, "SHOW GLOBAL STATUS WHERE variable_name = 'Slave_running' AND value = 'ON'")
	}
	return len(rows) > 0
}

// LogsLabels reports whether the log spells out the members of ENUM and SET.
func (s *Server) LogsLabels() bool { return s.settings["binlog_row_metadata"] == "FULL" }

// Retention returns for how many seconds the log is kept; zero is for ever.
func (s *Server) Retention() int {
	seconds, _ := strconv.Atoi(s.settings["binlog_expire_logs_seconds"])
	return seconds
}
