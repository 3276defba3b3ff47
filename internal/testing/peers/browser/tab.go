package browser

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

const (
	// stepLimit only turns a hang into a failure, even on an overloaded machine.
	stepLimit    = 90 * time.Second
	pollInterval = 200 * time.Millisecond
	phoneWidth   = 390
)

var (
	desktop = chromedp.EmulateViewport(1280, 800)
	phone   = chromedp.EmulateViewport(phoneWidth, 844, chromedp.EmulateMobile)
)

// Tab is one visitor's browser. Its methods take CSS selectors, wait for the
// element, and end the test if they fail.
type Tab struct {
	t   testing.TB
	ctx context.Context
}

// Run runs any chromedp action, and returns its result.
func Run[T any](tab *Tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, stepLimit)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	if err != nil {
		tab.t.Fatalf("%v\n%s", err, tab.describe())
	}
	return result
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func Eval[T any](tab *Tab, expression string) T {
	tab.t.Helper()
	return Run(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

// Do runs chromedp actions that have no result.
func (tab *Tab) Do(steps ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	Run(tab, chromedp.Steps(steps...))
}

// Load runs steps that lead to another page, waits for it, and returns its HTTP status.
func (tab *Tab) Load(steps ...chromedp.Action[chromedp.Void]) (status int) {
	tab.t.Helper()
	ctx, cancel := context.WithTimeout(tab.ctx, stepLimit)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, steps...)
	if err != nil || response == nil {
		tab.t.Fatalf("no page was loaded: %v\n%s", err, tab.describe())
	}
	return int(response.Status)
}

// Go opens a URL, and returns the HTTP status.
func (tab *Tab) Go(url string) (status int) {
	tab.t.Helper()
	return tab.Load(chromedp.Navigate(url))
}

// Follow clicks a link or a form's button, and returns the next page's HTTP status.
func (tab *Tab) Follow(selector string) (status int) {
	tab.t.Helper()
	return tab.Load(chromedp.Click(chromedp.CSS(selector)))
}

// FollowText is [Tab.Follow] for the first link or button that has just this text.
func (tab *Tab) FollowText(text string) (status int) {
	tab.t.Helper()
	find := fmt.Sprintf(`[...document.querySelectorAll("a, button")].find(e => e.innerText.trim() === %s)`, strconv.Quote(text))
	if !Eval[bool](tab, "!!"+find) {
		tab.t.Fatalf("no link or button says %q\n%s", text, tab.describe())
	}
	return tab.Load(chromedp.Click(chromedp.JSPath(find)))
}

// Click clicks an element that keeps the visitor on the page.
func (tab *Tab) Click(selector string) {
	tab.t.Helper()
	tab.Do(chromedp.Click(chromedp.CSS(selector)))
}

// SecondClickSends gives a form's button the second click of a double click, whose
// first was on the page before. It reports whether that would send the form.
func (tab *Tab) SecondClickSends(selector string) bool {
	tab.t.Helper()
	at := Eval[[2]float64](tab, fmt.Sprintf(`(e => {
		e.form.addEventListener("submit", event => { window.sent = true; event.preventDefault(); event.stopPropagation(); }, {once: true});
		e.addEventListener("click", () => { window.clicked = true; });
		e.scrollIntoView();
		const box = e.getBoundingClientRect();
		return [box.x + box.width / 2, box.y + box.height / 2];
	})(document.querySelector(%s))`, strconv.Quote(selector)))
	tab.Do(chromedp.MouseClickXY(at[0], at[1], chromedp.ClickCount(2)))
	if !Eval[bool](tab, "!!window.clicked") {
		tab.t.Fatalf("the click missed %s\n%s", selector, tab.describe())
	}
	return Eval[bool](tab, "!!window.sent")
}

// Fill replaces the value of an input, a text area or a select.
func (tab *Tab) Fill(selector, value string) {
	tab.t.Helper()
	tab.Do(chromedp.WaitReady(chromedp.CSS(selector)))
	got := Eval[string](tab, fmt.Sprintf(`(e => {
		e.focus();
		e.value = %s;
		for (const type of ["input", "change"]) e.dispatchEvent(new Event(type, {bubbles: true}));
		return e.value;
	})(document.querySelector(%s))`, strconv.Quote(value), strconv.Quote(selector)))
	if got != value {
		tab.t.Fatalf("%s does not take the value %q; it holds %q", selector, value, got)
	}
}

// Text returns the visible text of all elements that match now, one to a line.
func (tab *Tab) Text(selector string) string {
	tab.t.Helper()
	return Eval[string](tab, fmt.Sprintf(`[...document.querySelectorAll(%s)].map(e => e.innerText ?? e.textContent).join("\n")`, strconv.Quote(selector)))
}

// Want waits until [Tab.Text] of the selector holds each of the texts.
func (tab *Tab) Want(selector string, texts ...string) {
	tab.t.Helper()
	deadline := time.Now().Add(stepLimit / 3)
	for _, text := range texts {
		for !strings.Contains(tab.Text(selector), text) {
			if time.Now().After(deadline) {
				tab.t.Fatalf("%s lacks %q\n%s", selector, text, tab.describe())
			}
			time.Sleep(pollInterval)
		}
	}
}

// WantTablesInView fails the test if a table is wider than the element that holds it.
func (tab *Tab) WantTablesInView() {
	tab.t.Helper()
	if Eval[bool](tab, `[...document.querySelectorAll("table")].some(e => e.offsetWidth > e.parentElement.clientWidth + 1)`) {
		tab.t.Errorf("a table has columns out of view %s", tab.describe())
	}
}

// OnPhone runs steps with the tab as narrow as a phone.
func (tab *Tab) OnPhone(steps func()) {
	tab.t.Helper()
	tab.Do(phone)
	steps()
	tab.Do(desktop)
}

// Screenshot fails the test if the page is too wide for a phone. If
// WIDEROW_SCREENSHOTS names a folder, it saves NAME.png and NAME-phone.png there.
func (tab *Tab) Screenshot(name string) {
	tab.t.Helper()
	tab.save(name)
	tab.Do(phone)
	if width := Eval[int](tab, "document.documentElement.scrollWidth"); width > phoneWidth {
		tab.t.Errorf("%s is %d pixels wide on a phone of %d", name, width, phoneWidth)
	}
	tab.save(name + "-phone")
	tab.Do(desktop)
}

func (tab *Tab) save(name string) {
	tab.t.Helper()
	folder := os.Getenv("WIDEROW_SCREENSHOTS")
	if folder == "" {
		return
	}
	const asPNG = 100
	if err := os.MkdirAll(folder, 0o700); err != nil {
		tab.t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(folder, name+".png"), Run(tab, chromedp.FullScreenshot(asPNG)), 0o600); err != nil {
		tab.t.Fatal(err)
	}
}

// describe gives the page's address and text, to explain a failure.
func (tab *Tab) describe() string {
	ctx, cancel := context.WithTimeout(tab.ctx, stepLimit/10)
	defer cancel()
	page, err := chromedp.Run(ctx, chromedp.Evaluate[string](`location.href + "\n" + document.body.innerText.slice(0, 4000)`))
	if err != nil {
		return "the page cannot be read: " + err.Error()
	}
	return "on the page " + page
}
