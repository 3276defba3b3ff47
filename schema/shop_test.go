package schema_test

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

type product struct {
	ID           int
	Name         string
	Price        float64
	Stock, Sales int
}

func TestShop(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(e.example("shop"))
		productSearch(e)
		stockNeverGoesBelowZero(e)
		userNamesAreUnique(e)
		risingOrdersSpread(e)
	})
}

func productSearch(e *env) {
	products := open[product](e, "products")
	for i, price := range []float64{2100, 9, 250, 100.5, 25, 1000, 99.5, 100} {
		e.ok(products.Insert(e.ctx, product{ID: i, Name: "水壶", Price: price, Stock: 20}))
	}
	e.equal("under 100", find(e, products, schema.Where("price < 100")), []product{{1, "水壶", 9, 20, 0}, {4, "水壶", 25, 20, 0}, {6, "水壶", 99.5, 20, 0}})
	e.ok(products.Set(e.ctx, schema.Record{"name": "茶壶"}, 3))
	explains(e, products, schema.Where("name = '水壶'"), "index by_name", "returned: 7\n")
	e.equal("by the new name", find(e, products, schema.Where("name like '茶%'")), []product{{3, "茶壶", 100.5, 20, 0}})
	dearest := find(e, products, schema.Query{Index: "by_price", Reverse: true, Limit: 2, Fields: []string{"price"}})
	e.equal("the dearest", dearest, []product{{ID: 0, Price: 2100}, {ID: 5, Price: 1000}})
	e.fails(products.Put(e.ctx, product{ID: 9, Price: 0.125}), store.ErrInvalid, "price", "2 after")
}

func stockNeverGoesBelowZero(e *env) {
	errSoldOut := errors.New("sold out")
	var buyers sync.WaitGroup
	var sold atomic.Int64
	for range 12 {
		products := open[product](e, "products")
		buyers.Go(func() {
			_, err := products.Update(e.ctx, func(p *product) error {
				if p.Stock < 3 {
					return errSoldOut
				}
				p.Stock, p.Sales = p.Stock-3, p.Sales+3
				return nil
			}, 1)
			if err == nil {
				sold.Add(3)
			} else if !errors.Is(err, errSoldOut) {
				e.Error(err)
			}
			if _, err := products.Add(e.ctx, "sales", 1, 2); err != nil {
				e.Error(err)
			}
		})
	}
	buyers.Wait()
	products := open[product](e, "products")
	e.equal("units sold", sold.Load(), int64(18))
	e.equal("the product", get(e, products, 1), product{1, "水壶", 9, 2, 18})
	e.equal("a counter", get(e, products, 2).Sales, 12)
}

func userNamesAreUnique(e *env) {
	type user struct {
		ID   int
		Name string
	}
	var race sync.WaitGroup
	var winners atomic.Int64
	for id := range 8 {
		users := open[user](e, "user_info")
		race.Go(func() {
			if err := users.Insert(e.ctx, user{id, []string{"bob", "Bob"}[id%2]}); err == nil {
				winners.Add(1)
			} else if !errors.Is(err, schema.ErrDuplicate) {
				e.Error(err)
			}
		})
	}
	race.Wait()
	e.equal("users called bob", winners.Load(), int64(1))
	users := open[user](e, "user_info")
	e.ok(users.Set(e.ctx, schema.Record{"name": "robert"}, find(e, users, schema.Where("name in ('bob', 'Bob')"))[0].ID))
	err := users.Put(e.ctx, user{20, "bob"}, user{21, "BOB"}, user{22, "robert"}, user{23, "ann"})
	for i, want := range []error{nil, schema.ErrDuplicate, schema.ErrDuplicate, nil} {
		e.fails(store.ItemError(err, i), want)
	}
}

func risingOrdersSpread(e *env) {
	type order struct{ ID, Quantity int }
	orders := open[order](e, "orders")
	var all []order
	for id := range 1000 {
		all = append(all, order{id, 1})
	}
	e.ok(orders.Put(e.ctx, all...))
	regions, err := e.db.Regions(e.ctx, e.prefix+"orders")
	e.ok(err)
	e.equal("regions", len(regions), 4)
	for _, region := range regions {
		rows := 0
		for _, err := range e.db.Scan(e.ctx, e.prefix+"orders", store.Scan{Start: region.Start, Stop: region.End}) {
			e.ok(err)
			rows++
		}
		if rows < 200 || rows > 300 {
			e.Errorf("the region from %q has %d of 1000 orders", region.Start, rows)
		}
	}
	explains(e, orders, schema.Where("id = 77"), "get from", "rows read: 1,")
	explains(e, orders, schema.Where("id >= 700"), "merge of 4 salt buckets", "rows read: 300,")
	e.equal("a range, in pages", paged(e, orders, schema.Where("id >= 700"), 70), all[700:])
}

type message struct {
	Recipient, Sender string
	Sent              time.Time
	ID, Content       string
}

func TestMessages(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(e.example("messages"))
		inbox, outbox := open[message](e, "messages"), open[message](e, "outbox")
		noon := time.Date(2024, 3, 1, 12, 0, 0, 0, time.UTC)
		for i := range 5 {
			e.ok(inbox.Insert(e.ctx, message{"bob", "ann", noon.Add(time.Duration(i) * time.Minute), "m", fmt.Sprint(i)}))
		}
		twin := message{"bob", "ann", noon, "n", "same millisecond"}
		e.ok(inbox.Put(e.ctx, twin, message{"bob_x", "ann", noon, "m", "private"}, message{"bob", "x_ann", noon, "m", "other"}, message{"ann", "bob", noon, "m", "reply"}))
		e.fails(inbox.Insert(e.ctx, twin), schema.ErrExists)

		contents := func(rows []message) []string { return pluck(rows, func(m message) string { return m.Content }) }
		conversation := []string{"4", "3", "2", "1", "0", "same millisecond"}
		e.equal("bob's inbox", contents(find(e, inbox, schema.Where("recipient = 'bob'"))), append(conversation, "other"))
		e.equal("bob's outbox", contents(find(e, outbox, schema.Where("sender = 'bob'"))), []string{"reply"})
		e.equal("the conversation", contents(paged(e, inbox, schema.Where("recipient = 'bob' and sender = 'ann'"), 4)), conversation)
		between := schema.Where("recipient = ? and sender = ? and sent > ? and sent <= ?", "bob", "ann", noon, noon.Add(2*time.Minute))
		e.equal("a time range", contents(find(e, inbox, between)), []string{"2", "1"})
		explains(e, inbox, between, "rows read: 2,")

		e.ok(inbox.Delete(e.ctx, "ann", "bob", noon, "m"))
		e.equal("the outbox after a delete", len(find(e, outbox, schema.Where("sender = 'bob'"))), 0)
		d, err := e.db.Table(e.ctx, e.prefix+"messages")
		e.ok(err)
		e.equal("retention, bookkeeping included", pluck(d.Families, store.Family.TTL), []time.Duration{365 * 24 * time.Hour, 365 * 24 * time.Hour})
	})
}
