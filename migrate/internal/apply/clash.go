package apply

import (
	"bytes"
	"context"
	"fmt"

	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
)

// collision returns the error for an arrival whose place is taken. The target does not
// record which shard a row came from, so that is asked of the source.
func (a *applier) collision(ctx context.Context, c arrival) error {
	ours := c.piece.Feed
	what := fmt.Sprintf("%s has the same place, in row %q, as an earlier row", ours.Source.Describe(c.row), c.piece.Key)
	if !ours.Contested() {
		return ours.Collision(what)
	}
	view, err := a.Server.View(ctx, 1)
	if err != nil {
		return err
	}
	defer view.Close()
	for _, other := range ours.Feeds {
		if other == ours {
			continue
		}
		if found, err := c.takenBy(ctx, view.Readers[0], other); err != nil {
			return err
		} else if found {
			return ours.Clash(other, what)
		}
	}
	return ours.ClashWith(fmt.Sprintf("one of %s (no other has the row any more)", ours.From), what)
}

func (c arrival) takenBy(ctx context.Context, reader *source.Reader, other *mapping.Feed) (found bool, err error) {
	ours, values := c.piece.Feed, map[string]any{}
	if !ours.Lossy() && !other.Lossy() {
		for _, i := range ours.Clear() {
			values[ours.Source.Columns[i].Name] = c.row[i]
		}
	}
	var mapper mapping.Mapper
	err = reader.ReadEqual(ctx, other.Source.Projection, values, func(row source.Row) error {
		if mapper.Reset(); other.Source.Numbered {
			row = other.Source.Number(row, source.Ordinal{Digest: other.Source.Digest(row), N: 1})
		}
		piece, misfit := mapper.Piece(other, row)
		found = found || misfit == nil && other.Takes(row) && bytes.Equal(piece.Key, c.piece.Key) && bytes.Equal(piece.Qualifier, c.piece.Qualifier)
		return nil
	})
	return found, err
}
