// Package browser gives a test a tab of a real, headless Chromium.
//
//	func TestMain(m *testing.M) { peers.Main(m) }
//
//	tab := browser.Open(t)
//	tab.Go(server.URL)
//	tab.Fill("[name=q]", "风机")
//	tab.Follow("button[type=submit]")
//	tab.Want("main", "3 results")
//
// Chromium is the program that WIDEROW_CHROMIUM names, or else is found on PATH.
// One process serves all of a package's tests, and each tab has cookies of its own.
// A script error, a breach of the page's Content-Security-Policy or a missing script
// or style sheet fails the test.
package browser

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/widerow/widerow/internal/testing/peers"
)

func findChromium() (string, error) {
	return exec.LookPath(cmp.Or(os.Getenv("WIDEROW_CHROMIUM"), "chromium"))
}

var sharedChromium = sync.OnceValues(func() (context.Context, error) {
	program, err := findChromium()
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(program), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // with its sandbox, Chromium refuses to run as root
		chromedp.WSURLReadTimeout(stepLimit))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	peers.AtExit(func() {
		stop()
		release()
	})
	return ctx, chromedp.Do(ctx)
})

// Open returns a new tab of desktop width, which is closed when the test ends.
// Without Chromium, the test ends as in [peers.Unavailable].
func Open(t testing.TB) *Tab {
	t.Helper()
	if _, err := findChromium(); err != nil {
		peers.Unavailable(t, "Chromium", "run .ci/install-peers chromium, or set WIDEROW_CHROMIUM to the program")
	}
	chromium, err := sharedChromium()
	if err != nil {
		t.Fatalf("start Chromium: %v", err)
	}
	ctx, closeTab := chromedp.NewContext(chromium, chromedp.WithNewBrowserContext())
	if err := chromedp.Do(ctx); err != nil {
		closeTab()
		t.Fatalf("open a tab: %v", err)
	}
	tab := &Tab{t: t, ctx: ctx}
	awaitFaults := tab.reportFaults()
	t.Cleanup(func() {
		defer closeTab()
		awaitFaults()
	})
	tab.Do(desktop)
	return tab
}

// reportFaults turns the page's faults into test errors. The function that it
// returns waits for those that are still on their way.
func (tab *Tab) reportFaults() (await func()) {
	const lastMessage = "widerow: end of the test"
	listening, stop := context.WithCancel(tab.ctx)
	messages, done := chromedp.Console(listening), make(chan struct{})
	go func() {
		defer close(done)
		for message, err := range messages {
			if err != nil || message.Text == lastMessage {
				return
			}
			if isFault(message) {
				tab.t.Errorf("the page reported: %s (%s)", message, message.URL)
			}
		}
	}()
	return func() {
		ctx, cancel := context.WithTimeout(tab.ctx, stepLimit)
		defer cancel()
		if chromedp.Do(ctx, chromedp.Evaluate[chromedp.Void](`console.info("`+lastMessage+`")`)) == nil {
			select {
			case <-done:
			case <-ctx.Done():
			}
		}
		stop()
		<-done
	}
}

func isFault(message chromedp.ConsoleMessage) bool {
	if message.Source == "network" { // tests visit error pages on purpose
		file, _, _ := strings.Cut(message.URL, "?")
		return path.Ext(file) == ".js" || path.Ext(file) == ".css"
	}
	return message.IsException() || message.Type == chromedp.ConsoleError
}
