package access

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/internal/testing/peers/browser"
	"github.com/widerow/widerow/store"
)

// exchange sends bytes, and returns all that the server answers before it hangs up.
func exchange(t testing.TB, addr, request string) string {
	t.Helper()
	socket, err := net.Dial("tcp", addr)
	check(t, err)
	defer socket.Close()
	check(t, socket.SetDeadline(time.Now().Add(hang)))
	_, err = io.WriteString(socket, request)
	check(t, err)
	_ = socket.(*net.TCPConn).CloseWrite() // the server may have hung up already
	answer, _ := io.ReadAll(socket)
	return string(answer)
}

func sized(text string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(text)))) + text
}

func post(host, path, headers, body string) string {
	return fmt.Sprintf("POST %s HTTP/1.1\r\nHost: %s\r\nConnection: close\r\n%sContent-Length: %d\r\n\r\n%s", path, host, headers, len(body), body)
}

// Each case also sends its call as a proper client would, to show that the call
// itself is sound.
func TestAnotherSiteCannotWrite(t *testing.T) {
	s := serve(t)
	db := open(t, "hbase://"+s.hbase)
	check(t, db.CreateTable(t.Context(), store.NewTable("t", "f")))
	regions, err := db.Regions(t.Context(), "t")
	check(t, err)

	mutation, cells := hbaserpc.EncodeMutation(store.Put([]byte("hbase")).Set("f", nil, []byte("v")), nil)
	nativePut := string(hbaserpc.AppendRequest(hbaserpc.AppendHello(nil, hbaserpc.ClientService, "test"),
		&pb.RequestHeader{CallId: new(uint32(1)), MethodName: new("Mutate")},
		&pb.MutateRequest{Region: hbaserpc.RegionNamed(regions[0].Name()), Mutation: mutation}, cells))
	thriftIncrement := "\x80\x01\x00\x01" + sized("atomicIncrement") + "\x00\x00\x00\x01" +
		"\x0b\x00\x01" + sized("t") + "\x0b\x00\x02" + sized("thrift") + "\x0b\x00\x03" + sized("f:n") + "\x0a\x00\x04\x00\x00\x00\x00\x00\x00\x00\x01\x00"
	const raw = "Content-Type: application/octet-stream\r\n"

	for _, tc := range []struct{ row, addr, hostile, proper string }{
		{"hbase", s.hbase, post(s.hbase, "/", "", nativePut), nativePut},
		{"thrift", s.thrift, post(s.thrift, "/", "", thriftIncrement), thriftIncrement},
		{"form", s.rest, post(s.rest, "/t/form/f:q", raw+"Origin: http://site.example\r\n", "v"), post(s.rest, "/t/form/f:q", raw, "v")},
		{"rebound", s.rest, post("site.example", "/t/rebound/f:q", raw+"Sec-Fetch-Site: same-origin\r\n", "v"), post(s.rest, "/t/rebound/f:q", raw, "v")},
	} {
		for _, request := range []string{tc.hostile, tc.proper} {
			answer := exchange(t, tc.addr, request)
			row, err := db.Get(t.Context(), "t", store.Get{Row: []byte(tc.row)})
			if check(t, err); row.Empty() != (request == tc.hostile) {
				t.Errorf("%q left %v, and was answered %q", request, row, answer)
			}
		}
	}
	for _, addr := range []string{s.rest, s.console} {
		wantText(t, "the answer to a rebound name", exchange(t, addr, "GET / HTTP/1.0\r\nHost: site.example\r\n\r\n"), "403 Forbidden")
	}

	t.Run("in a browser", func(t *testing.T) {
		// Creating a namespace takes no body, so a form can ask for it.
		site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			fmt.Fprintf(w, `<!doctype html><form method="post" enctype="text/plain" action="http://%s/namespaces/planted"><button>Go</button></form>`, s.rest)
		}))
		defer site.Close()
		tab := browser.Open(t)
		tab.Go(strings.Replace(site.URL, "127.0.0.1", "localhost", 1))
		status := tab.Follow("button")
		if _, err := db.Namespace(t.Context(), "planted"); status != http.StatusForbidden || err == nil {
			t.Errorf("the form got %d; the namespace: %v", status, cmp.Or[any](err, "created"))
		}
		wantText(t, "a proper client's answer", exchange(t, s.rest, post(s.rest, "/namespaces/planted", "", "")), "201 Created")
	})
}
