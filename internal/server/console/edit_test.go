package console

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/internal/testing/peers/browser"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func startShop(t *testing.T) *site {
	s := startSite(t, openEmbedded(t), Options{})
	check(t, schema.Apply(t.Context(), s.db, must(os.ReadFile("../../../examples/schemas/shop.yaml"))))
	check(t, must(schema.Open[schema.Record](t.Context(), s.db, "products")).Put(t.Context(), schema.Record{"id": 1, "name": "台灯"}))
	return s
}

func TestBrowserFillsInNullFields(t *testing.T) {
	tab, s := browser.Open(t), startShop(t)
	row := s.url + "/tables/products/row?key=00000001"
	tab.Go(row)
	tab.Screenshot("row-nulls")
	tab.Fill("#add [name=name]", "description")
	tab.FollowText("Enter its value")
	tab.Fill("[name=value]", "护眼")
	tab.FollowText("Save")
	tab.Go(row)
	tab.Fill("[aria-label='Value of info:price']", "9.9")
	tab.Fill("[aria-label='Value of counters:stock']", "many")
	tab.FollowText("Save the new values")
	tab.Want(".error", "counters:stock", "many")
	tab.Fill("[aria-label='Value of counters:stock']", "7")
	tab.FollowText("Save the new values")
	s.get("/tables/products/data").want(200, "台灯 9.90 护眼 7 NULL")
	s.wantIndexes("products", true)
	s.post("/tables/products/row?key=00000001", "null-info:price", "1", "null-counters:sales", "2").want(409, "info:price: someone else")

	const cell = "/tables/products/cell"
	s.get(cell, "key", "00000001", "family", "counters", "name", "description").want(400, "in info, not in counters")
	s.get(cell, "key", "00000001", "name", "colour").want(400, "choose one")
	s.get(cell, "key", "00000001", "family", "info", "name", "colour").want(200, "no column info:colour")
}

func TestBackslashesInTextStay(t *testing.T) {
	const path = `C:\x64\new`
	s := startShop(t)
	s.post("/tables/products/new", "field-id", "2", "field-name", path).want(200, path)
	s.edit("products", "00000002", "info:description", path).want(200, path)
	s.get("/tables/products/data").want(200, path+" NULL "+path)
	s.get("/tables/products/cell", "key", "00000002", "family", "reviews", "name", path).want(200, "reviews["+path+"]")
	s.edit("products", "00000002", "info:unlisted", path).want(200, path+" (the backslashes are text)")
	for _, column := range []string{"info:name", "info:description", "info:unlisted"} {
		s.wantList([]string{s.stored("products", "00000002", column)}, path)
	}
	s.post("/tables/user_info/new", "field-id", "1", "field-name", "li", "field-password_hash", `\x00\xFF`).want(200, "Raw: 2 B")
}

func (s *site) deleteNewest(table, key, column string) reply {
	s.Helper()
	stamps := s.get(tableURL(table)+"/cell", "key", key, "column", column).all(`name="timestamp" value="(\d+)"`)
	return s.post(tableURL(table)+"/cell/delete", "key", key, "column", column, "timestamp", stamps[0])
}

func TestVersionsThatWereOutOfSight(t *testing.T) {
	onBothBackEnds(t, func(s *site) {
		name := peers.UniqueName("versions")
		s.dropAtEnd(name)
		check(s, s.db.CreateTable(s.Context(), store.NewTable(name, "one").WithFamily(store.Family{Name: "two"}.WithVersions(2))))
		for i, value := range []string{"a", "b", "c"} {
			must(s.db.Mutate(s.Context(), name, store.Put([]byte("r")).SetAt("one", nil, int64(10+i), []byte(value)).SetAt("two", nil, int64(10+i), []byte(value))))
		}
		s.deleteNewest(name, "r", "one:").want(200, "becomes empty").agree().want(200, "no value in this column")
		s.wantList(s.deleteNewest(name, "r", "two:").agree().all(`"value">(\w)<`), "b")
		s.deleteNewest(name, "r", "two:").agree().want(200, "no value in this column")
		s.post(tableURL(name)+"/cell/delete", "key", "r", "column", "two:", "timestamp", "12").want(404, "no version 12")

		must(s.db.Mutate(s.Context(), name, store.Put([]byte("later")).SetAt("two", nil, time.Now().AddDate(1, 0, 0).UnixMilli(), []byte("future"))))
		question := s.edit(name, "later", "two:", "mine").want(200, "from the future")
		s.wantList([]string{s.stored(name, "later", "two:")}, "future")
		question.agree().want(200, "Saved")
		s.wantList([]string{s.stored(name, "later", "two:")}, "mine")
	})
}

func TestDeletingARecordsOnlyVersionKeepsItsIndexes(t *testing.T) {
	s := startShop(t)
	for price := range 2 {
		s.edit("products", "00000001", "info:price", fmt.Sprint(price)).want(200, "Saved")
	}
	s.deleteNewest("products", "00000001", "info:price").agree().want(200, "no value in this column")
	s.wantIndexes("products", true)
}
