package cluster

import (
	"bytes"
	"math"
	"slices"

	"github.com/widerow/widerow/cell"
)

// position is where a new scanner would have to start.
type position struct {
	row       []byte
	exclusive bool
	// after is the last cell delivered from the row, if more of it may follow.
	after *cell.Cell
}

// assembler turns the pieces into which servers cut rows into the results that a
// scan asked for, and keeps track of where the delivered ones end.
//
// A row that is wanted whole is read again from its start after a failure, so it
// stays atomic. One delivered in pieces goes on after its last delivered cell.
type assembler struct {
	batch        int
	allowPartial bool
	limit        int

	resume    position
	skipping  bool     // a new scanner is sending cells up to resume.after again
	pending   cell.Row // received, not delivered
	completed int      // rows
	out       []cell.Row
}

// remaining is how many more rows the limit allows.
func (a *assembler) remaining() int {
	if a.limit == 0 {
		return math.MaxInt
	}
	return a.limit - a.completed
}

// rewind prepares for a new scanner that starts at a.resume.
func (a *assembler) rewind() { a.pending, a.skipping = cell.Row{}, a.resume.after != nil }

// add takes one reply's pieces, and returns the results that they complete.
// With end, no later reply continues the last row.
func (a *assembler) add(pieces []cell.Row, end bool) []cell.Row {
	a.out = make([]cell.Row, 0, len(pieces))
	for _, piece := range pieces {
		if piece.Empty() {
			continue
		}
		// A piece that is marked partial can turn out to have been its row's last.
		if open := a.openRow(); open != nil && !bytes.Equal(open, piece.Key) {
			a.finishRow(open)
		}
		if a.remaining() == 0 {
			break
		}
		a.take(piece)
	}
	if open := a.openRow(); end && open != nil {
		a.finishRow(open)
	}
	// The caller owns the results, and may change their bytes.
	a.resume.row = bytes.Clone(a.resume.row)
	a.pending.Key = bytes.Clone(a.pending.Key)
	if after := a.resume.after; after != nil {
		a.resume.after = &cell.Cell{Family: after.Family, Qualifier: bytes.Clone(after.Qualifier), Timestamp: after.Timestamp, Kind: after.Kind}
	}
	return a.out
}

// openRow returns the key of the row that the next piece may continue, or nil.
func (a *assembler) openRow() []byte {
	switch {
	case !a.pending.Empty():
		return a.pending.Key
	case a.resume.after != nil:
		return a.resume.row
	}
	return nil
}

func (a *assembler) take(piece cell.Row) {
	for a.skipping && !piece.Empty() {
		if a.skipping = cell.Compare(piece.Cells[0], *a.resume.after) <= 0; a.skipping {
			piece.Cells = piece.Cells[1:]
		}
	}
	if !a.pending.Empty() {
		piece.Cells = append(a.pending.Cells, piece.Cells...)
	}
	a.pending = piece
	for a.batch > 0 && len(a.pending.Cells) > a.batch {
		a.deliverPart(a.batch)
	}
	switch held := len(a.pending.Cells); {
	case !piece.Partial:
		a.finishRow(piece.Key)
	case held > 0 && (a.allowPartial || held == a.batch):
		a.deliverPart(held)
	}
}

func (a *assembler) deliverPart(count int) {
	cells := a.pending.Cells
	a.out = append(a.out, cell.Row{Key: bytes.Clone(a.pending.Key), Cells: slices.Clip(cells[:count]), Partial: true})
	a.resume = position{row: a.pending.Key, after: &cells[count-1]}
	a.pending.Cells = cells[count:]
}

func (a *assembler) finishRow(key []byte) {
	if !a.pending.Empty() {
		a.out = append(a.out, cell.Row{Key: key, Cells: a.pending.Cells})
	}
	a.resume, a.pending, a.skipping = position{row: key, exclusive: true}, cell.Row{}, false
	a.completed++
}
