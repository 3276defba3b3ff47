package javaregex

import (
	"regexp"
	"strings"
	"testing"
)

// sharedSyntax means the same in Java and in Go, on the characters of sharedText.
var (
	sharedSyntax = strings.Fields(`a b B 1 中 - . * + ? | ( ) (?: (?i: ^ $ {2} {1,2} {0,} [ab] [^a] [a-c1] [\d-] [^\w] \d \D \w \W \s \S \. \x61 \A \z \Qa.\E \p{Lo}`)
	sharedText   = []string{"a", "b", "B", "c", "1", "中", "-", ".", " "}
)

func spell(choices []byte, pieces []string) string {
	var text strings.Builder
	for _, choice := range choices[:min(len(choices), 12)] {
		text.WriteString(pieces[int(choice)%len(pieces)])
	}
	return text.String()
}

func FuzzTranslationAgreesWithGo(f *testing.F) {
	f.Add([]byte{15, 11, 0, 10, 4, 12, 8, 16}, []byte{0, 5})
	f.Add([]byte{14, 21, 12, 17, 35}, []byte{2, 3, 0, 7})
	f.Fuzz(func(t *testing.T, patternChoices, textChoices []byte) {
		pattern, text := spell(patternChoices, sharedSyntax), spell(textChoices, sharedText)
		judge, judgeErr := regexp.Compile(pattern)
		p, err := compile(pattern, 0)
		if judgeErr != nil || err != nil {
			return
		}
		if found, err := p.Find([]rune(text)); err == nil && found != judge.MatchString(text) {
			t.Errorf("%s is found in %q: %v, but not so by Go", pattern, text, found)
		}
	})
}
