package indexes

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	apache "github.com/apache/thrift/lib/go/thrift"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/server/thrift/idl"
	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// protocol is one way to send a write.
type protocol struct {
	name string
	// takes reports whether it can say the write, given its row. Nil takes any.
	takes func(w write, row record) bool
	send  func(ctx context.Context, w write) error
	// alone says that nobody else may write meanwhile.
	alone bool
}

func except(missing ...action) func(write, record) bool {
	return func(w write, _ record) bool { return !slices.Contains(missing, w.action) }
}

func (s *site) protocols(java *peers.JavaProgram) []protocol {
	all := []protocol{
		{name: "typed", takes: typedTakes, send: func(ctx context.Context, w write) error { return sendTyped(ctx, s.db, s.prefix, w) }},
		{name: "typed through the port", takes: typedTakes, send: func(ctx context.Context, w write) error { return sendTyped(ctx, s.port, s.prefix, w) }},
		{name: "library", send: func(ctx context.Context, w write) error { return sendRaw(ctx, s.db, s.prefix, w) }},
		{name: "native", send: func(ctx context.Context, w write) error { return sendRaw(ctx, s.port, s.prefix, w) }},
		{name: "thrift", takes: except(putAndDelete, deleteVersion), send: s.sendThrift},
		{name: "rest", takes: except(putAndDelete, deleteVersion), send: s.sendREST},
		{name: "shell", takes: except(checkAndPut, putAndDelete, deleteFamily), send: s.sendShell},
		{name: "console", takes: consoleTakes, send: s.sendConsole},
		{name: "import", takes: importTakes, send: s.sendImport, alone: true},
	}
	if s.kind == onFolder {
		all = append(all, protocol{name: "bulk load", takes: loadTakes, send: s.sendLoad, alone: true})
	}
	if java != nil {
		all = append(all, protocol{name: "java", send: s.startJava(java)})
	}
	return all
}

// choose returns the protocols that can send a write.
func choose(from []protocol, w write, now state) []protocol {
	row := now[w.table][fmt.Sprint(w.id)]
	return slices.DeleteFunc(slices.Clone(from), func(p protocol) bool { return p.takes != nil && !p.takes(w, row) })
}

func (w write) change() store.Change {
	key, value := []byte(w.key), w.stored(w.value)
	family, qualifier := splitColumn(w.column)
	change := store.Change{Mutations: []store.Mutation{store.Put(key).Set(family, qualifier, value)}}
	switch first := &change.Mutations[0]; w.action {
	case putAt:
		*first = store.Put(key).SetAt(family, qualifier, w.stamp, value)
	case checkAndPut:
		change.If = &store.Condition{Family: family, Qualifier: qualifier, Op: filter.Equal, Value: w.stored(w.other)}
	case putAndDelete:
		family, qualifier := splitColumn(w.other)
		change.Mutations = append(change.Mutations, store.Delete(key).DeleteColumn(family, qualifier, cell.Latest))
	case increment:
		*first = store.Increment(key).Add(family, qualifier, w.amount())
	case appendTo:
		*first = store.Append(key).Set(family, qualifier, value)
	case deleteColumn:
		*first = store.Delete(key).DeleteColumn(family, qualifier, cell.Latest)
	case deleteVersion:
		*first = store.Delete(key).DeleteVersion(family, qualifier, cell.Latest)
	case deleteFamily:
		*first = store.Delete(key).DeleteFamily(family, cell.Latest)
	case deleteRow:
		*first = store.Delete(key)
	}
	return change
}

func sendRaw(ctx context.Context, db store.Store, prefix string, w write) (err error) {
	switch change := w.change(); {
	case change.If != nil || len(change.Mutations) > 1:
		_, err = db.Apply(ctx, prefix+w.table, change)
	case w.id%2 == 0:
		_, err = db.Batch(ctx, prefix+w.table, change.Mutations)
	default:
		_, err = db.Mutate(ctx, prefix+w.table, change.Mutations[0])
	}
	return err
}

func typedTakes(w write, row record) bool {
	changesRow := slices.Contains([]action{putAndDelete, increment, appendTo, deleteColumn}, w.action)
	return w.refusal == "" && (w.action == put || w.action == deleteRow || changesRow && row != nil)
}

// field returns a column's name in the typed layer.
func field(column string) string {
	family, qualifier := splitColumn(column)
	if family == "club" {
		return fmt.Sprintf("club[%s]", qualifier)
	}
	return string(qualifier)
}

func sendTyped(ctx context.Context, db store.Store, prefix string, w write) error {
	table, err := schema.Open[schema.Record](ctx, db, prefix+w.table)
	if err != nil {
		return err
	}
	name, value := field(w.column), any(w.value)
	family, qualifier := splitColumn(w.column)
	if family != "d" || w.column == age {
		value = w.amount()
	}
	switch w.action {
	case put:
		if err = table.Set(ctx, schema.Record{name: value}, w.id); !errors.Is(err, schema.ErrNotFound) {
			return err
		}
		if family == "club" {
			name, value = family, map[string]any{string(qualifier): value}
		}
		return table.Insert(ctx, schema.Record{"id": w.id, name: value})
	case putAndDelete:
		return table.Set(ctx, schema.Record{name: value, field(w.other): nil}, w.id)
	case deleteColumn:
		return table.Set(ctx, schema.Record{name: nil}, w.id)
	case increment:
		_, err = table.Add(ctx, name, w.amount(), w.id)
	case appendTo:
		_, err = table.Update(ctx, func(r *schema.Record) error {
			old, _ := (*r)[name].(string)
			(*r)[name] = old + w.value
			return nil
		}, w.id)
	default:
		err = table.Delete(ctx, w.id)
	}
	return err
}

func (s *site) sendThrift(ctx context.Context, w write) (err error) {
	transport := apache.NewTBufferedTransport(apache.NewTSocketConf(s.thrift, nil), 4096)
	if err := transport.Open(); err != nil {
		return err
	}
	defer transport.Close()
	client := idl.NewHbaseClientFactory(transport, apache.NewTBinaryProtocolFactoryConf(nil))
	table, key, m := s.prefix+w.table, []byte(w.key), &idl.Mutation{Column: w.column, Value: w.stored(w.value), WriteToWAL: true}
	switch family, _ := splitColumn(w.column); w.action {
	case put:
		err = client.MutateRow(ctx, table, key, []*idl.Mutation{m}, nil)
	case putAt:
		err = client.MutateRowTs(ctx, table, key, []*idl.Mutation{m}, w.stamp, nil)
	case checkAndPut:
		_, err = client.CheckAndPut(ctx, table, key, w.column, w.stored(w.other), m, nil)
	case increment:
		_, err = client.AtomicIncrement(ctx, table, key, w.column, w.amount())
	case appendTo:
		_, err = client.Append(ctx, &idl.Append{Table: table, Row: key, Columns: []string{w.column}, Values: [][]byte{m.Value}})
	case deleteColumn:
		err = client.DeleteAll(ctx, table, key, w.column, nil)
	case deleteFamily:
		err = client.DeleteAll(ctx, table, key, family, nil)
	default:
		err = client.DeleteAllRow(ctx, table, key, nil)
	}
	return err
}

// request follows no redirect, and keeps no connection that a restart could break.
func request(ctx context.Context, method, address, contentType string, body []byte) (status int, text string, err error) {
	r := must(http.NewRequestWithContext(ctx, method, "http://"+address, bytes.NewReader(body)))
	r.Header.Set("Content-Type", contentType)
	r.Close = true
	response, err := http.DefaultTransport.RoundTrip(r)
	if err != nil {
		return 0, "", err
	}
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	return response.StatusCode, string(page), err
}

func (s *site) sendREST(ctx context.Context, w write) error {
	method, path := http.MethodPut, fmt.Sprintf("%s/%s%s/%s", s.rest, s.prefix, w.table, w.key)
	cells := []map[string]any{{"column": []byte(w.column), "$": w.stored(w.value)}}
	switch family, _ := splitColumn(w.column); w.action {
	case putAt:
		cells[0]["timestamp"] = w.stamp
	case checkAndPut:
		path, cells = path+"?check=put", append(cells, map[string]any{"column": []byte(w.column), "$": w.stored(w.other)})
	case increment:
		path, cells[0]["$"] = path+"?check=increment", []byte(w.value)
	case appendTo:
		path += "?check=append"
	case deleteColumn:
		method, path = http.MethodDelete, path+"/"+w.column
	case deleteFamily:
		method, path = http.MethodDelete, path+"/"+family
	case deleteRow:
		method = http.MethodDelete
	}
	var body []byte
	if method == http.MethodPut {
		body = must(json.Marshal(map[string]any{"Row": []any{map[string]any{"key": []byte(w.key), "Cell": cells}}}))
	}
	status, text, err := request(ctx, method, path, "application/json", body)
	switch {
	case status >= http.StatusInternalServerError:
		return fmt.Errorf("status %d, which invites a retry", status)
	case status >= http.StatusBadRequest:
		return fmt.Errorf("status %d: %s", status, text)
	}
	return err
}

func (s *site) sendShell(ctx context.Context, w write) error {
	var value strings.Builder
	for _, b := range w.stored(w.value) {
		fmt.Fprintf(&value, `\x%02X`, b)
	}
	statement := strings.NewReplacer(
		"ROW", fmt.Sprintf("'%s%s', '%s'", s.prefix, w.table, w.key), "COLUMN", "'"+w.column+"'",
		"VALUE", `"`+value.String()+`"`, "STAMP", fmt.Sprint(w.stamp), "AMOUNT", w.value,
	).Replace(map[action]string{
		put: "put ROW, COLUMN, VALUE", putAt: "put ROW, COLUMN, VALUE, STAMP",
		increment: "incr ROW, COLUMN, AMOUNT", appendTo: "append ROW, COLUMN, VALUE",
		deleteColumn: "deleteall ROW, COLUMN", deleteVersion: "delete ROW, COLUMN", deleteRow: "deleteall ROW",
	}[w.action])
	_, err := s.try(ctx, statement, "shell", "-n")
	return err
}

func consoleTakes(w write, row record) bool {
	switch w.action {
	case put:
		return row != nil && (w.refusal == "" || w.column == age)
	case deleteColumn, deleteVersion:
		return row.value(w.column) != ""
	}
	return w.action == deleteRow && row != nil
}

var (
	hiddenInput = regexp.MustCompile(`type="hidden" name="([^"]*)" value="([^"]*)"`)
	// A refusal stands on the page of its cell, whose title names the column.
	problemText = regexp.MustCompile(`(?s)<title>.*?</title>|role="alert">.*?</p>`)
)

// hiddenInputs returns the first of each name.
func hiddenInputs(page string) url.Values {
	form := url.Values{}
	for _, input := range slices.Backward(hiddenInput.FindAllStringSubmatch(page, -1)) {
		form.Set(input[1], html.UnescapeString(input[2]))
	}
	return form
}

// sendConsole opens the cell's page and sends one of its forms, agreeing to what it asks.
func (s *site) sendConsole(ctx context.Context, w write) error {
	base, at := s.console+"/tables/"+s.prefix+w.table, "?"+url.Values{"key": {w.key}, "column": {w.column}}.Encode()
	_, page, err := request(ctx, http.MethodGet, base+"/cell"+at, "", nil)
	path, form := "/cell/delete", url.Values{}
	switch inputs := hiddenInputs(page); w.action {
	case put:
		path, form = "/cell", url.Values{"seen": inputs["seen"], "value": {w.value}}
	case deleteVersion:
		form["timestamp"] = inputs["timestamp"]
	case deleteRow:
		path = "/row/delete"
	}
	const mostQuestions = 3
	for asked := 0; err == nil; asked++ {
		var status int
		status, page, err = request(ctx, http.MethodPost, base+path+at, "application/x-www-form-urlencoded", []byte(form.Encode()))
		if status == http.StatusSeeOther {
			return nil
		} else if err == nil && (status != http.StatusOK || asked == mostQuestions) {
			return fmt.Errorf("status %d: %s", status, html.UnescapeString(strings.Join(problemText.FindAllString(page, -1), " ")))
		}
		form = hiddenInputs(page)
	}
	return err
}

func importTakes(w write, _ record) bool {
	return w.action == put && (w.refusal == "" || w.column == age) && !strings.HasPrefix(w.column, "club:")
}

func (s *site) sendImport(ctx context.Context, w write) error {
	_, err := s.try(ctx, "", "import", s.file("rows.csv", fmt.Sprintf("id,%s\n%d,%s\n", field(w.column), w.id, w.value)), "--table", s.prefix+w.table)
	return err
}

func loadTakes(w write, _ record) bool {
	return slices.Contains([]action{put, putAt, putAndDelete, deleteColumn, deleteFamily}, w.action)
}

func (s *site) sendLoad(ctx context.Context, w write) error {
	return load(ctx, s.db, w)
}

func load(ctx context.Context, db store.Store, w write) error {
	row, now := cell.Row{Key: []byte(w.key)}, time.Now().UnixMilli()
	for _, m := range w.change().Mutations {
		for _, c := range m.Cells {
			if c.Timestamp == cell.Latest {
				c.Timestamp = now
			}
			row.Cells = append(row.Cells, c)
		}
	}
	slices.SortFunc(row.Cells, cell.Compare)
	l, err := db.(store.BulkLoader).BulkLoad(ctx)
	if err != nil {
		return err
	}
	if err = l.Add(w.table, row); err == nil {
		err = l.Commit()
	}
	return errors.Join(err, l.Close())
}

// compileJava returns nil, after a subtest that says why, if HBase's client is not installed.
func compileJava(t *testing.T) *peers.JavaProgram {
	installed := false
	t.Run("Java client", func(t *testing.T) { installed = peers.Classpath(t, peers.ClientJars) != "" })
	if !installed {
		return nil
	}
	return peers.CompileJava(t, peers.ClientJars, "java/Writer.java")
}

// startJava starts a client of the native port, which stays through restarts of the server.
func (s *site) startJava(program *peers.JavaProgram) func(context.Context, write) error {
	cmd := program.Command(s, s.native, "Writer")
	cmd.Stderr = os.Stderr
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	check(s, cmd.Start())
	s.Cleanup(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	var turn sync.Mutex
	return func(_ context.Context, w write) error {
		turn.Lock()
		defer turn.Unlock()
		other := w.stored(w.other)
		if w.action == putAndDelete {
			other = []byte(w.other)
		}
		fmt.Fprintf(in, "%s %s%s %s %s %x %x %d\n", w.action, s.prefix, w.table, w.key, w.column, w.stored(w.value), other, w.stamp)
		answer, err := out.ReadString('\n')
		if err == nil && answer != "ok\n" {
			return errors.New(strings.TrimSpace(answer))
		}
		return err
	}
}
