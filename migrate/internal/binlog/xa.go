package binlog

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/go-mysql-org/go-mysql/replication"

	"github.com/widerow/widerow/migrate/internal/source"
)

// maxHeldBytes bounds the memory of all the XA transactions that await their outcome.
const maxHeldBytes = 32 << 20

var errReread = errors.New("the XA transaction has been read again")

// Prepared is an XA transaction whose rows are logged, but which may yet roll back.
type Prepared struct {
	ID string `json:"id"`
	// At is where its rows are, or zero if it changes no followed table.
	At source.Position `json:"at,omitzero"`
	// Elsewhere says that this is in the log of a server that has since been replaced.
	Elsewhere bool `json:"elsewhere,omitempty"`
}

// heldRows keeps an XA transaction's events, as far as memory allows. Otherwise,
// and after a restart, they are read from the log again when it commits.
type heldRows struct {
	Prepared
	events  []Event
	bytes   int
	dropped bool
}

func (c *cursor) beginXA() { c.open, c.xa = true, &heldRows{} }

// send emits an event of the current transaction, or holds it back.
func (c *cursor) send(e Event) error {
	if c.xa == nil || c.rereading {
		e.Time = c.time
		return c.emit(e)
	}
	c.xa.At = c.mark.Position
	if c.xa.dropped = c.xa.dropped || c.heldBytes+c.xa.bytes+e.Size > maxHeldBytes; c.xa.dropped {
		c.xa.events, c.xa.bytes = nil, 0
	} else {
		c.xa.events, c.xa.bytes = append(c.xa.events, e), c.xa.bytes+e.Size
	}
	return nil
}

func (c *cursor) xaStatement(h *replication.EventHeader, statement string) error {
	switch verb, id, _ := strings.Cut(statement, " "); {
	case verb == "START":
		c.beginXA()
	case verb == "END" && c.xa != nil:
		c.xa.ID = id
	case verb == "COMMIT" || verb == "ROLLBACK":
		if err := c.settle(id, verb == "COMMIT"); err != nil {
			return err
		}
		return c.commit(h)
	}
	return nil
}

func (c *cursor) prepare(h *replication.EventHeader, onePhase bool) error {
	xa := c.xa
	switch {
	case c.rereading:
		return errReread
	case xa == nil:
		return c.stopf("an XA transaction was prepared that never began")
	case onePhase:
		if err := c.release(xa); err != nil {
			return err
		}
	default:
		c.held[xa.ID], c.heldBytes = xa, c.heldBytes+xa.bytes
		c.mark.Prepared = append(slices.Clone(c.mark.Prepared), xa.Prepared)
	}
	return c.commit(h)
}

func (c *cursor) settle(id string, committed bool) error {
	i := slices.IndexFunc(c.mark.Prepared, func(p Prepared) bool { return p.ID == id })
	if i >= 0 && c.mark.Prepared[i].Elsewhere {
		c.mark.Prepared, i = slices.Delete(slices.Clone(c.mark.Prepared), i, i+1), -1
	}
	if i < 0 && committed {
		// It was prepared before the migration began or moved to this server, so its rows are not known.
		return c.emit(Event{Kind: Stale, Tables: slices.Sorted(maps.Keys(c.Tables))})
	}
	if i < 0 {
		return nil
	}
	xa := c.held[id]
	if xa == nil {
		xa = &heldRows{Prepared: c.mark.Prepared[i], dropped: true}
	}
	delete(c.held, id)
	c.heldBytes -= xa.bytes
	c.mark.Prepared = slices.Delete(slices.Clone(c.mark.Prepared), i, i+1)
	if !committed {
		return nil
	}
	return c.release(xa)
}

// release emits a committed XA transaction's events, with the time of the commit.
func (c *cursor) release(xa *heldRows) error {
	emit := func(e Event) error {
		if e.Kind == Commit {
			return nil
		}
		e.Time = c.time
		return c.emit(e)
	}
	if xa.dropped && !xa.At.IsZero() {
		again := &cursor{Reader: c.Reader, ctx: c.ctx, mark: Mark{Position: xa.At}, emit: emit, rereading: true}
		if err := again.run(); !errors.Is(err, errReread) {
			return err
		}
	}
	for _, e := range xa.events {
		if err := emit(e); err != nil {
			return err
		}
	}
	return nil
}
