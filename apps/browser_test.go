package apps_test

import (
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/widerow/widerow/apps"
	"github.com/widerow/widerow/internal/testing/peers/browser"
)

// markup is stored wherever users can type. If a page ran it, the tab would fail the test.
const markup = `<b>粗</b><script>alert(1)</script>`

// user is a person at a browser.
type user struct {
	*browser.Tab
	env
	site string
}

func (u user) open(path string) { u.Go(u.site + path) }

// submit fills in a form, given names and values in turn, and sends it.
func (u user) submit(form string, fields ...string) {
	u.Helper()
	for i := 0; i < len(fields); i += 2 {
		u.Fill(form+" [name="+fields[i]+"]", fields[i+1])
	}
	u.Follow(form + " button")
}

func (u user) signIn(login string) user {
	u.Helper()
	u.open("/signin")
	u.Follow("#samples [value=" + login + "]")
	return u
}

func (u user) count(selector string) int {
	return browser.Eval[int](u.Tab, "document.querySelectorAll('"+selector+"').length")
}

// twoUsers opens two tabs on a new site. A test's walks share them, since a tab costs more than many pages.
func twoUsers(t *testing.T) (user, user) {
	first, second := browser.Open(t), browser.Open(t)
	e := inMemory(t)
	site := must(apps.Open(e.ctx, e.DB, apps.Options{}))(t)
	server := httptest.NewServer(site)
	t.Cleanup(server.Close)
	t.Cleanup(site.Close)
	return user{first, e, server.URL}, user{second, e, server.URL}
}

func TestBrowser(t *testing.T) {
	t.Parallel()
	u, other := twoUsers(t)
	walkAccounts(u, other)
	u.Follow("#signout")
	walkShop(u, other)
	u.signIn("lina")
	walkWindFarm(u)
	other.signIn("bob")
	walkChat(u, other)
	walkCourses(u, other)
}

func walkAccounts(u, admin user) {
	u.open("/")
	u.Screenshot("home")
	u.FollowText("Register")
	u.submit("main form", "login", "Lina", "name", "小明", "password", "correct horse")
	u.Want(".problem", "lina is taken")
	u.Screenshot("register")
	u.submit("main form", "login", "ming", "password", "correct horse")
	u.Want(".notice", "Welcome, 小明")
	for path, empty := range map[string]string{"/chat": "No conversations", "/shop/orders": "no orders", "/courses/transcript": "no courses"} {
		u.open(path)
		u.Want(".empty", empty)
	}
	u.Screenshot("empty")

	u.Follow(".account .person")
	u.submit("#details", "name", markup, "email", "ming@example.com", "phone", "138 0013 8000")
	u.Want("h1", markup)
	picture := filepath.Join(u.TempDir(), "me.png")
	u.ok(os.WriteFile(picture, noise(u.env, 64), 0o600))
	u.Do(chromedp.SetUploadFiles(chromedp.CSS("[name=picture]"), []string{picture}))
	u.submit("#avatar")
	u.equal("the picture's width", browser.Eval[int](u.Tab, "document.querySelector('main img').naturalWidth"), 64)
	u.submit("#password", "current", "correct horse", "password", "battery staple")
	u.Want(".notice", "password is changed")
	u.Screenshot("profile")

	u.Follow("#signout")
	u.open("/courses/teaching")
	u.submit("#signin", "login", "ming", "password", "correct horse")
	u.Want(".problem", "password is wrong")
	u.Screenshot("signin")
	u.Fill("#signin [name=login]", "ming")
	u.Load(chromedp.KeyEvent("\tbattery staple\r")) // by keyboard alone
	u.Want("main", "needs the role “teacher”")
	u.Screenshot("error")

	admin.signIn("admin").FollowText("Users")
	admin.Click("#roles-ming [name=role][value=teacher]")
	admin.submit("#roles-ming")
	admin.Want("main", "roles of ming are saved", markup)
	admin.Screenshot("users")
	u.open("/courses/teaching")
	u.Want(".empty", "You teach no course")
}

func walkCourses(u, late user) {
	u.FollowText("Courses")
	u.Want("#course-1005", "0 of 20", "Full")
	late.FollowText("Courses")
	u.submit("#course-1003")
	u.Want("#course-1003", "0 of 30", "Drop")
	u.Screenshot("catalog")
	late.submit("#course-1003")
	late.Want(".problem", "full")
	u.Click("#course-1006 summary")
	u.Screenshot("catalog-drop")
	u.submit("#course-1006")
	u.Want(".notice", "dropped")
	u.FollowText("Next page")
	u.submit("#course-1014")
	u.Want("#course-1014", "书法入门", "Drop")
	u.submit("[role=search]", "q", "hbase")
	u.equal("the courses found", u.Text("article h2"), "大数据技术与 HBase Enrolled")

	teacher := late.signIn("wang")
	teacher.open("/courses/teaching")
	teacher.Screenshot("teaching")
	teacher.FollowText("数据库系统")
	teacher.submit("#scores", "score-20250032", "59")
	teacher.Want("main", "1 score is changed")
	teacher.equal("the chart's total", browser.Eval[int](teacher.Tab, "[...document.querySelectorAll('.chart .count')].reduce((n, t) => n + +t.textContent, 0)"), 29)
	teacher.Screenshot("roster")
	teacher.Follow("#student-20250001 a")
	teacher.equal("the history", strings.Fields(teacher.Text("td.n")), []string{"90", "72", "55"})
	teacher.Screenshot("history")
	teacher.open("/courses/teaching/1003")
	teacher.submit("#scores", "score-20250001", "88")
	teacher.FollowText("Your classes")
	teacher.submit("#offer", "name", markup, "credit", "1.5")
	teacher.Want("main", markup, "Nobody has enrolled")
	teacher.FollowText("Students")
	teacher.FollowText("Next page")
	teacher.equal("the students on a page", teacher.count("tbody tr"), 25)
	teacher.Screenshot("students")

	u.FollowText("Transcript")
	u.Want("tbody", "大数据技术与 HBase\t王建国\t3.0\t88\tPassed")
	u.equal("the credits in progress", u.Text("#in-progress"), "1")
	u.Screenshot("transcript")
}

func walkWindFarm(u user) {
	u.FollowText("Wind farm")
	u.Want("#rows", "920 rows")
	u.Screenshot("windfarm")
	for _, turbine := range []string{"2", "3", "4", "5"} {
		u.Click("[name=turbine][value='" + turbine + "']")
	}
	u.submit("#choice", "farm", "F2", "from", "2015-03-01", "to", "2015-03-31")
	u.Want("#rows", "124 rows")
	u.equal("the points of each series", browser.Eval[[]int](u.Tab, "[...document.querySelectorAll('.chart path:not(.lone)')].map(p => p.getAttribute('d').match(/[ML]/g).length).toSpliced(3, 1)"), []int{31, 31, 124, 31})
	lines := strings.Split(browser.Eval[string](u.Tab, "fetch(document.querySelector('#download').href).then(r => r.text())"), "\n")
	u.equal("the download", []any{len(lines), lines[1][:16], lines[124][:16]}, []any{126, "F2,2,2015-03-01,", "F2,5,2015-03-31,"})
	u.submit("#choice", "from", "2016-01-01", "to", "2016-02-01")
	u.Want(".empty", "reported nothing")
	u.FollowText("All farms on a day")
	u.submit("#choice", "to", "2015-06-01")
	u.Want("tbody", "F1\t10", "F2\t10", "F3\t10")
	u.Screenshot("windfarm-day")
}

func walkChat(u, bob user) {
	u.FollowText("Chat")
	u.Want("#with-zhangwei", "张伟")
	u.Want("#with-bob", "1 unread")
	u.Screenshot("inbox")

	bob.FollowText("Chat")
	bob.submit("#compose", "to", "lina", "content", markup)
	u.Want("#with-bob", "2 unread", markup) // without a reload
	u.Follow("#with-bob")
	u.Fill("textarea", "还有一个名额！")
	u.Load(chromedp.KeyEvent("\r"))
	bob.Want(".messages", "还有一个名额！", markup)
	u.Screenshot("conversation")
	u.FollowText("Inbox")
	u.equal("the badges of a conversation that was read", u.count("#with-bob .badge"), 0)

	u.Follow("#with-zhangwei")
	u.equal("the messages of a page", u.count(".bubble"), 20)
	u.FollowText("Older messages")
	u.Want(".messages", "这学期你选了哪些课？")
	day := u.Text(".bubble:last-of-type small")[:10]
	u.Click("summary")
	u.submit("#search", "from", day, "to", day)
	u.Want(".messages", "这学期你选了哪些课？")
	u.equal("whether the search shows later days", strings.Contains(u.Text(".messages"), "实验"), false)
	u.Screenshot("conversation-search")
}

func walkShop(u, admin user) {
	u.open("/shop")
	u.Screenshot("shop")
	u.submit("[role=search]", "under", "100")
	u.equal("the prices under 100", strings.Fields(u.Text(".price")), []string{"¥9.00", "¥25.00", "¥99.50"})
	u.submit("[role=search]", "q", "水壶", "under", "", "sort", "dearest")
	u.Follow(".grid a")
	u.FollowText("Sign in to order or review")
	u.Follow("#samples [value=bob]")
	u.Want("h1", "保温水壶")
	u.submit("#buy", "quantity", "4")
	u.Want(".problem", "only stock for 3")
	u.submit("#review", "text", markup, "stars", "4")
	u.Want("#reviews", markup, "★★★★☆")
	u.Screenshot("product")
	u.submit("#buy", "quantity", "3")
	u.Want("#order", "保温水壶", "¥301.50")
	u.Screenshot("order")
	u.FollowText("Your orders")
	u.Want("tbody tr:first-child", "保温水壶 × 3")
	u.Screenshot("orders")

	admin.open("/shop/products/5")
	admin.Want("#product", "Sold out")
	admin.FollowText("Edit or restock")
	admin.Screenshot("product-edit")
	admin.submit("#edit", "name", "真空保温杯", "stock", "10")
	admin.Want("main", "真空保温杯", "10 in stock")
	admin.FollowText("New product")
	admin.submit("#edit", "name", markup, "price", "0.5", "description", markup)
	admin.Want("#product", "¥0.50", markup)
}
