package gateway

import (
	"context"
	"iter"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/store"
)

// GetAll reads count rows, a few at a time so that a long list does not fill
// memory, and yields those that exist in the order asked. An error comes last.
func GetAll(ctx context.Context, data store.Data, table string, count int, get func(i int) store.Get) iter.Seq2[cell.Row, error] {
	const rowsAtOnce = 256
	return func(yield func(cell.Row, error) bool) {
		for from := 0; from < count; from += rowsAtOnce {
			gets := make([]store.Get, min(rowsAtOnce, count-from))
			for i := range gets {
				gets[i] = get(from + i)
			}
			rows, err := data.GetMany(ctx, table, gets)
			if err != nil {
				yield(cell.Row{}, err)
				return
			}
			for _, row := range rows {
				if !row.Empty() && !yield(row, nil) {
					return
				}
			}
		}
	}
}

// RowSize is the size of a row's cells, as limits count it.
func RowSize(row cell.Row) int {
	size := 0
	for i := range row.Cells {
		size += row.Cells[i].Size(len(row.Key))
	}
	return size
}
