package rowkey

import (
	"math"
	"testing"

	"github.com/widerow/widerow/internal/typed/value"
)

func TestSignedKeysAreReadableAndSortAsNumbers(t *testing.T) {
	r, err := Parse("{n|signed 20}", map[string]value.Type{})
	if err != nil {
		t.Fatal(err)
	}
	spelled := map[int64]string{math.MinInt64: "-0776627963145224192", -1: "-9999999999999999999", 42: "00000000000000000042"}
	last := ""
	for _, n := range []int64{math.MinInt64, -10, -9, -1, 0, 9, 10, 42, math.MaxInt64} {
		key, err := r.Append(nil, []any{n})
		back := []any{nil}
		if err != nil || r.Decode(back, key) != nil || back[0] != n || string(key) <= last || spelled[n] != "" && spelled[n] != string(key) {
			t.Errorf("%d gives %q (%v) after %q, and reads back as %v", n, key, err, last, back[0])
		}
		last = string(key)
	}
	narrow, _ := Parse("{n|signed 3}", map[string]value.Type{})
	for n, fits := range map[int64]bool{-101: false, -100: true, 999: true, 1000: false} {
		if _, err := narrow.Append(nil, []any{n}); (err == nil) != fits {
			t.Errorf("%d in three characters: %v", n, err)
		}
	}
}
