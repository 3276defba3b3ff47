package rest

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/widerow/widerow/store"
)

func escapeEveryByte(b []byte) string {
	var text strings.Builder
	for _, c := range b {
		fmt.Fprintf(&text, "%%%02X", c)
	}
	return text.String()
}

func isText(b []byte) bool { return utf8.Valid(b) && !slices.Contains(b, 0) }

func FuzzPathReachesAnyCell(f *testing.F) {
	f.Add([]byte("a,b/c*"), []byte("x:y,z/"))
	f.Add([]byte("订单 +%41"), []byte("?#"))
	f.Add([]byte("\xff\xfe"), []byte("\xfb"))
	f.Add([]byte(".."), []byte("."))
	db := newStore(f)
	s := newServer(f, db)
	f.Fuzz(func(t *testing.T, row, qualifier []byte) {
		if store.CheckRowKey(row) != nil || len(qualifier) == 0 {
			t.Skip()
		}
		value := fmt.Appendf(nil, "%q %q", row, qualifier)
		_, err := db.Mutate(t.Context(), "t", store.Put(row).Set("f", qualifier, value))
		must(t, err)
		encode := base64.RawURLEncoding.EncodeToString
		paths := []string{"/t/" + encode(row) + "/" + encode(append([]byte("f:"), qualifier...)) + "?e=b64"}
		if isText(row) && isText(qualifier) {
			paths = append(paths, "/t/"+escapeEveryByte(row)+"/f:"+escapeEveryByte(qualifier))
		}
		for _, path := range paths {
			if got := do(s, "GET "+path, "", "Accept", "application/octet-stream"); got.Code != http.StatusOK || got.Body.String() != string(value) {
				t.Errorf("%s gives %d %q, want %s", path, got.Code, got.Body, value)
			}
		}
	})
}
