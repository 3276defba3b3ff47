package typed

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// A revision cell holds a format byte, then the tokens of the row's last writes,
// newest first. They tell a writer whose reply was lost whether it succeeded.
const (
	revisionFormat = 1
	tokenSize      = 8
	keptTokens     = 8
)

var revisionQualifier = []byte(layout.RevisionQualifier)

// revision is the state of a row that a conditional write depends on.
type revision struct {
	content []byte // nil if the row has none
	stamp   int64  // of the revision cell
	newest  int64  // of any cell
}

func revisionOf(row cell.Row) (r revision) {
	if c, ok := row.Newest(layout.Reserved, revisionQualifier); ok {
		r.content, r.stamp = c.Value, c.Timestamp
	}
	for _, c := range row.Cells {
		r.newest = max(r.newest, c.Timestamp)
	}
	return r
}

func (r revision) check(key []byte) error {
	if len(r.content) > 0 && r.content[0] != revisionFormat {
		return fmt.Errorf("row %q has a revision of format %d; upgrade widerow: %w", key, r.content[0], store.ErrUnsupported)
	}
	return nil
}

// nextStamp is above the row's cells and above every marker that we wrote in it.
func (r revision) nextStamp() int64 { return max(time.Now().UnixMilli(), r.newest+1) }

func (r revision) tokens() []byte { return r.content[min(1, len(r.content)):] }

func (r revision) has(token []byte) bool {
	return slices.ContainsFunc(slices.Collect(slices.Chunk(r.tokens(), tokenSize)), func(t []byte) bool { return bytes.Equal(t, token) })
}

// follows reports whether r lists every write since the earlier revision.
func (r revision) follows(earlier revision) bool {
	if len(earlier.tokens()) < tokenSize {
		return len(r.tokens()) < keptTokens*tokenSize
	}
	return r.has(earlier.tokens()[:tokenSize])
}

// advance returns the change that replaces the revision, if it still stands.
func (r revision) advance(key, token []byte, stamp int64) store.Change {
	content := slices.Concat([]byte{revisionFormat}, token, r.tokens())
	content = content[:min(len(content), 1+keptTokens*tokenSize)]
	return store.Change{
		If:        &store.Condition{Family: layout.Reserved, Qualifier: revisionQualifier, Value: r.content},
		Mutations: []store.Mutation{store.Put(key).SetAt(layout.Reserved, revisionQualifier, stamp, content)},
	}
}

func newToken() []byte { return binary.BigEndian.AppendUint64(nil, rand.Uint64()) }

// column identifies a column within a row.
type column struct{ family, qualifier string }

func columnOf(c cell.Cell) column { return column{c.Family, string(c.Qualifier)} }

// newestCells returns the newest version of each column.
func newestCells(cells []cell.Cell) map[column]cell.Cell {
	newest := make(map[column]cell.Cell, len(cells))
	for _, c := range cells {
		if old, ok := newest[columnOf(c)]; !ok || c.Timestamp >= old.Timestamp {
			newest[columnOf(c)] = c
		}
	}
	return newest
}

// rowAfter returns the row that the puts and markers will leave.
func rowAfter(row cell.Row, written []cell.Cell) cell.Row {
	hidden, hiddenFamilies := map[column]int64{}, map[string]int64{} // below that stamp
	puts := slices.Clone(row.Cells)
	for _, c := range written {
		switch c.Kind {
		case cell.Put:
			puts = append(puts, c)
		case cell.DeleteFamily:
			hiddenFamilies[c.Family] = max(hiddenFamilies[c.Family], c.Timestamp+1)
		default:
			hidden[columnOf(c)] = max(hidden[columnOf(c)], c.Timestamp+1)
		}
	}
	after := cell.Row{Key: row.Key}
	for name, c := range newestCells(puts) {
		if c.Timestamp >= max(hidden[name], hiddenFamilies[c.Family]) {
			after.Cells = append(after.Cells, c)
		}
	}
	slices.SortFunc(after.Cells, cell.Compare)
	return after
}
