package console

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

const (
	// An address may try freeGuesses wrong passwords, and then one in each guessPause.
	freeGuesses = 5
	guessPause  = 10 * time.Second
	// Beyond maxGuessers addresses at once, the others share one allowance.
	maxGuessers = 256
)

// guesses limits how fast each address can try passwords.
type guesses struct {
	mu        sync.Mutex
	byAddress map[netip.Prefix]*rate.Limiter
}

// check returns 200 for the right password, 401 for a wrong one, and 429 for
// any that comes too soon after wrong ones.
func (g *guesses) check(now time.Time, remoteAddr, given, password string) (status int) {
	// Digests have one length, so the time taken does not tell the password's.
	a, b := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(password))
	g.mu.Lock()
	defer g.mu.Unlock()
	switch allowance := g.allowance(now, remoteAddr); {
	case allowance.TokensAt(now) < 1:
		return http.StatusTooManyRequests
	case subtle.ConstantTimeCompare(a[:], b[:]) == 1:
		return http.StatusOK
	default:
		allowance.AllowN(now, 1)
		return http.StatusUnauthorized
	}
}

func (g *guesses) allowance(now time.Time, remoteAddr string) *rate.Limiter {
	remote, _ := netip.ParseAddrPort(remoteAddr)
	address := remote.Addr().Unmap()
	source, _ := address.Prefix(min(address.BitLen(), 64)) // one IPv6 host has a whole /64
	maps.DeleteFunc(g.byAddress, func(_ netip.Prefix, l *rate.Limiter) bool { return l.TokensAt(now) >= freeGuesses })
	if g.byAddress[source] == nil && len(g.byAddress) >= maxGuessers {
		source = netip.Prefix{}
	}
	if g.byAddress == nil {
		g.byAddress = map[netip.Prefix]*rate.Limiter{}
	}
	if g.byAddress[source] == nil {
		g.byAddress[source] = rate.NewLimiter(rate.Every(guessPause), freeGuesses)
	}
	return g.byAddress[source]
}

func (s *Server) checkPassword(w http.ResponseWriter, r *http.Request, given string) (status int) {
	switch status = s.guesses.check(time.Now(), r.RemoteAddr, given, s.options.Password); status {
	case http.StatusUnauthorized:
		s.log.Warn("wrong console password", "client", r.RemoteAddr)
	case http.StatusTooManyRequests:
		w.Header().Set("Retry-After", fmt.Sprint(guessPause.Seconds()))
	}
	return status
}

func (c *call) admitted() bool {
	return c.options.Password == "" || c.session != ""
}

// signedIn asks for the password first. A form's page for that sends the form again with it.
func signedIn(h handler) handler {
	return func(c *call) error {
		given, tried := c.r.PostForm["password"]
		c.r.PostForm.Del("password")
		switch {
		case c.admitted():
			return h(c)
		case c.r.Method != http.MethodPost:
			return c.redirect("/sign-in?next=" + url.QueryEscape(c.r.URL.RequestURI()))
		}
		status, refusal := http.StatusUnauthorized, "You are signed out, so nothing was changed yet. Sign in, and your form goes on as you filled it in."
		if tried {
			status, refusal = c.tryPassword(given[0])
		}
		if status == http.StatusOK {
			return h(c)
		}
		return c.showWith(status, "signin", "Sign in", signInPage{c.r.PostForm, refusal})
	}
}

type signInPage struct {
	Form    url.Values // to send with the password
	Refusal string
}

// tryPassword starts a new session if the status is 200.
func (c *call) tryPassword(given string) (status int, refusal string) {
	switch status = c.checkPassword(c.w, c.r, given); status {
	case http.StatusOK:
		c.sessions.end(c.session)
		c.session = c.sessions.start(time.Now(), c.w)
		return status, ""
	case http.StatusTooManyRequests:
		return status, "Too many wrong passwords. Wait " + formatSpan(guessPause) + ", and try again."
	}
	return status, "That is not the password."
}

// ownPage matches the addresses that no browser takes for another site's.
var ownPage = regexp.MustCompile(`^/([a-z][^\\\x00-\x20]*|\?[^\x00-\x20]*)?$`)

func (c *call) pageAfterSignIn() string {
	if next := c.param("next"); ownPage.MatchString(next) {
		return next
	}
	return "/"
}

func (c *call) showSignIn() error {
	if c.admitted() {
		return c.redirect(c.pageAfterSignIn())
	}
	return c.show("signin", "Sign in", signInPage{})
}

func (c *call) signIn() error {
	if c.options.Password != "" {
		if status, refusal := c.tryPassword(c.r.PostForm.Get("password")); status != http.StatusOK {
			return c.showWith(status, "signin", "Sign in", signInPage{Refusal: refusal})
		}
	}
	return c.redirect(c.pageAfterSignIn())
}

func (c *call) signOut() error {
	c.sessions.end(c.session)
	return c.redirect("/sign-in")
}
