package browser

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
)

func TestMain(m *testing.M) { peers.Main(m) }

// witness keeps the errors that would have failed a test.
type witness struct {
	testing.TB
	mu     sync.Mutex
	errors string
}

func (w *witness) Errorf(format string, args ...any) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.errors += fmt.Sprintf(format+"\n", args...)
}

func TestAPagesFaultsFailTheTest(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'")
		switch r.URL.Path {
		case "/":
			fmt.Fprint(w, `<!doctype html><meta charset=utf-8><form action=/faulty><input name=q><button>查找</button></form>`)
		case "/faulty":
			fmt.Fprint(w, `<!doctype html><link rel=stylesheet href=missing.css><script src=throws.js></script><script>1</script><p>no viewport`)
		case "/throws.js":
			fmt.Fprint(w, `throw new Error("on purpose")`)
		default:
			w.Header().Set("Content-Type", "text/css")
			w.WriteHeader(http.StatusNotFound)
		}
	}))
	defer server.Close()

	w := new(witness)
	t.Run("visit", func(t *testing.T) {
		w.TB = t
		tab := Open(w)
		tab.Go(server.URL)
		tab.Fill("[name=q]", "风机")
		tab.FollowText("查找")
		if got := Eval[string](tab, "decodeURI(location.search)"); got != "?q=风机" {
			t.Errorf("the form sent %q", got)
		}
		tab.Want("p", "no viewport")
		tab.Screenshot("faulty")
	})
	if w.Skipped() {
		t.SkipNow()
	}
	for _, want := range []string{"on purpose", "Content Security Policy", "missing.css", "wide on a phone"} {
		if !strings.Contains(w.errors, want) {
			t.Errorf("no error mentions %q:\n%s", want, w.errors)
		}
	}
}
