package apply

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/widerow/widerow/migrate/internal/mapping"
	"github.com/widerow/widerow/migrate/internal/source"
)

// clash is an arrival whose place is taken, perhaps by another shard's row.
type clash struct {
	arrival
	what string
}

func (c *clash) Error() string { return c.what }

// nameShards turns a clash into an error that names both shards. The target does not
// record which one a row came from, so it asks the source.
func (a *applier) nameShards(ctx context.Context, err error) error {
	c, ok := errors.AsType[*clash](err)
	if !ok {
		return err
	}
	view, err := a.Server.View(ctx, 1)
	if err != nil {
		return err
	}
	defer view.Close()
	ours := c.piece.Feed
	for _, other := range ours.Feeds {
		if other == ours {
			continue
		}
		if found, err := c.takenBy(ctx, view.Readers[0], other); err != nil {
			return err
		} else if found {
			return ours.Clash(other, c.what)
		}
	}
	return ours.ClashWith(fmt.Sprintf("one of %s (no other has the row any more)", ours.From), c.what)
}

func (c *clash) takenBy(ctx context.Context, reader *source.Reader, other *mapping.Feed) (found bool, err error) {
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
