// Package javaregex runs patterns of java.util.regex, as Java 17 reads them.
//
// The engine, regexp2, speaks the .NET dialect, in which many constructs look the
// same and mean something else. So nothing is passed through: each pattern is
// parsed and written out again with explicit character sets and anchors, and what
// has no translation is refused.
package javaregex

import (
	"fmt"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"

	"github.com/widerow/widerow/filter"
)

const (
	maxPattern     = 64 << 10
	maxTranslation = 4 << 20
	maxNesting     = 100
	matchTimeout   = 5 * time.Second
	cacheSize      = 64
)

// Pattern is a compiled pattern. It is safe for concurrent use.
type Pattern struct {
	source string
	re     *regexp2.Regexp
}

type cacheKey struct {
	pattern string
	flags   filter.RegexFlags
	timeout time.Duration
}

// cache spares each get, and each region of a scan, a compilation of its own.
var cache = struct {
	sync.Mutex
	patterns map[cacheKey]*Pattern
}{patterns: map[cacheKey]*Pattern{}}

// Compile reads a pattern.
func Compile(pattern string, flags filter.RegexFlags) (*Pattern, error) {
	return CompileWithin(pattern, flags, matchTimeout)
}

// CompileWithin is [Compile] with another time limit for each match.
func CompileWithin(pattern string, flags filter.RegexFlags, timeout time.Duration) (*Pattern, error) {
	key := cacheKey{pattern, flags, timeout}
	cache.Lock()
	p := cache.patterns[key]
	cache.Unlock()
	if p != nil {
		return p, nil
	}
	p, err := compile(pattern, flags)
	if err != nil {
		return nil, fmt.Errorf("regular expression %.200q: %w", pattern, err)
	}
	p.re.MatchTimeout = timeout
	cache.Lock()
	defer cache.Unlock()
	if len(cache.patterns) >= cacheSize {
		clear(cache.patterns)
	}
	cache.patterns[key] = p
	return p, nil
}

func compile(pattern string, flags filter.RegexFlags) (*Pattern, error) {
	if len(pattern) > maxPattern {
		return nil, fmt.Errorf("it has %d bytes, and the limit is %d", len(pattern), maxPattern)
	}
	translation, err := translate(pattern, flags)
	if err != nil {
		return nil, err
	}
	re, err := regexp2.Compile(translation)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = matchTimeout
	return &Pattern{source: pattern, re: re}, nil
}

// Find reports whether the pattern occurs anywhere in the text.
func (p *Pattern) Find(text []rune) (bool, error) {
	found, err := p.re.MatchRunes(text)
	if err != nil {
		// The engine's message holds the whole cell and the translated pattern.
		return false, fmt.Errorf("regular expression %.200q backtracks too much on a text of %d characters (the limit is %v); avoid nested repeats such as (a+)+",
			p.source, len(text), p.re.MatchTimeout)
	}
	return found, nil
}
