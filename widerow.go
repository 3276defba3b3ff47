// Package widerow opens a wide-column store in the HBase model: a folder on this
// machine, or an Apache HBase cluster. Either is a [store.Store], so a program
// moves from one to the other by changing one string.
//
// Packages embedded and cluster open the same stores with options.
package widerow

import (
	"context"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	where "github.com/widerow/widerow/internal/base/location"
	"github.com/widerow/widerow/internal/typed/upkeep"
	"github.com/widerow/widerow/store"
)

// Open opens the store at a location, which is one of
//
//	./data                                   a folder, created if it is missing
//	hbase://host[:port][,host...][/znode]    HBase's ZooKeeper, or a running "widerow serve"
//	hbase://host?tls=FOLDER                  the same over TLS, with ca.crt, tls.crt and tls.key
//
// Every write to a table with a schema keeps its indexes and mirrors.
//
// The program holds a folder alone until it closes the store. If another has it,
// the error is [store.ErrLocked]; to share it, serve it and use its address.
func Open(ctx context.Context, location string) (store.Store, error) {
	folder, err := where.Folder(location)
	if err != nil {
		return nil, err
	}
	if folder == "" {
		db, err := cluster.Open(ctx, location, cluster.Options{})
		if err != nil {
			return nil, err
		}
		return upkeep.Wrap(db), nil
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	db, err := embedded.Open(folder, embedded.Options{})
	if err != nil {
		return nil, err
	}
	return db, nil
}
