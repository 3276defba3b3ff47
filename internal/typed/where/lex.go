package where

import (
	"encoding/hex"
	"fmt"
	"regexp"
	"strings"
)

type kind uint8

const (
	end    kind = iota
	word        // a keyword or a field
	name        // a field in backticks
	quoted      // a string
	binary      // bytes in hex
	number      // also a date without quotes
	symbol
)

type token struct {
	kind   kind
	text   string
	offset int
}

var tokenSyntax = regexp.MustCompile(`^[\s\p{Z}]*(?:` +
	`([xX]'[^']*'|0x\w*)` +
	`|([\pL_$][\pL\pN\pM_$.]*)` +
	"|(`(?:[^`]|``)*`)" +
	`|('(?:[^']|'')*'|"(?:[^"]|"")*")` +
	`|([-+]?\.?\d[\w.:+/-]*)` +
	`|(<=|>=|<>|!=|==|[=<>()\[\],?])` +
	`|$)`)

// tokenKinds has the kind of each group in tokenSyntax after the first.
var tokenKinds = []kind{word, name, quoted, number, symbol}

func lex(text string) (tokens []token, err error) {
	for offset := 0; ; {
		groups := tokenSyntax.FindStringSubmatch(text[offset:])
		if groups == nil {
			return nil, fmt.Errorf("cannot read %.20q: close each quote, use plain ' for text, and join tests with and, or, not", strings.TrimSpace(text[offset:]))
		}
		t := token{offset: offset}
		offset += len(groups[0])
		for i, group := range groups[2:] {
			if group != "" {
				t.kind, t.text = tokenKinds[i], group
			}
		}
		if t.kind == name || t.kind == quoted {
			quote := t.text[:1]
			t.text = strings.ReplaceAll(t.text[1:len(t.text)-1], quote+quote, quote)
		}
		if digits := groups[1]; digits != "" {
			raw, err := hex.DecodeString(strings.TrimSuffix(digits[2:], "'"))
			if err != nil {
				return nil, fmt.Errorf("%.20s needs pairs of hex digits", digits)
			}
			t.kind, t.text = binary, string(raw)
		}
		if tokens = append(tokens, t); t.kind == end {
			return tokens, nil
		}
	}
}
