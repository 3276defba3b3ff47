package ruby

import (
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

func wordSet(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

var (
	keywords    = wordSet("if unless elsif else end then do while until for in and or")
	unsupported = wordSet("def class module begin rescue ensure case when yield return lambda proc redo retry alias undef super self")
	loops       = wordSet("each each_with_index times upto downto step")
)

// Parser reads statements one at a time.
type Parser struct {
	lexer
	token token
	// variables holds the names assigned so far: as in Ruby, "x -1" subtracts
	// from a variable but passes an argument to a command.
	variables map[string]bool
	nesting   int
	// inHeader is set where "do" belongs to an enclosing loop or command.
	inHeader bool
}

// NewParser returns a parser for the interpreter's next statements. readLine
// returns a line without its line feed, and then [io.EOF].
func (in *Interpreter) NewParser(readLine func() (string, error)) *Parser {
	p := &Parser{lexer: lexer{readLine: readLine}, variables: map[string]bool{}}
	for name := range in.globals.values {
		p.variables[name] = true
	}
	return p
}

// Lines returns a function that gives a [Parser] the lines of text.
func Lines(text string) func() (string, error) {
	return func() (line string, err error) {
		if text == "" {
			return "", io.EOF
		}
		line, text, _ = strings.Cut(text, "\n")
		return line, nil
	}
}

// Incomplete reports whether text stops in the middle of a statement.
func (in *Interpreter) Incomplete(text string) bool {
	for p := in.NewParser(Lines(text)); ; {
		if _, err := p.Next(); err != nil {
			return errors.Is(err, ErrIncomplete)
		}
	}
}

// SkipLine notes that someone else has consumed a line of the input.
func (p *Parser) SkipLine() { p.pos.Line++ }

// Next returns the next statement, or [io.EOF]. It reads no further than the
// statement's last line. After an error the parser is of no more use.
func (p *Parser) Next() (s Statement, err error) {
	defer func() {
		switch fault := recover().(type) {
		case nil:
		case *Error:
			err = fault
		default:
			panic(fault)
		}
	}()
	for first := true; first || p.token.kind == tokenNewline; first = false {
		p.bytes, p.tokens = 0, 0
		p.advance()
	}
	if p.token.kind == tokenEnd {
		return Statement{}, io.EOF
	}
	root := p.statement()
	if p.token.kind != tokenNewline && p.token.kind != tokenEnd {
		p.unexpected()
	}
	return Statement{root}, nil
}

func (p *Parser) advance() { p.token = p.next() }

// is reports whether the current token is one of the operators or keywords.
func (p *Parser) is(texts ...string) bool {
	return (p.token.kind == tokenOperator || p.token.kind == tokenName) && slices.Contains(texts, p.token.text)
}

func (p *Parser) accept(texts ...string) bool {
	found := p.is(texts...)
	if found {
		p.advance()
	}
	return found
}

func (p *Parser) skipNewlines() {
	for p.token.kind == tokenNewline {
		p.advance()
	}
}

// continueLine passes an operator or a comma, after which a statement goes on.
func (p *Parser) continueLine() {
	last := p.token
	p.advance()
	if p.skipNewlines(); p.token.kind == tokenEnd {
		fail(last.pos, "%w after %q", ErrIncomplete, last.text)
	}
}

func (p *Parser) require(closer string, opener token) {
	switch {
	case p.token.kind == tokenEnd:
		fail(opener.pos, "%w before the %q that closes this %q", ErrIncomplete, closer, opener.text)
	case !p.is(closer):
		fail(p.token.pos, "unexpected %s; expected the %q that closes the %q of line %d%s",
			p.token.describe(), closer, opener.text, opener.pos.Line, p.hint())
	}
}

func (p *Parser) close(closer string, opener token) {
	p.require(closer, opener)
	p.advance()
}

func (p *Parser) unexpected() {
	fail(p.token.pos, "unexpected %s%s", p.token.describe(), p.hint())
}

func (p *Parser) hint() string {
	switch {
	case p.is("/", "=~"):
		return "; write a pattern as a string, such as 'user.*'"
	case p.is("."):
		return "; to continue a line, put the dot at the end of the line before"
	case p.is("="):
		return "; an option is written NAME => value"
	case p.is("<<"):
		return "; here-documents are not supported"
	case p.token.kind == tokenQuote || p.token.kind == tokenNumber || p.is("{"):
		return "; is a comma missing before it?"
	}
	return ""
}

func (t token) describe() string {
	switch t.kind {
	case tokenEnd, tokenNewline:
		return "end of line"
	case tokenQuote:
		return "string"
	}
	return strconv.Quote(t.text)
}

// nest counts one level of nesting until the returned function is called.
func (p *Parser) nest() func() {
	if p.nesting++; p.nesting > MaxNesting {
		fail(p.token.pos, "nested more than %d deep", MaxNesting)
	}
	return func() { p.nesting-- }
}

// withHeader sets inHeader until the returned function is called.
func (p *Parser) withHeader(inHeader bool) func() {
	outer := p.inHeader
	p.inHeader = inHeader
	return func() { p.inHeader = outer }
}

// enclose begins a bracketed part, inside which "do" is free again.
func (p *Parser) enclose() func() { return p.withHeader(false) }

// statements reads up to the word or bracket that ends a body.
func (p *Parser) statements() node {
	defer p.enclose()()
	n := &sequenceNode{Position: p.token.pos}
	atEnd := func() bool { return p.token.kind == tokenEnd || p.is("end", "else", "elsif", "}", ")") }
	for p.skipNewlines(); !atEnd(); p.skipNewlines() {
		n.steps = append(n.steps, p.statement())
		if p.token.kind != tokenNewline && !atEnd() {
			p.unexpected()
		}
	}
	return n
}

func (p *Parser) statement() node {
	n := p.condition()
	for p.is("if", "unless", "while", "until") {
		word := p.token
		p.continueLine()
		condition := negateFor(word, p.condition())
		if word.text == "if" || word.text == "unless" {
			n = &ifNode{word.pos, condition, n, &literalNode{word.pos, nil}}
		} else {
			n = &whileNode{word.pos, condition, n}
		}
	}
	return n
}

func negateFor(word token, condition node) node {
	if word.text == "unless" || word.text == "until" {
		return &callNode{Position: word.pos, receiver: condition, name: "!"}
	}
	return condition
}

func (p *Parser) condition() node {
	n := p.expression()
	for p.is("and", "or") {
		word := p.token
		p.continueLine()
		n = &logicNode{word.pos, n, p.expression(), word.text == "or"}
	}
	return n
}

// header reads what follows if, while or in, up to the body.
func (p *Parser) header() node {
	defer p.withHeader(true)()
	p.continueLine()
	n := p.condition()
	if !p.accept("then", "do") && p.token.kind != tokenNewline {
		p.unexpected()
	}
	return n
}

func (p *Parser) ifStatement() node {
	opener := p.token
	n := p.branches()
	p.close("end", opener)
	return n
}

func (p *Parser) branches() node {
	defer p.nest()()
	word := p.token
	n := &ifNode{Position: word.pos, condition: negateFor(word, p.header())}
	n.then = p.statements()
	switch {
	case p.is("elsif"):
		n.otherwise = p.branches()
	case p.accept("else"):
		n.otherwise = p.statements()
	default:
		n.otherwise = &literalNode{word.pos, nil}
	}
	return n
}

func (p *Parser) whileLoop() node {
	word := p.token
	n := &whileNode{word.pos, negateFor(word, p.header()), p.statements()}
	p.close("end", word)
	return n
}

func (p *Parser) forLoop() node {
	word := p.token
	p.advance()
	n := &forNode{Position: word.pos}
	n.params = p.parameters()
	if !p.is("in") {
		p.unexpected()
	}
	n.over = p.header()
	n.body = p.statements()
	p.close("end", word)
	return n
}

func (p *Parser) parameters() (names []string) {
	for more := true; more; more = p.accept(",") {
		if p.token.kind != tokenName || keywords[p.token.text] {
			p.unexpected()
		}
		names = append(names, p.token.text)
		p.variables[p.token.text] = true
		p.advance()
	}
	return names
}

// block reads the block of a call, if one follows.
func (p *Parser) block() *blockNode {
	opener, closer := p.token, "}"
	if p.is("do") && !p.inHeader {
		closer = "end"
	} else if !p.is("{") {
		return nil
	}
	p.advance()
	p.skipNewlines()
	b := &blockNode{}
	if bar := p.token; p.accept("|") {
		b.params = p.parameters()
		p.close("|", bar)
	}
	b.body = p.statements()
	p.close(closer, opener)
	return b
}
