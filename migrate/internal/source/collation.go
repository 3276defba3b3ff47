package source

import (
	"context"
	"fmt"
	"strings"
	"sync"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Collator gives equal keys to texts that a collation takes for equal, as a
// foreign key does with "abc" and "ABC ". It asks the server for the weight of
// each character once. It is safe for concurrent use.
type Collator struct {
	server  *Server
	query   string
	pads    bool
	weights sync.Map // from rune to []byte
}

// Collator returns the collator of a text column.
func (s *Server) Collator(c *Column) *Collator {
	return &Collator{
		server: s,
		query:  fmt.Sprintf("SELECT WEIGHT_STRING(CONVERT(? USING %s) COLLATE %s)", sqltext.Quote(c.Charset), sqltext.Quote(c.Collation)),
		pads:   !strings.Contains(c.Collation, "_0900_") && !strings.Contains(c.Collation, "_nopad"),
	}
}

// AppendKey appends the key of text to dst.
func (c *Collator) AppendKey(ctx context.Context, dst []byte, text string) ([]byte, error) {
	if c.pads {
		text = strings.TrimRight(text, " ")
	}
	for _, r := range text {
		weight, known := c.weights.Load(r)
		if !known {
			var asked []byte
			if err := c.server.db.QueryRowContext(ctx, c.query, string(r)).Scan(&asked); err != nil {
				return nil, fmt.Errorf("ask for the weight of %q: %w", r, err)
			}
			weight, _ = c.weights.LoadOrStore(r, asked)
		}
		dst = append(dst, weight.([]byte)...)
	}
	return dst, nil
}
