package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/widerow/widerow/cluster"
	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/internal/location"
	"github.com/widerow/widerow/store"
)

// storeFlag gives --store to the command that embeds it.
type storeFlag struct {
	Store string `help:"Data folder, or hbase://host[:port][,host...][/znode]." placeholder:"STORE" env:"WIDEROW_STORE"`
}

var errNoStore = errors.New("no store given; pass --store with a folder or hbase://host, or set WIDEROW_STORE")

// open is [openStore] for the flag's value.
func (f storeFlag) open(ctx context.Context, std *stdio) (store.Store, error) {
	if f.Store == "" {
		return nil, errNoStore
	}
	return openStore(ctx, f.Store, std)
}

// openExisting is [openExistingStore] for the flag's value.
func (f storeFlag) openExisting(ctx context.Context, std *stdio) (store.Store, error) {
	if f.Store == "" {
		return nil, errNoStore
	}
	return openExistingStore(ctx, f.Store, std)
}

// openStore connects to a cluster or opens a folder, which it creates if need be.
func openStore(ctx context.Context, where string, std *stdio) (store.Store, error) {
	folder, err := location.Folder(where)
	if err != nil {
		return nil, err
	}
	if folder == "" {
		return cluster.Open(ctx, where, cluster.Options{Logger: std.Log})
	}
	db, err := embedded.Open(folder, embedded.Options{Logger: std.Log})
	if err != nil {
		return nil, err
	}
	return db, nil
}

// openExistingStore is [openStore] for a command that only reads, where a new,
// empty store would hide a mistyped path.
func openExistingStore(ctx context.Context, where string, std *stdio) (store.Store, error) {
	if folder, err := location.Folder(where); err == nil && folder != "" {
		if entries, err := os.ReadDir(folder); errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
			return nil, fmt.Errorf("there is no store in %s: the folder is missing or empty; check the path", folder)
		}
	}
	return openStore(ctx, where, std)
}
