package filter

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2"
	"github.com/alecthomas/participle/v2/lexer"
)

// maxText is the longest text that [Parse] reads.
const maxText = 1 << 20

// SyntaxError reports where and why a text is not a filter.
type SyntaxError struct {
	Column  int // in characters from the start of the text, from 1
	Message string
}

func (e *SyntaxError) Error() string {
	return fmt.Sprintf("filter, column %d: %s", e.Column, e.Message)
}

// The grammar, loosest operator first.
type (
	orNode struct {
		Members []andNode `parser:"@@ ('OR' @@)*"`
	}
	andNode struct {
		Members []termNode `parser:"@@ ('AND' @@)*"`
	}
	termNode struct {
		Pos      lexer.Position
		Wrappers []string  `parser:"@('SKIP' | 'WHILE')*"`
		Group    *orNode   `parser:"( '(' @@ ')'"`
		Call     *callNode `parser:"| @@ )"`
	}
	callNode struct {
		Pos  lexer.Position
		Name string    `parser:"@Word '('"`
		Args []argNode `parser:"(@@ ','?)* ')'"` // HBase does not insist on the commas
	}
	argNode struct {
		Pos  lexer.Position
		Text string `parser:"@(Quoted | Word | Operator)"`
	}
)

var (
	tokens = lexer.MustSimple([]lexer.SimpleRule{
		{Name: "space", Pattern: `[\s\x{A0}\x{3000}\x{FEFF}]+`},
		{Name: "Quoted", Pattern: `'(?:[^']|'')*'`},
		{Name: "Keyword", Pattern: `(?:AND|OR|SKIP|WHILE)\b`},
		{Name: "Word", Pattern: `[\p{L}\p{N}_.:+-]+`},
		{Name: "Operator", Pattern: `[<>=!]+`},
		{Name: "Other", Pattern: `(?s).`},
	})
	grammar = participle.MustBuild[orNode](participle.Lexer(tokens), participle.UseLookahead(0))
)

// Parse reads HBase's filter language, as used by its shell and gateways:
//
//	PrefixFilter('2024') AND (ValueFilter(=, 'substring:wind') OR SKIP KeyOnlyFilter())
//
// Quoted text is taken byte for byte, with a doubled quote for a quote. An error
// is a [*SyntaxError].
func Parse(text string) (Filter, error) {
	p := parser{text: text}
	if p.checkSize(); p.err != nil {
		return nil, p.err
	}
	tree, err := grammar.ParseString("", text)
	if err != nil {
		p.explain(err)
		return nil, p.err
	}
	f := p.or(tree, 1)
	if p.err != nil {
		return nil, p.err
	}
	return f, nil
}

// parser turns a syntax tree into filters, and keeps the first error.
type parser struct {
	text string
	err  error
}

func (p *parser) failf(offset int, format string, args ...any) {
	if p.err == nil {
		p.err = &SyntaxError{Column: utf8.RuneCountInString(p.text[:offset]) + 1, Message: fmt.Sprintf(format, args...)}
	}
}

// checkSize bounds the recursion of the grammar before it starts.
func (p *parser) checkSize() {
	if len(p.text) > maxText {
		p.failf(0, "the text has %d bytes, and the limit is %d", len(p.text), maxText)
		return
	}
	depth, quoted := 0, false
	for i := range len(p.text) {
		switch c := p.text[i]; {
		case c == '\'':
			quoted = !quoted
		case c == ')' && !quoted:
			depth--
		case c == '(' && !quoted:
			depth++
			p.checkDepth(i, depth)
		}
	}
}

func (p *parser) checkDepth(offset, depth int) {
	if depth > MaxDepth {
		p.failf(offset, "filters are nested more than %d deep; write a run of one operator without parentheses", MaxDepth)
	}
}

func (p *parser) explain(err error) {
	offset := 0
	if located, ok := errors.AsType[participle.Error](err); ok {
		offset = located.Position().Offset
	}
	rest := p.text[offset:]
	found := "the end"
	if lex, err := tokens.LexString("", rest); err == nil && rest != "" {
		token, _ := lex.Next() // the last rule matches anything
		rest, found = token.Value, fmt.Sprintf("%.40q", token.Value)
	}
	p.failf(offset, "did not expect %s; %s", found, remedy(p.text[:offset], rest))
}

// remedy guesses what was meant, from the unexpected token and the text before it.
func remedy(before, token string) string {
	before = strings.TrimSpace(before)
	switch {
	case token == "'":
		return "close the quote, and write '' for a quote inside it"
	case strings.Contains(`"“”‘’`+"`", token) && token != "":
		return "put text in plain single quotes, as in PrefixFilter('abc')"
	case strings.Contains("（），", token) && token != "":
		return "use the ASCII forms of parentheses and commas"
	case slices.Contains([]string{"and", "or", "&", "|"}, strings.ToLower(token)) && strings.HasSuffix(before, ")"):
		return "join filters with AND or OR, in upper case"
	case strings.HasSuffix(strings.ToLower(before), "skip") || strings.HasSuffix(strings.ToLower(before), "while"):
		return "write SKIP or WHILE in upper case, before a filter"
	case token == "" && strings.Count(before, "(") > strings.Count(before, ")"):
		return `add the missing ")"`
	case token == ")" && strings.Count(before, "(") <= strings.Count(before, ")"):
		return `it closes no "("`
	case token != "" && strings.HasSuffix(before, ")"):
		return "put AND or OR between two filters"
	}
	return "write a filter as its name and arguments, as in KeyOnlyFilter() or ValueFilter(=, 'binary:abc')"
}

func (p *parser) or(node *orNode, depth int) Filter {
	if len(node.Members) == 1 {
		return p.and(&node.Members[0], depth)
	}
	list := make(Or, len(node.Members))
	for i := range node.Members {
		list[i] = p.and(&node.Members[i], depth+1)
	}
	return list
}

func (p *parser) and(node *andNode, depth int) Filter {
	if len(node.Members) == 1 {
		return p.term(&node.Members[0], depth)
	}
	list := make(And, len(node.Members))
	for i := range node.Members {
		list[i] = p.term(&node.Members[i], depth+1)
	}
	return list
}

func (p *parser) term(node *termNode, depth int) (f Filter) {
	depth += len(node.Wrappers)
	p.checkDepth(node.Pos.Offset, depth)
	if node.Group != nil {
		f = p.or(node.Group, depth)
	} else {
		f = p.call(node.Call)
	}
	for _, wrapper := range slices.Backward(node.Wrappers) {
		if wrapper == "SKIP" {
			f = Skip{f}
		} else {
			f = WhileMatch{f}
		}
	}
	return f
}
