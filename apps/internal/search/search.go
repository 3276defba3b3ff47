// Package search decides whether a name is one that somebody is looking for.
package search

import (
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// word ends where Chinese begins or stops, since people type no space there.
var word = regexp.MustCompile(`\p{Han}+|[^\p{Han}\s]+`)

// Words returns the words of a text in lower case, with full-width letters made plain.
func Words(text string) []string {
	return word.FindAllString(strings.ToLower(norm.NFKC.String(text)), -1)
}

// Fold returns a name as its [Words] are looked for in it.
func Fold(name string) string { return strings.Join(Words(name), "") }

// Matches reports whether each word, in any order, is a part of one of the names.
func Matches(words []string, names ...string) bool {
	var folded strings.Builder
	for _, name := range names {
		folded.WriteString(Fold(name) + " ")
	}
	return !slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(folded.String(), word) })
}
