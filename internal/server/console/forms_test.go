package console

import (
	"fmt"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers/browser"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

func TestAFormSentTwiceActsOnce(t *testing.T) {
	s := startShop(t)
	const path = "/tables/products/new"
	token := func() string { return s.get(path).all(`name="once" value="([^"]*)"`)[0] }
	first := token()
	s.post(path, "once", first, "field-id", "2").want(200, "is added", "!twice")
	s.post(path, "once", first, "field-id", "2").want(200, "is added", "sent twice")
	s.post(path, "once", first, "field-id", "3").want(200, "is added", "!twice")
	s.post(path, "once", token(), "field-id", "2").want(409, "already exists")
}

func TestBrowserTakesNoSecondClickForAnAnswer(t *testing.T) {
	tab, s := browser.Open(t), startWithARow(t, Options{})
	tab.Go(s.url + "/tables/t/row?key=r")
	tab.FollowText("Delete the row…")
	if tab.SecondClickSends("button.danger") {
		t.Error("the second click of a double click answers the question")
	}
}

func TestBrowserKeepsAFormThroughSigningIn(t *testing.T) {
	tab, s := browser.Open(t), startWithARow(t, Options{Password: "口令"})
	signIn := func(password string) int {
		tab.Fill("[name=password]", password)
		return tab.FollowText("Sign in")
	}
	tab.Go(s.url + "/tables/t/cell?key=r&column=d:q")
	signIn("wrong")
	signIn("口令")
	const text = "\n两行\n\"text\" & more"
	tab.Fill("[name=value]", text)
	browser.Eval[bool](tab, `fetch("/sign-out", {method: "POST"}).then(r => r.ok)`)
	tab.FollowText("Save")
	tab.Screenshot("sign-in-again")
	if status := signIn("wrong"); status != 401 || s.stored("t", "r", "d:q") != "kept" {
		t.Errorf("a wrong password has the status %d, and leaves %q", status, s.stored("t", "r", "d:q"))
	}
	signIn("口令")
	tab.Want(".message", "Saved")
	s.wantList([]string{s.stored("t", "r", "d:q")}, text)
}

func TestTheAddressOfARefusalLeadsToAPage(t *testing.T) {
	s := startShop(t)
	s.post("/tables/products/snapshot", "name", "before").want(200)
	actions := []string{"/sign-out", "/tables/products/enable", "/tables/products/rebuild"}
	for _, page := range []string{"", "/new", "/row?key=00000001", "/cell?key=00000001&column=info:name"} {
		actions = append(actions, s.get("/tables/products"+page).all(`method="post" action="([^"]*)"`)...)
	}
	if len(actions) < 15 {
		t.Errorf("the only forms are %q", actions)
	}
	for _, action := range actions {
		s.get(action).want(200)
	}
}

func TestBrowserWrapsLongNames(t *testing.T) {
	tab, s := browser.Open(t), startSite(t, openEmbedded(t), Options{})
	long := strings.Repeat("W", 50)
	check(t, schema.Apply(t.Context(), s.db, fmt.Appendf(nil,
		`tables: {%s: {key: "{id}", fields: {id: string}, families: {%[1]s: {columns: {%[1]sa: string, %[1]sb: string}}}, indexes: {%[1]s: [%[1]sa]}}}`, long)))
	check(t, must(schema.Open[schema.Record](t.Context(), s.db, long)).Put(t.Context(), schema.Record{"id": long, long + "a": long}))
	check(t, s.db.CreateTable(t.Context(), store.NewTable("short", "d")))
	check(t, s.db.TakeSnapshot(t.Context(), long, long))
	path := tableURL(long)
	for i, page := range []string{"/", "/snapshots", path, path + "/data", path + "/cells", path + "/new", path + "/row?key=" + long, path + "/cell?key=" + long + "&name=" + long + "a"} {
		tab.Go(s.url + page)
		tab.WantTablesInView()
		if !strings.HasSuffix(page, "/data") { // which scrolls, to give each field a column
			tab.OnPhone(tab.WantTablesInView)
		}
		tab.Screenshot(fmt.Sprint("long-names-", i))
	}
}
