package thrift

import (
	"context"
	"encoding/binary"
	"fmt"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/thrift/idl"
	"github.com/widerow/widerow/store"
)

func (h *handler) MutateRows(ctx context.Context, table string, rows []*idl.RowMutations, attributes idl.Attributes) error {
	return h.MutateRowsTs(ctx, table, rows, cell.Latest, attributes)
}

// MutateRowsTs applies all the puts and then all the deletes, whatever their
// order in the request, as HBase does.
func (h *handler) MutateRowsTs(ctx context.Context, table string, rows []*idl.RowMutations, timestamp int64, attributes idl.Attributes) error {
	if err := checkCall(table, attributes); err != nil {
		return exception(err)
	}
	var puts, deletes []store.Mutation
	for _, row := range rows {
		put, del, err := splitMutations(row, timestamp)
		if err != nil {
			return exception(err)
		}
		if len(put.Cells) > 0 {
			puts = append(puts, put)
		}
		if len(del.Cells) > 0 {
			deletes = append(deletes, del)
		}
	}
	for _, batch := range [][]store.Mutation{puts, deletes} {
		if len(batch) == 0 {
			continue
		}
		if _, err := h.db.Batch(ctx, table, batch); err != nil {
			return exception(err)
		}
	}
	return nil
}

func splitMutations(row *idl.RowMutations, timestamp int64) (put, del store.Mutation, err error) {
	put, del = store.Put(row.Row), store.Delete(row.Row)
	for _, m := range row.Mutations {
		durability := store.SkipWAL
		if m.WriteToWAL {
			durability = store.SyncWAL
		}
		if m.IsDelete {
			del.Durability = durability
			if del, err = gateway.ParseColumn(m.Column).DeleteUpTo(del, timestamp); err != nil {
				return put, del, err
			}
			continue
		}
		column, err := gateway.ParseCellColumn(m.Column)
		if err != nil {
			return put, del, err
		}
		put.Durability = durability
		put = put.SetAt(column.Family, column.Qualifier, timestamp, m.Value)
	}
	return put, del, store.CheckRowKey(row.Row)
}

func (h *handler) AtomicIncrement(ctx context.Context, table string, key []byte, name string, delta int64) (int64, error) {
	column := gateway.ParseColumn(name)
	row, err := h.db.Mutate(ctx, table, store.Increment(key).Add(column.Family, column.Qualifier, delta))
	if err != nil {
		return 0, exception(err)
	}
	value := row.Value(column.Family, column.Qualifier)
	if len(value) != 8 {
		return 0, exception(fmt.Errorf("the store answered an increment with %d bytes", len(value)))
	}
	return int64(binary.BigEndian.Uint64(value)), nil
}
