package gateways

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/store"
)

// TestREST runs the transcript and the npm client together, so that HBase's
// gateway starts only once.
func TestREST(t *testing.T) {
	t.Parallel()
	script := readTranscript(t, "testdata/rest.txt")
	run := func(t *testing.T, db store.Store, addr string, play func(*testing.T, string, client)) {
		t.Run("transcript", func(t *testing.T) {
			namespace := peers.UniqueName("rest")
			dropNamespace(t, db, namespace)
			play(t, namespace, restClient(addr))
		})
		t.Run("npm client", func(t *testing.T) {
			_, port, err := net.SplitHostPort(addr)
			check(t, err)
			if output := peers.Output(t, peers.NodeHBase(t, "clients/node_hbase.js", port, peers.UniqueName("npm"))); output != "all done\n" {
				t.Errorf("the client stopped early: %q", output)
			}
		})
	}
	t.Run("widerow", func(t *testing.T) {
		db := memoryStore(t)
		run(t, db, serveREST(t, db), script.checkWiderow)
	})
	t.Run("widerow in front of HBase", func(t *testing.T) {
		db := realHBase(t)
		run(t, db, serveREST(t, db), script.checkWiderow)
	})
	t.Run("HBase", func(t *testing.T) {
		run(t, realHBase(t), peers.HBaseREST(t, peers.HBase(t).Addr()), script.checkHBase)
	})
}

var (
	mediaTypes = map[string]string{"json": "application/json", "xml": "text/xml", "text": "text/plain", "raw": "application/octet-stream"}
	scannerID  = regexp.MustCompile(`/scanner/\w+$`)
)

// restClient takes "METHOD PATH [FORMAT] [Header:value]... [< BODY]". FORMAT is
// both sent and accepted, and is json unless given. In a body, 'text' is a JSON
// string that holds text. The path SCANNER is the last Location received.
func restClient(addr string) client {
	scanner := ""
	return func(t *testing.T, line string) string {
		head, body, _ := strings.Cut(line, " < ")
		words := strings.Fields(head)
		url := "http://" + addr + words[1]
		if query, ok := strings.CutPrefix(words[1], "SCANNER"); ok {
			url = scanner + query
		}
		if parts := strings.Split(body, "'"); len(parts) == 3 {
			body = parts[0] + strconv.Quote(parts[1]) + parts[2]
		}
		request, err := http.NewRequestWithContext(t.Context(), words[0], url, strings.NewReader(body))
		check(t, err)
		for _, word := range append([]string{"json"}, words[2:]...) {
			if name, value, isHeader := strings.Cut(word, ":"); isHeader {
				request.Header.Set(name, value)
			} else {
				request.Header.Set("Accept", mediaTypes[word])
				request.Header.Set("Content-Type", mediaTypes[word])
			}
		}
		if body == "" {
			request.Header.Del("Content-Type")
		}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		if location := response.Header.Get("Location"); scannerID.MatchString(location) {
			scanner = location
			return fmt.Sprint(response.StatusCode, " ", scannerID.ReplaceAllString(location, "/scanner/ID"))
		}
		return describeResponse(t, response)
	}
}

// describeResponse leaves out the wording of errors, and the order of members and attributes.
func describeResponse(t *testing.T, response *http.Response) string {
	body, err := io.ReadAll(response.Body)
	check(t, err)
	description := strconv.Itoa(response.StatusCode)
	if response.StatusCode != http.StatusOK {
		return description
	}
	for _, name := range []string{"X-Row", "X-Column", "X-Timestamp"} {
		if value := response.Header.Get(name); value != "" {
			description += fmt.Sprintf(" %s=%q", name, value)
		}
	}
	switch media, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type")); {
	case len(body) == 0:
		return description
	case media == mediaTypes["json"]:
		return description + " " + canonicalJSON(t, body)
	case media == mediaTypes["xml"]:
		return description + " " + canonicalXML(t, body)
	default:
		return fmt.Sprintf("%s %s %q", description, media, body)
	}
}

// fileTracker is a setting that HBase's master adds to every table.
const fileTracker = "hbase.store.file-tracker.impl"

func canonicalJSON(t *testing.T, body []byte) string {
	var document any
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.UseNumber()
	check(t, decoder.Decode(&document))
	if members, ok := document.(map[string]any); ok {
		delete(members, fileTracker)
	}
	text, err := json.Marshal(document)
	check(t, err)
	return string(text)
}

func canonicalXML(t *testing.T, body []byte) string {
	var text strings.Builder
	decoder, encoder := xml.NewDecoder(bytes.NewReader(body)), xml.NewEncoder(&text)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			check(t, encoder.Close())
			return text.String()
		}
		check(t, err)
		switch element := token.(type) {
		case xml.ProcInst:
			continue
		case xml.StartElement:
			element.Attr = slices.DeleteFunc(element.Attr, func(a xml.Attr) bool { return a.Name.Local == fileTracker })
			slices.SortFunc(element.Attr, func(a, b xml.Attr) int { return strings.Compare(a.Name.Local, b.Name.Local) })
			token = element
		}
		check(t, encoder.EncodeToken(token))
	}
}
