package schema_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/widerow/widerow/embedded"
	"github.com/widerow/widerow/schema"
)

const shop = `
tables:
  products:
    key: "{id|pad 8}"
    families:
      info:
        columns: {name: string, price: "decimal(10,2)", stock: int32}
    indexes:
      by_price: [price]
`

type Product struct {
	ID    int
	Name  string
	Price float64
	Stock int
}

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx := context.Background()
	db, err := embedded.OpenMemory(embedded.Options{})
	check(err)
	defer db.Close()

	check(schema.Apply(ctx, db, []byte(shop)))
	products, err := schema.Open[Product](ctx, db, "products")
	check(err)
	check(products.Put(ctx, Product{1, "Kettle", 99.5, 1}, Product{2, "Mug", 9, 40}, Product{3, "Oven", 250, 2}))

	// The rule holds however many buyers race: Update retries on a conflict.
	buy := func(p *Product) error {
		if p.Stock == 0 {
			return errors.New("sold out")
		}
		p.Stock--
		return nil
	}
	for range 2 {
		_, err := products.Update(ctx, buy, 1)
		fmt.Println(err)
	}

	page, err := products.Find(ctx, schema.Where("price < ?", 100))
	check(err)
	fmt.Println(page.Rows)
	// Output:
	// <nil>
	// sold out
	// [{2 Mug 9 40} {1 Kettle 99.5 0}]
}
