package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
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

// LogFiles returns the names of the log's files, from the oldest.
func (s *Server) LogFiles(ctx context.Context) ([]string, error) {
	rows, err := queryText(ctx, s.db, "SHOW BINARY LOGS")
	if err != nil {
		return nil, fmt.Errorf("list the binary log's files: %w", err)
	}
	names := make([]string, len(rows))
	for i, row := range rows {
		names[i] = row[0]
	}
	return names, s.checkConnection(ctx, s.db)
}

// Keeps reports whether the log still has the file of a position.
func (s *Server) Keeps(ctx context.Context, p Position) (bool, error) {
	names, err := s.LogFiles(ctx)
	return slices.Contains(names, p.File), err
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

// LogsLabels reports whether the log spells out the members of ENUM and SET.
func (s *Server) LogsLabels() bool { return s.settings["binlog_row_metadata"] == "FULL" }

// Retention returns for how many seconds the log is kept; zero is for ever.
func (s *Server) Retention() int {
	seconds, _ := strconv.Atoi(s.settings["binlog_expire_logs_seconds"])
	days, _ := strconv.Atoi(s.settings["expire_logs_days"]) // all that MySQL 5.7 has
	return cmp.Or(seconds, days*24*60*60)
}
