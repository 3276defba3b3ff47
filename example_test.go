package widerow_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/widerow/widerow"
	"github.com/widerow/widerow/store"
)

func ExampleOpen() {
	folder, err := os.MkdirTemp("", "example")
	check(err)
	defer os.RemoveAll(folder)

	ctx := context.Background()
	db, err := widerow.Open(ctx, folder) // or "hbase://zk1,zk2,zk3"
	check(err)
	defer db.Close()

	check(db.CreateTable(ctx, store.NewTable("users", "info")))
	_, err = db.Mutate(ctx, "users", store.Put([]byte("u1")).Set("info", []byte("name"), []byte("张伟")))
	check(err)
	for row, err := range db.Scan(ctx, "users", store.Prefix([]byte("u"))) {
		check(err)
		fmt.Printf("%s %s\n", row.Key, row.Value("info", []byte("name")))
	}
	// Output: u1 张伟
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
