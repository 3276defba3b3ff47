package source

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
)

// GTIDs is a set of transactions, by the names that they keep on every replica.
// MySQL lists them all. MariaDB gives the last of each domain, which stands for
// those before it. The zero value is empty.
type GTIDs struct {
	listed mysql.MysqlGTIDSet
	last   map[uint32]mysql.MariadbGTID
}

// ParseGTIDs reads a set as either server prints it.
func ParseGTIDs(text string) (set GTIDs, err error) {
	err = set.Add(text)
	return set, err
}

// Add adds the transactions that a text names.
func (g *GTIDs) Add(text string) error {
	if g.listed == nil {
		g.listed, g.last = mysql.NewMysqlGTIDSet(), map[uint32]mysql.MariadbGTID{}
	}
	for part := range strings.SplitSeq(text, ",") {
		switch part = strings.TrimSpace(part); {
		case part == "":
		case strings.Contains(part, ":"):
			if err := g.listed.Update(part); err != nil {
				return fmt.Errorf("the GTIDs %q: %w", part, err)
			}
		default:
			id, err := mysql.ParseMariadbGTID(part)
			if err != nil {
				return fmt.Errorf("the GTID %q: %w", part, err)
			}
			g.last[id.DomainID] = *id
		}
	}
	return nil
}

// Contains reports whether every transaction of other is in g. On MariaDB it goes
// by the numbers alone, which servers that have parted ways give out twice.
func (g GTIDs) Contains(other GTIDs) bool {
	for domain, id := range other.last {
		if g.last[domain].SequenceNumber < id.SequenceNumber {
			return false
		}
	}
	return g.listed.Contain(&other.listed)
}

func (g GTIDs) String() string {
	if len(g.listed) > 0 {
		return g.listed.String()
	}
	var ids []string
	for _, domain := range slices.Sorted(maps.Keys(g.last)) {
		ids = append(ids, new(g.last[domain]).String())
	}
	return strings.Join(ids, ",")
}

// HasGTIDs reports whether the server gives each new transaction a GTID.
func (s *Server) HasGTIDs() bool { return s.Logs() && (s.MariaDB || s.settings["gtid_mode"] == "ON") }

// Unlogged returns the transactions that a MySQL server had run, but did not have in
// its log, when the connection was made.
func (s *Server) Unlogged() string { return s.settings["gtid_purged"] }

// Executed returns the transactions that the server has run. For MariaDB, that is
// the last one from each server in each domain.
func (s *Server) Executed(ctx context.Context) (string, error) {
	executed := "@@GLOBAL.gtid_executed"
	if s.MariaDB {
		executed = "CONCAT_WS(',', NULLIF(@@GLOBAL.gtid_slave_pos, ''), NULLIF(@@GLOBAL.gtid_binlog_state, ''))"
	}
	rows, err := queryText(ctx, s.db, s.IdentityQuery()+", "+executed)
	if err != nil {
		return "", fmt.Errorf("read the source's GTIDs: %w", err)
	}
	return rows[0][1], s.CheckIdentity(rows[0][0])
}

// HasExecuted reports whether the server has run the transactions.
func (s *Server) HasExecuted(ctx context.Context, wanted GTIDs) (bool, error) {
	text, err := s.Executed(ctx)
	if err != nil {
		return false, err
	}
	if !s.MariaDB {
		executed, err := ParseGTIDs(text)
		return executed.Contains(wanted), err
	}
	lacking := maps.Clone(wanted.last)
	for part := range strings.SplitSeq(text, ",") {
		id, err := mysql.ParseMariadbGTID(part)
		if err != nil {
			return false, err
		}
		if want := lacking[id.DomainID]; want.ServerID == id.ServerID && want.SequenceNumber <= id.SequenceNumber {
			delete(lacking, id.DomainID)
		}
	}
	return len(lacking) == 0, nil
}
