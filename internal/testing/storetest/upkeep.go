package storetest

import (
	"context"
	"strings"

	"github.com/widerow/widerow/store"
)

// WithoutUpkeep hides the schemas of tables from a store, so that it keeps no index and
// refuses no write, as Apache HBase does not. Tests of many faults can then go at its pace.
func WithoutUpkeep(s store.Store) store.Store { return oblivious{s} }

type oblivious struct{ store.Store }

const ours, hidden = "widerow.", "hidden.widerow."

func renamed(t store.Table, from, to string) store.Table {
	out := t.Clone()
	for name, setting := range t.Attributes {
		if rest, found := strings.CutPrefix(name, from); found {
			delete(out.Attributes, name)
			out.Attributes[to+rest] = setting
		}
	}
	return out
}

func (oblivious) Upkeep() store.Upkeep { return store.NoUpkeep }

func (o oblivious) CreateTable(ctx context.Context, t store.Table, splits ...[]byte) error {
	return o.Store.CreateTable(ctx, renamed(t, ours, hidden), splits...)
}

func (o oblivious) AlterTable(ctx context.Context, t store.Table) error {
	return o.Store.AlterTable(ctx, renamed(t, ours, hidden))
}

func (o oblivious) Table(ctx context.Context, name string) (store.Table, error) {
	t, err := o.Store.Table(ctx, name)
	return renamed(t, hidden, ours), err
}

func (o oblivious) Tables(ctx context.Context) ([]store.Table, error) {
	tables, err := o.Store.Tables(ctx)
	for i, t := range tables {
		tables[i] = renamed(t, hidden, ours)
	}
	return tables, err
}
