package javaregex

import (
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/filter"
)

// What patterns match is tested against Java, in internal/testing/storetest.

var refused = map[string]string{
	`*a`:               "repeats nothing",
	`a**`:              "repeats nothing",
	`a{,2}`:            "starts no count",
	`(a`:               "not closed",
	`a)`:               "closes no group",
	`[a`:               "not closed",
	`[z-a]`:            "runs backwards",
	`[a&&]`:            "on each side",
	`a\`:               "ends with a backslash",
	`\X`:               `\X is not supported`,
	`\xZZ`:             "bad character code",
	`\x{110000}`:       "bad character code",
	`\2(a)`:            "no earlier group",
	`\k<x>`:            "no earlier group",
	`(?U)\w`:           "(?U is not supported",
	`(?#note)`:         "(?# is not supported",
	`\p{InGreek}`:      "use a category",
	`\p{IsAlphabetic}`: "use a category",
	`\p{L`:             "is missing",

	strings.Repeat("(", 10_000):       "nested",
	strings.Repeat("[", 10_000):       "nested",
	strings.Repeat("a", maxPattern+1): "the limit",
	strings.Repeat(`\pL`, 1000):       "too many",
}

func TestUntranslatablePatternsAreRefused(t *testing.T) {
	for pattern, want := range refused {
		if _, err := Compile(pattern, 0); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.20q): %v; want an error about %q", pattern, err, want)
		}
	}
	if _, err := Compile("a", 256); err == nil {
		t.Error("UNICODE_CHARACTER_CLASS was ignored")
	}
}

func TestRunawayMatchIsStopped(t *testing.T) {
	p, err := compile(`^(a|a?)+\1b$`, 0)
	if err != nil {
		t.Fatal(err)
	}
	p.re.MatchTimeout = time.Millisecond
	if _, err := p.Find([]rune(strings.Repeat("a", 100) + "cb")); err == nil || !strings.Contains(err.Error(), "backtracks too much") {
		t.Errorf("got error %v, want the time limit's", err)
	}
}

// FuzzCompile checks that no pattern panics, and that any text is found as a literal.
func FuzzCompile(f *testing.F) {
	for pattern := range refused {
		f.Add(pattern[:min(len(pattern), 300)], uint8(0))
	}
	f.Add(`^(?<x>[a-z&&[^b]]++)\k<x>\Q(\E(?i:\p{IsHan}|\u4E2D){1,2}?$`, uint8(filter.Multiline|filter.Comments))
	f.Fuzz(func(t *testing.T, text string, bits uint8) {
		if len(text) > 1000 {
			t.Skip()
		}
		flags := filter.RegexFlags(bits) & knownFlags
		_, _ = compile(text, flags)
		p, err := compile(text, flags|filter.Literal)
		if err != nil {
			t.Fatal(err)
		}
		if found, err := p.Find([]rune("<" + text + ">")); err != nil || !found {
			t.Errorf("%q with flags %d is not found in itself (error: %v)", text, flags, err)
		}
	})
}
