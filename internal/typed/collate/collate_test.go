package collate

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"
)

func named(t testing.TB, name string) *Collation {
	c, err := Named(name)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestKnownComparisons(t *testing.T) {
	for _, test := range []struct {
		collation, a, b string
		want            int
	}{
		{"utf8mb4_0900_ai_ci", "Zoë", "ZOE", 0},
		{"utf8mb4_0900_ai_ci", "a", "a ", -1},
		{"utf8mb4_0900_ai_ci", "Straße", "strasse", 0},
		{"utf8mb4_general_ci", "Straße", "strase  ", 0},
		{"utf8mb4_general_ci", "😀", "😁", 0},
		{"UTF8_BIN", "a", "a\t", 1},
		{"utf8mb4_bin", "a", "A", 1},
		{"utf8mb4_uca1400_ai_ci", "и\u0306", "Й", 0},
		{"latin1_swedish_ci", "Å", "z", 1},
		{"latin1_swedish_ci", "中", "文", -1},
		{"gbk_chinese_ci", "中", "阿", 1},
	} {
		c := named(t, test.collation)
		if got := bytes.Compare(c.AppendKey(nil, test.a), c.AppendKey(nil, test.b)); got != test.want {
			t.Errorf("%s: %q against %q is %d, want %d", c, test.a, test.b, got, test.want)
		}
	}
}

func TestOtherCollationsAreRefusedWithTheList(t *testing.T) {
	_, err := Named("utf8mb4_turkish_ci")
	if err == nil || !strings.Contains(err.Error(), `"utf8mb4_turkish_ci"`) || !strings.Contains(err.Error(), "gbk_chinese_ci") {
		t.Errorf("got %v", err)
	}
}

func TestContractionsShortenAPrefixOnlyWhereTheyMust(t *testing.T) {
	c := named(t, "utf8mb4_uca1400_ai_ci")
	for prefix, weights := range map[string]int{"hell": 4, "мир": 3, "ми": 1, "เ": 0} {
		if got := len(c.KeyPrefix(prefix)) / 2; got != weights {
			t.Errorf("%q narrows by %d weights, want %d", prefix, got, weights)
		}
	}
}

// Stored indexes hold keys, so whatever changes this digest needs a new version.
func TestKeysChangeOnlyWithTheVersion(t *testing.T) {
	digest := sha256.New()
	for _, c := range all() {
		if c.table != nil {
			digest.Write(unpacked(t, c.id))
		}
		digest.Write(c.AppendKey([]byte(c.ID()), strings.Join(alphabets, " ")))
	}
	if got, want := fmt.Sprintf("%d %.8x", version, digest.Sum(nil)), "1 cf0a98bd507bf9bb"; got != want {
		t.Errorf("version and digest are %s, want %s", got, want)
	}
}

func FuzzKeysShowTheirEndAndKeepTheirPrefix(f *testing.F) {
	for _, alphabet := range alphabets {
		f.Add(alphabet, " \t")
		f.Add("a ", alphabet)
	}
	f.Fuzz(func(t *testing.T, start, rest string) {
		if !utf8.ValidString(start) || !utf8.ValidString(rest) {
			return
		}
		for _, c := range all() {
			key := c.AppendKey(nil, start+rest)
			if n, ok := c.KeyLength(append(key, rest...)); !ok || n != len(key) {
				t.Errorf("%s: the key %X seems to have %d bytes", c, key, n)
			}
			if _, ok := c.KeyLength(key[:len(key)-1]); ok {
				t.Errorf("%s: the key %X seems whole without its last byte", c, key)
			}
			if !bytes.HasPrefix(key, c.KeyPrefix(start)) {
				t.Errorf("%s: the key of %+q lacks the prefix of %+q", c, start+rest, start)
			}
		}
	})
}

func BenchmarkKey(b *testing.B) {
	c := named(b, "utf8mb4_0900_ai_ci")
	var key []byte
	for b.Loop() {
		key = c.AppendKey(key[:0], "Zoë Müller 电热水壶")
	}
}

func BenchmarkLoad(b *testing.B) {
	for b.Loop() {
		load("utf8mb4_0900_ai_ci")
	}
}
