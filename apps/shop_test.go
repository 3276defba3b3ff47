package apps_test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/apps/internal/shop"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func shopRules(e env) {
	const price = "1000.10"
	market := must(shop.Open(e.ctx, e.Space))(e)
	watch, space := e.watch()
	watched := must(shop.Open(e.ctx, space))(e)
	find := func(e env, search shop.Search) []string {
		return pluck(must(watched.Find(e.ctx, search))(e).Rows, func(p shop.Product) string { return p.Name + " " + p.Price })
	}
	add := func(e env, name string, stock int) int {
		return must(market.Add(e.ctx, rand.Text(), shop.Product{Name: name, Price: price, Stock: stock}))(e)
	}
	orders := func(e env, user string) []string {
		return pluck(must(market.Orders(e.ctx, user, ""))(e).Rows, shop.Order.Total)
	}

	e.run("prices compare as numbers", func(e env) {
		e.equal("under 100", find(e, shop.Search{Under: "100"}), []string{"陶瓷马克杯 9.00", "方格笔记本 25.00", "电热水壶 99.50"})
		e.equal("a range", find(e, shop.Search{From: "100", Under: "101", Dearest: true}), []string{"保温水壶 100.50", "西湖龙井 100.00"})
		e.equal("with a name", find(e, shop.Search{Name: "壶", Under: "200", Dearest: true}), []string{"保温水壶 100.50", "电热水壶 99.50"})
		_, err := market.Find(e.ctx, shop.Search{Under: "1e9"})
		e.refused(err, "price")
	})

	e.run("names are found through an index", func(e env) {
		first := add(e, "USB 风扇", 1)
		add(e, "USB 风扇", 1)
		watch.forget()
		e.equal("equal names", find(e, shop.Search{Name: "usb 风"}), []string{"USB 风扇 1000.10", "USB 风扇 1000.10"})
		e.equal("the index rows, products and scans of products", []int{len(watch.rows["product_names"]), len(watch.rows["products"]), watch.scans["products"]}, []int{1, 2, 0})
		e.ok(market.Edit(e.ctx, rand.Text(), first, shop.Changes{Name: rule.Edit{Was: "USB 风扇", Now: `台灯 100%\`}, Price: rule.Edit{Was: price, Now: "200"}}))
		e.equal("by the old name", find(e, shop.Search{Name: "风扇"}), []string{"USB 风扇 1000.10"})
		e.equal("by the new name", find(e, shop.Search{Name: `%\`}), []string{`台灯 100%\ 200.00`})
		e.equal("by no name", find(e, shop.Search{Name: "_"}), []string(nil))
	})

	e.run("a search minds neither spaces, width, case nor order", func(e env) {
		for _, text := range []string{"4k显示器", "４Ｋ", "显示器4K", "显示\u3000４k"} {
			e.equal(text, find(e, shop.Search{Name: text}), []string{"4K 显示器 2100.00"})
		}
		for _, text := range []string{"lamp desk", "desklamp"} {
			e.equal(text, find(e, shop.Search{Name: text}), []string{"Desk Lamp 139.00"})
		}
		e.equal("words of two products", find(e, shop.Search{Name: "lamp 4k"}), []string(nil))
		add(e, "ＬＥＤ 灯 带（暖光）", 1)
		e.equal("a full-width name", find(e, shop.Search{Name: "led灯带(暖"}), []string{"ＬＥＤ 灯 带（暖光） 1000.10"})
	})

	e.run("stock never goes below zero", func(e env) {
		product := add(e, "限量版", 20)
		processes := []*shop.Service{market, must(shop.Open(e.ctx, e.Space))(e), must(shop.Open(e.ctx, e.Space))(e)}
		var buyers sync.WaitGroup
		var served atomic.Int64
		for i := range 24 { // each order is sent twice at once
			buyers.Go(func() {
				if _, err := processes[i%3].Buy(e.ctx, "racer", fmt.Sprint(i/2), product, 3, price); err == nil {
					served.Add(1)
				} else {
					e.refused(err, "only stock for 2")
				}
			})
		}
		buyers.Wait()
		left := must(market.Get(e.ctx, product))(e)
		e.equal("stock, sales, orders and requests served", []int{left.Stock, left.Sales, len(orders(e, "racer")), int(served.Load())}, []int{2, 18, 6, 12})
		e.refused(market.Edit(e.ctx, rand.Text(), product, shop.Changes{AddedStock: -3}), "The stock")
		_, err := market.Buy(e.ctx, "racer", "refund", product, -1, price)
		e.refused(err, "1 to 99")
	})

	e.run("a product and its stock are added once, however many ask at once", func(e env) {
		var clicks sync.WaitGroup
		for range 3 {
			process := must(shop.Open(e.ctx, e.Space))(e)
			clicks.Go(func() {
				id, err := process.Add(e.ctx, "new", shop.Product{Name: "双击", Price: price, Stock: 1})
				if err = errors.Join(err, process.Edit(e.ctx, "more", id, shop.Changes{AddedStock: 10})); err != nil {
					e.Error(err)
				}
			})
		}
		clicks.Wait()
		found := must(market.Find(e.ctx, shop.Search{Name: "双击"}))(e).Rows
		e.equal("the stock of each", pluck(found, func(p shop.Product) int { return p.Stock }), []int{11})
	})

	e.run("nobody pays a price that they did not see", func(e env) {
		product := add(e, "涨价", 5)
		first := must(market.Buy(e.ctx, "careful", "a", product, 1, price))(e)
		e.ok(market.Edit(e.ctx, rand.Text(), product, shop.Changes{Price: rule.Edit{Was: price, Now: "2000"}}))
		_, err := market.Buy(e.ctx, "careful", "b", product, 1, price)
		e.refused(err, "now ¥2000.00")
		e.equal("a retry from before the change", must(market.Buy(e.ctx, "careful", "a", product, 1, price))(e), first)
		e.equal("the orders and the stock", []any{orders(e, "careful"), must(market.Get(e.ctx, product))(e).Stock}, []any{[]string{price}, 4})
	})

	e.run("a kill after the stock is taken loses no order", func(e env) {
		product := add(e, "孤品", 3)
		watch.killAt = e.table("orders")
		_, err := watched.Buy(e.ctx, "unlucky", "a", product, 3, price)
		e.fails(err, errKilled)
		watch.killAt, watch.dead = "", false
		e.equal("the orders after the kill", orders(e, "unlucky"), []string(nil))
		restarted := must(shop.Open(e.ctx, e.Space))(e)
		e.equal("the orders after the start", orders(e, "unlucky"), []string{"3000.30"})
		id := must(restarted.Buy(e.ctx, "unlucky", "a", product, 3, price))(e)
		e.equal("the orders after a retry", orders(e, "unlucky"), []string{"3000.30"})
		_, err = restarted.Order(e.ctx, "unlucky_x", id)
		e.fails(err, schema.ErrNotFound)
	})

	e.run("a second review replaces the first", func(e env) {
		for _, r := range []shop.Review{{User: "ann", Stars: 1, Text: "差"}, {User: "bob", Stars: 4, Text: "好"}, {User: "ann", Stars: 5, Text: "很好"}} {
			e.ok(market.Review(e.ctx, 2, r))
		}
		product, reviews, err := market.Reviewed(e.ctx, 2)
		e.ok(err)
		e.equal("the rating and the reviews", []any{product.Rating(), len(reviews)}, []any{4.5, 2})
	})

	e.run("rising order ids spread over four regions", func(e env) {
		var rising []shop.Order
		for id := 20000; id < 20400; id++ {
			rising = append(rising, shop.Order{ID: id, User: "bulk", Token: fmt.Sprint(id), Price: "1"})
		}
		e.ok(must(schema.Open[shop.Order](e.ctx, e.DB, e.table("orders")))(e).Put(e.ctx, rising...))
		regions, all := must(e.DB.Regions(e.ctx, e.table("orders")))(e), len(e.scan("orders", store.Scan{}))
		e.equal("the regions", len(regions), 4)
		for _, region := range regions {
			if n := len(e.scan("orders", store.Scan{Start: region.Start, Stop: region.End})); n < all/5 || n > all*3/10 {
				e.Errorf("the region from %q has %d of %d orders", region.Start, n, all)
			}
		}
		watch.forget()
		must(watched.Order(e.ctx, "bulk", 20077))(e)
		e.equal("the reads and scans for one order", []int{len(watch.rows["orders"]), len(watch.scans)}, []int{1, 0})
	})
}
