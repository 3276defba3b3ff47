package embedded_test

import (
	"context"
	"fmt"
	"log"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/store"
)

func Example() {
	ctx := context.Background()
	db, err := embedded.OpenMemory(embedded.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	if err := db.CreateTable(ctx, store.NewTable("pets", "info")); err != nil {
		log.Fatal(err)
	}
	name := []byte("name")
	_, err = db.Batch(ctx, "pets", []store.Mutation{
		store.Put([]byte("cat-1")).Set("info", name, []byte("咪咪")),
		store.Put([]byte("cat-2")).Set("info", name, []byte("Tom")),
		store.Put([]byte("dog-1")).Set("info", name, []byte("Rex")),
	})
	if err != nil {
		log.Fatal(err)
	}
	for row, err := range db.Scan(ctx, "pets", store.Prefix([]byte("cat-"))) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Printf("%s %s\n", row.Key, row.Value("info", name))
	}
	// Output:
	// cat-1 咪咪
	// cat-2 Tom
}
