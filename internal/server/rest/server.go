// Package rest serves a store over the HTTP interface of HBase's REST gateway, in
// JSON, XML and raw bytes.
package rest

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/internal/server/webguard"
	"github.com/widerow/widerow/store"
)

const headerLimit = time.Minute

// Options adjusts a gateway. The zero value is usable.
type Options struct {
	Log *slog.Logger
	// RegionServer is the host:port reported for an embedded store and its
	// regions. The default is the gateway's own address.
	RegionServer string
	// Hosts are the public DNS names to answer to, as for [webguard.Protect].
	Hosts []string
}

// Serve answers the listener's clients until ctx ends. It closes the listener,
// and has stopped using the store when it returns.
func Serve(ctx context.Context, listener net.Listener, db store.Store, opts Options) error {
	log := cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	h := newHandler(db, cmp.Or(opts.RegionServer, listener.Addr().String()), log)
	defer h.scanners.CloseAll()

	calls, abandonCalls := context.WithCancel(context.WithoutCancel(ctx))
	var connections sync.WaitGroup
	server := &http.Server{
		Handler:           webguard.Protect(h, opts.Hosts...),
		ReadHeaderTimeout: headerLimit,
		ErrorLog:          slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		BaseContext:       func(net.Listener) context.Context { return calls },
		// Server.Close does not wait for handlers.
		ConnState: func(_ net.Conn, state http.ConnState) {
			if state == http.StateNew {
				connections.Add(1)
			} else if state == http.StateClosed {
				connections.Done()
			}
		},
	}
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	err := server.Serve(gateway.Limit(listener, gateway.MaxConnections, log))

	grace, endGrace := context.WithTimeout(calls, gateway.ShutdownGrace)
	defer endGrace()
	_ = server.Shutdown(grace)
	abandonCalls()
	_ = server.Close()
	connections.Wait()
	if ctx.Err() != nil {
		return nil
	}
	return fmt.Errorf("REST gateway: %w", err)
}

// handler translates requests for the store.
type handler struct {
	db           store.Store
	scanners     *gateway.Scanners[scannerSettings]
	regionServer string
	log          *slog.Logger
}

func newHandler(db store.Store, regionServer string, log *slog.Logger) *handler {
	return &handler{db: db, scanners: gateway.NewScanners[scannerSettings](db), regionServer: regionServer, log: log}
}

// call is one request and its response.
type call struct {
	*handler
	ctx   context.Context
	w     http.ResponseWriter
	r     *http.Request
	query url.Values
	// subject is the table or namespace that the path names.
	subject string
	// path holds the segments that routing has not used, still escaped.
	path []string
}

// resource maps the methods that a path allows to what they do.
type resource map[string]func(*call) error

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	// Whatever a browser makes of stored bytes, they run nothing.
	w.Header().Set("Content-Security-Policy", "default-src 'none'; sandbox")
	w.Header().Set("Cache-Control", "no-cache")
	c := &call{handler: h, ctx: r.Context(), w: w, r: r}
	if err := c.serve(); err != nil {
		c.fail(err)
	}
}

func (c *call) serve() (err error) {
	// Filters hold semicolons, which Go would take for a mistaken separator.
	if c.query, err = url.ParseQuery(strings.ReplaceAll(c.r.URL.RawQuery, ";", "%3B")); err != nil {
		return store.Invalidf("query: %w", err)
	}
	// The path is split before it is decoded, and never cleaned as ServeMux
	// would: a row key may hold a slash, or be "..".
	rawPath := cmp.Or(c.r.URL.RawPath, c.r.URL.EscapedPath())
	target, err := c.route(strings.Split(strings.Trim(rawPath, "/"), "/"))
	if err != nil {
		return err
	}
	method := c.r.Method
	if method == http.MethodHead {
		method = http.MethodGet
	}
	act, ok := target[method]
	if !ok {
		allowed := strings.Join(slices.Sorted(maps.Keys(target)), ", ")
		c.w.Header().Set("Allow", allowed)
		return statusErrorf(http.StatusMethodNotAllowed, "this path takes %s", allowed)
	}
	return act(c)
}

var errNoRoute = statusErrorf(http.StatusNotFound, "no such path; a table has /schema, /regions, /exists, /multiget, /scanner, /* and /ROW")

func readOnly(get func(*call) error) resource { return resource{http.MethodGet: get} }

func (c *call) route(path []string) (resource, error) {
	switch strings.Join(path, "/") {
	case "":
		return readOnly((*call).listTables), nil
	case "version", "version/rest":
		return readOnly((*call).gatewayVersion), nil
	case "version/cluster":
		return readOnly((*call).clusterVersion), nil
	case "status/cluster":
		return readOnly((*call).clusterStatus), nil
	case "namespaces":
		return readOnly((*call).listNamespaces), nil
	}
	if len(path) < 2 {
		return nil, errNoRoute
	}
	if path[0] == "namespaces" {
		return c.routeNamespace(path[1], path[2:])
	}
	return c.routeTable(path[0], path[1:])
}

func (c *call) routeNamespace(name string, path []string) (_ resource, err error) {
	if c.subject, err = url.PathUnescape(name); err != nil {
		return nil, store.Invalidf("namespace: %w", err)
	}
	switch strings.Join(path, "/") {
	case "":
		return resource{
			http.MethodGet: (*call).getNamespace, http.MethodPost: (*call).createNamespace,
			http.MethodPut: (*call).alterNamespace, http.MethodDelete: (*call).dropNamespace,
		}, nil
	case "tables":
		return readOnly((*call).listNamespaceTables), nil
	}
	return nil, errNoRoute
}

func (c *call) routeTable(name string, path []string) (resource, error) {
	table, err := url.PathUnescape(name)
	if err != nil {
		return nil, store.Invalidf("table: %w", err)
	}
	if err := store.CheckTableName(table); err != nil {
		return nil, err
	}
	c.subject, c.path = store.CanonicalName(table), path[1:]
	switch first, alone := path[0], len(path) == 1; {
	case first == "schema" && alone:
		return resource{
			http.MethodGet: (*call).getSchema, http.MethodPut: (*call).replaceSchema,
			http.MethodPost: (*call).updateSchema, http.MethodDelete: (*call).dropTable,
		}, nil
	case first == "regions" && alone:
		return readOnly((*call).listRegions), nil
	case first == "exists" && alone:
		return readOnly((*call).tableExists), nil
	case first == "multiget" && len(path) <= 2:
		return readOnly((*call).multiget), nil
	case first == "scanner" && alone:
		return resource{http.MethodPut: (*call).openScanner, http.MethodPost: (*call).openScanner}, nil
	case first == "scanner" && len(path) == 2:
		return resource{http.MethodGet: (*call).fetch, http.MethodDelete: (*call).closeScanner}, nil
	case slices.Contains([]string{"schema", "regions", "exists", "multiget", "scanner"}, first):
		return nil, errNoRoute
	case strings.HasSuffix(first, "*") && alone:
		c.path = path
		return readOnly((*call).scan), nil
	}
	c.path = path
	return resource{
		http.MethodGet: (*call).getRows, http.MethodPut: (*call).writeRows,
		http.MethodPost: (*call).writeRows, http.MethodDelete: (*call).deleteRow,
	}, nil
}
