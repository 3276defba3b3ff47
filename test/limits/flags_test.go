package limits

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/store"
)

const mebibyte = 1 << 20

// eachProtocol runs a test on a server of its own for each protocol.
func eachProtocol(t *testing.T, flags string, test func(t *testing.T, s *server, connect func() client)) {
	for name, connect := range protocols {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, strings.Fields("--memory --cache 16MiB "+flags)...)
			test(t, s, func() client { return connect(t, s) })
		})
	}
}

func refused(t *testing.T, what string, err error, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if says(err, text) {
			return
		}
	}
	t.Errorf("%s: got %v, want an error with one of %q", what, err, texts)
}

func TestSizes(t *testing.T) {
	eachProtocol(t, "--max-request 2MiB --max-row 3MiB", func(t *testing.T, s *server, connect func() client) {
		c, wide := connect(), s.create(t, "wide")
		check(t, c.put(wide, "r", make([]byte, mebibyte)))
		refused(t, "a large request", connect().put(wide, "r", make([]byte, 2*mebibyte+1)), "--max-request")

		for i := range 3 {
			check(t, c.get(wide, "r"))
			_, err := s.db.Mutate(t.Context(), wide.name, store.Put([]byte("r")).Set("f", []byte{byte(i)}, make([]byte, 900_000)))
			check(t, err)
		}
		refused(t, "a get of a large row", c.get(wide, "r"), "--max-row")
		refused(t, "a scan of a large row", c.scan(wide, "", "", 1), "--max-row")

		check(t, s.db.AlterTable(t.Context(), store.NewTable(wide.name, "f").With(store.AttrMaxCellSize, "1000").With(store.AttrMaxRowSize, "1000")))
		check(t, c.put(wide, "s", make([]byte, 900)))
		refused(t, "a large cell", c.put(wide, "s", make([]byte, 1000)), store.AttrMaxCellSize)
		refused(t, "a row past its table's limit", c.get(wide, "r"), store.AttrMaxRowSize)
	})
}

func TestFilters(t *testing.T) {
	eachProtocol(t, "--max-filter-depth 3 --regex-timeout 100ms", func(t *testing.T, s *server, connect func() client) {
		c, texts := connect(), s.create(t, "texts")
		check(t, c.put(texts, "r", []byte(strings.Repeat("a", 60))))
		check(t, c.scan(texts, "", "SKIP (WHILE (KeyOnlyFilter()))", 1))
		refused(t, "a deep filter", c.scan(texts, "", "SKIP (WHILE (SKIP (KeyOnlyFilter())))", 1), "nested more than 3 deep")
		refused(t, "a slow pattern", c.scan(texts, "", `ValueFilter(=, 'regexstring:^(a|a?)+\1b$')`, 1), "the limit is 100ms")
	})
}

func TestAPatternThatIsSlowOnEveryCellFails(t *testing.T) {
	s, put := serve(t, "--memory", "--regex-timeout", "500ms"), store.Put([]byte("r"))
	for i := range 20_000 {
		put = put.Set("f", fmt.Append(nil, i), []byte(strings.Repeat("a", 18)))
	}
	texts := s.create(t, "texts")
	_, err := s.db.Mutate(t.Context(), texts.name, put)
	check(t, err)
	err = newNativeClient(t, s).scan(texts, "", `ValueFilter(=, 'regexstring:^(a|a?)+\1b$')`, 1)
	refused(t, "the scan", err, "backtracks too much")
	t.Log(err)
}

func TestScannersAndConnections(t *testing.T) {
	const connections, scanners = 8, 5
	eachProtocol(t, fmt.Sprint("--max-connections ", connections, " --max-scanners ", scanners, " --scanner-timeout 1h"), func(t *testing.T, s *server, connect func() client) {
		c, rows := connect(), s.create(t, "rows")
		for _, row := range []string{"a", "b", "c"} {
			check(t, c.put(rows, row, nil))
		}
		for range scanners {
			check(t, c.scan(rows, "", "", 1))
		}
		err := c.scan(rows, "", "", 1)
		refused(t, "a scanner too many", err, "--max-scanners")
		refused(t, "its kind", err, "RegionTooBusyException", `Retry-After "1"`)

		admitted := 1
		for admitted <= connections && connect().get(rows, "a") == nil {
			admitted++
		}
		if admitted == 1 || admitted > connections {
			t.Errorf("%d connections were admitted, with a limit of %d", admitted, connections)
		}
		check(t, c.get(rows, "a"))
	})
}

// The hoarder is on REST, so this also shows that the protocols share one budget.
func TestOverloadIsRetryableAndPasses(t *testing.T) {
	eachProtocol(t, "--max-in-flight 1MiB --stall-timeout 6s", func(t *testing.T, s *server, connect func() client) {
		c, rows, large := connect(), s.create(t, "rows"), make([]byte, 200_000)
		check(t, c.put(rows, "large", large))
		for what, attempt := range map[string]func() error{
			"put":  func() error { return connect().put(rows, "large", large) },
			"get":  func() error { return c.get(rows, "large") },
			"scan": func() error { return c.scan(rows, "large", "", 1) },
		} {
			var err error
			eventually(t, "overload to refuse a "+what, func() bool {
				hoarder := s.halfSend(t)
				defer hoarder.Close()
				check(t, c.put(rows, "small", nil))
				err = attempt()
				return err != nil
			})
			refused(t, what, err, "--max-in-flight")
			refused(t, what, err, "try again")
			eventually(t, "the "+what+" to pass", func() bool { return attempt() == nil })
		}
	})
}

// halfSend starts a large request and never finishes it.
func (s *server) halfSend(t *testing.T) io.ReadCloser {
	socket := dial(t, s.rest)
	check(t, socket.SetDeadline(time.Now().Add(hang)))
	// The write fails if the server has refused the request already, which the callers allow for.
	_, _ = fmt.Fprintf(socket, "PUT /rows/r/f:q HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/octet-stream\r\nContent-Length: %d\r\n\r\n%s",
		4*mebibyte, make([]byte, 2*mebibyte))
	return socket
}

func TestAClientThatStopsSendingIsCutOff(t *testing.T) {
	s := serve(t, "--memory", "--stall-timeout", "1s")
	thrift := dial(t, s.thrift)
	check(t, thrift.SetDeadline(time.Now().Add(hang)))
	_, err := io.WriteString(thrift, "\x80\x01\x00\x01\x00\x00\x00\x03get\x00\x00\x00\x01\x0b")
	check(t, err)
	for protocol, socket := range map[string]io.Reader{"REST": s.halfSend(t), "Thrift": thrift} {
		answer := make([]byte, 1000)
		n, err := socket.Read(answer)
		if !strings.Contains(string(answer[:n]), "timeout") {
			t.Errorf("%s answered %q, %v", protocol, answer[:n], err)
		}
	}
}

func TestABodyThatIsNeitherSentNorNeededIsNotAwaitedForEver(t *testing.T) {
	socket := dial(t, serve(t, "--memory", "--stall-timeout", "1s").rest)
	check(t, socket.SetDeadline(time.Now().Add(hang)))
	_, err := io.WriteString(socket, "GET /version HTTP/1.1\r\nHost: localhost\r\nContent-Length: 10\r\n\r\n")
	check(t, err)
	answer, err := io.ReadAll(socket)
	if err != nil || !strings.HasPrefix(string(answer), "HTTP/1.1 200") {
		t.Errorf("got %q, %v; want an answer and a closed connection", answer, err)
	}
}
