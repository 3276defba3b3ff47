// Package shop is products with search and reviews, and orders against their stock.
package shop

import (
	"cmp"
	"context"
	_ "embed" // for the schema
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/widerow/widerow/apps/internal/rule"
	"github.com/widerow/widerow/apps/internal/tables"
	"github.com/widerow/widerow/schema"
)

// Schema describes the tables.
//
//go:embed schema.yaml
var Schema []byte

const (
	pageSize   = 12
	maxName    = 60
	maxStock   = 1_000_000
	maxMatches = 2000

	errPrice = rule.Broken("Write a price like 99 or 99.50, below 100,000,000.")
)

var priceSyntax = regexp.MustCompile(`^[0-9]{1,8}(\.[0-9]{1,2})?$`)

// Product is what a list shows of a row of products.
type Product struct {
	ID                int
	Name, Description string
	Price             string // a decimal, which a float would round
	Stock, Sales      int
	Stars, Ratings    int // the sum of the reviews' stars, and their number
}

// Rating returns the average of the reviews' stars.
func (p Product) Rating() float64 { return float64(p.Stars) / float64(p.Ratings) }

// productRow is the whole row. Reviews and Pending hold JSON.
type productRow struct {
	Product
	Reviews, Pending map[string][]byte
	Endings, Edits   map[string]bool
}

// nameEnding is a row of the index of names.
type nameEnding struct {
	Ending   string
	Products map[int]bool
}

func endings(name string) map[string]bool {
	name, set := strings.ToLower(name), map[string]bool{}
	for i := range name {
		set[name[i:]] = true
	}
	return set
}

// Service keeps the shop.
type Service struct {
	products             *schema.Table[Product]
	rows                 *schema.Table[productRow]
	names                *schema.Table[nameEnding]
	orders               *schema.Table[Order]
	productIDs, orderIDs tables.Sequence
}

// Open opens the tables, and completes the orders and renamings that a crash cut short.
func Open(ctx context.Context, space tables.Space) (*Service, error) {
	s := new(Service)
	var productErr, orderErr error
	s.productIDs, productErr = tables.OpenSequence(ctx, space, "products", 100)
	s.orderIDs, orderErr = tables.OpenSequence(ctx, space, "orders", 10000)
	err := errors.Join(productErr, orderErr,
		tables.Open(ctx, space, "products", &s.products),
		tables.Open(ctx, space, "products", &s.rows),
		tables.Open(ctx, space, "product_names", &s.names),
		tables.Open(ctx, space, "orders", &s.orders))
	if err != nil {
		return nil, err
	}
	for row, err := range s.rows.All(ctx, schema.Query{Fields: []string{"pending"}}) {
		if err == nil {
			err = s.settle(ctx, row)
		}
		if err != nil {
			return nil, err
		}
	}
	return s, s.rows.FinishMirrors(ctx)
}

// Search asks for products. Each field may be left empty.
type Search struct {
	Name        string // any part of it, in any case
	From, Under string // prices
	Dearest     bool   // first, instead of the cheapest
	After       string
}

// Find returns a page of products, by price.
func (s *Service) Find(ctx context.Context, search Search) (page schema.Page[Product], _ error) {
	from, under := cmp.Or(search.From, "0"), cmp.Or(search.Under, "0")
	err := cmp.Or(
		rule.Text("The search", search.Name, 0, maxName),
		rule.Require(priceSyntax.MatchString(from) && priceSyntax.MatchString(under), errPrice))
	if err != nil {
		return page, err
	}
	q := schema.Where("price >= ?", from)
	if search.Under != "" {
		q = schema.Where("price >= ? and price < ?", from, under)
	}
	if search.Name == "" {
		q.Index, q.Reverse, q.Limit, q.After = "by_price", search.Dearest, pageSize, search.After
		return s.products.Find(ctx, q)
	}
	// The store gets the few that match by key, so their order and paging are left to us.
	ids, err := s.named(ctx, search.Name)
	if err != nil {
		return page, err
	}
	q.Where, q.Args = q.Where+" and id in (?)", append(q.Args, ids)
	found, err := s.products.Find(ctx, q)
	slices.SortStableFunc(found.Rows, func(a, b Product) int { // prices have two decimals, so a longer one is higher
		return cmp.Or(len(a.Price)-len(b.Price), strings.Compare(a.Price, b.Price))
	})
	if search.Dearest {
		slices.Reverse(found.Rows)
	}
	return tables.PageOf(found.Rows, search.After, pageSize), err
}

// named returns the ids of the products that have text in their name.
func (s *Service) named(ctx context.Context, text string) ([]int, error) {
	ids := map[int]bool{}
	for row, err := range s.names.All(ctx, schema.Where("ending starts with ?", strings.ToLower(text))) {
		if err != nil {
			return nil, err
		}
		if maps.Copy(ids, row.Products); len(ids) > maxMatches {
			return nil, rule.Brokenf("More than %d products match. Type more of the name.", maxMatches)
		}
	}
	return slices.Collect(maps.Keys(ids)), nil
}

// Get returns a product.
func (s *Service) Get(ctx context.Context, id int) (Product, error) { return s.products.Get(ctx, id) }

func (p Product) check() error {
	return cmp.Or(
		rule.Text("The name", p.Name, 1, maxName),
		rule.Text("The description", p.Description, 0, 2000),
		rule.Require(priceSyntax.MatchString(p.Price), errPrice),
		rule.Between("The stock", p.Stock, 0, maxStock))
}

// Add stores a new product, unless one came with that token, and returns its id.
func (s *Service) Add(ctx context.Context, token string, p Product) (id int, err error) {
	if err := p.check(); err != nil {
		return 0, err
	}
	if p.ID, err = s.productIDs.For(ctx, token); err != nil {
		return 0, err
	}
	if err := s.rows.Insert(ctx, productRow{Product: p, Endings: endings(p.Name)}); !errors.Is(err, schema.ErrExists) {
		return p.ID, tables.Stored(err)
	}
	return p.ID, nil
}

// Edit takes a product's name, description and price from p. It adds p's stock to
// what is there, since setting it would undo the sales of the meantime. The same
// write notes the token, so that a retry adds nothing.
func (s *Service) Edit(ctx context.Context, token string, p Product) error {
	_, err := s.rows.Update(ctx, func(row *productRow) error {
		if row.Edits[token] {
			return nil
		}
		row.Name, row.Description, row.Price, row.Stock = p.Name, p.Description, p.Price, row.Stock+p.Stock
		if err := row.check(); err != nil {
			return err
		}
		row.Endings, row.Edits[token] = endings(p.Name), true
		return nil
	}, p.ID)
	return tables.Stored(err)
}
