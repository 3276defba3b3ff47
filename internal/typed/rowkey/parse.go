package rowkey

import (
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/typed/value"
)

const stepNames = "pad N, signed N, width N, date PATTERN, millis, java, ordered, desc, reverse, md5 N, salt N or mod N"

// The greatest argument of each step that takes a number.
var stepLimits = map[form]int{padded: 40, signed: 20, fixed: 4096, hashed: 32, salted: 256, modulo: 256}

// ParseLiteral reads text in which \xNN stands for a byte.
func ParseLiteral(text string) ([]byte, error) {
	pieces := strings.Split(text, `\x`)
	literal := []byte(pieces[0])
	for _, piece := range pieces[1:] {
		b, err := hex.DecodeString(piece[:min(2, len(piece))])
		if err != nil || len(b) != 1 {
			return nil, fmt.Errorf(`in %q, \x needs two hex digits`, text)
		}
		literal = append(append(literal, b...), piece[2:]...)
	}
	return literal, nil
}

func parsePart(source string) (*part, error) {
	p := &part{source: source}
	words := strings.Split(source, "|")
	for name := range strings.SplitSeq(words[0], ",") {
		if name = strings.TrimSpace(name); name == "" {
			return nil, fmt.Errorf("{%s} lacks a field's name", source)
		}
		p.names = append(p.names, name)
	}
	for _, step := range words[1:] {
		name, argument, _ := strings.Cut(strings.TrimSpace(step), " ")
		argument = strings.TrimSpace(argument)
		if err := p.addStep(name, argument); err != nil {
			return nil, fmt.Errorf("{%s}: %w", source, err)
		}
		p.steps += "|" + name + " " + argument
	}
	switch {
	case len(p.names) > 1 && p.form != hashed && p.form != salted:
		return nil, fmt.Errorf("{%s}: only md5 and salt take several fields", source)
	case p.derived() && (p.descending || p.reversed):
		return nil, fmt.Errorf("{%s}: a hash takes no other step", source)
	}
	return p, nil
}

func (p *part) addStep(name, argument string) (err error) {
	step := form(name)
	limit, numbered := stepLimits[step]
	switch {
	case name == "desc" && argument == "":
		p.descending = true
		return nil
	case name == "reverse" && argument == "":
		p.reversed = true
		return nil
	case p.form != plain:
		return fmt.Errorf("%q cannot follow %s; only desc and reverse can", name, p.form)
	case numbered:
		if p.size, err = strconv.Atoi(argument); err != nil || p.size < 1 || p.size > limit {
			return fmt.Errorf("%s takes a number from 1 to %d", name, limit)
		}
	case step == dated:
		p.pattern, err = value.ParsePattern(argument)
	case argument != "" || step != millis && step != java && step != ordered:
		return fmt.Errorf("unknown step %q; use %s", strings.TrimSpace(name+" "+argument), stepNames)
	}
	p.form = step
	return err
}

func (p *part) impliedType() value.Type {
	switch {
	case p.form == dated:
		return p.pattern.Type()
	case p.form == millis:
		return value.Type{Kind: value.Timestamp, Scale: 3}
	case p.form == padded || p.form == signed || p.form == java || p.descending:
		return value.Type{Kind: value.Int64}
	}
	return value.Type{Kind: value.String}
}

// settle checks the steps against the field's type and works out the width.
func (p *part) settle() error {
	t, fits := p.typ, true
	switch p.form {
	case plain:
		if p.descending {
			p.width, fits = longDigits, t.Integer() || t.Dated()
		} else if t.Dated() {
			p.width = len(t.AppendOrdered(nil, zeroOf(t)))
		}
	case padded:
		p.width, fits = p.size, t.Integer()
	case signed:
		p.width, fits = p.size, t.Signed() && !p.descending && !p.reversed
	case fixed:
		p.width, fits = p.size, t.Verbatim() && !p.descending
	case dated:
		p.width, fits = p.pattern.Width(), t.Dated()
	case millis:
		p.width, fits = millisDigits, t.Dated()
	case java:
		p.width, fits = t.Width(), t.Integer() && (!p.descending || t.Width() == 8) || t.Dated()
		if t.Dated() {
			p.width = 8
		}
	case hashed:
		p.width = p.size
	case salted, modulo:
		p.width, fits = len(strconv.Itoa(p.size-1)), p.form == salted || t.Integer()
	case ordered:
		fits = !p.reversed
	}
	switch {
	case !fits:
		return fmt.Errorf("these steps do not suit the type %v; declare the field's type under fields, or use ordered", t)
	case t.Kind == value.Decimal && t.Precision == 0:
		return errors.New("a decimal in a key needs a scale, as in decimal(10,2)")
	}
	return nil
}

func zeroOf(dated value.Type) any {
	v, _ := dated.Parse("0000-00-00")
	return v
}
