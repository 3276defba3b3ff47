// Package webguard protects an HTTP server that has no logins from the web pages
// that its user happens to visit, and the store from net/http's recovery.
//
// Another site can reach a server on localhost in two ways. It can submit a form
// to it, which browsers mark as cross-origin. Or it can point a DNS name of its
// own at 127.0.0.1, which leaves that name in the Host header.
package webguard

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// privateSuffixes end the names that nobody can register in public DNS.
var privateSuffixes = []string{".localhost", ".local", ".internal", ".home.arpa"}

// Protect returns a handler that refuses, with 403, a browser's cross-origin
// writes and any request for a public DNS name that is not among hosts. The
// host "*" allows every name. Responses are marked so that browsers do not sniff
// or frame them, nor load them into another site.
//
// A panic in next ends the process: the storage engine panics with its locks
// held, so a server that recovered would hang. [http.ErrAbortHandler] passes.
func Protect(next http.Handler, hosts ...string) http.Handler {
	origins := http.NewCrossOriginProtection()
	allowed := make([]string, len(hosts))
	for i, host := range hosts {
		allowed[i] = hostName(host)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer exitOnPanic()
		header := w.Header()
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("X-Frame-Options", "DENY")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")

		if name := hostName(r.Host); !private(name) && !slices.Contains(allowed, name) && !slices.Contains(allowed, "*") {
			http.Error(w, fmt.Sprintf("Forbidden: this server does not answer to the name %q; use its IP address, or start it with --allow-host", name), http.StatusForbidden)
			return
		}
		if err := origins.Check(r); err != nil {
			http.Error(w, "Forbidden: "+err.Error()+"; send it from this server's own pages or from a program, and have any proxy pass the Host header on unchanged", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func hostName(hostPort string) string {
	return strings.TrimSuffix(strings.ToLower((&url.URL{Host: hostPort}).Hostname()), ".")
}

// private reports whether the name is out of another site's hands. Names
// without a dot, as containers have, are.
func private(name string) bool {
	if _, err := netip.ParseAddr(name); err == nil || !strings.Contains(name, ".") {
		return true
	}
	return slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) })
}

func exitOnPanic() {
	cause := recover()
	if cause == nil {
		return
	}
	if err, ok := cause.(error); ok && errors.Is(err, http.ErrAbortHandler) {
		panic(cause)
	}
	fmt.Fprintf(os.Stderr, "panic: %v\n\n%s", cause, debug.Stack())
	os.Exit(2) // as the runtime does
}
