package layout

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/widerow/widerow/internal/typed/value"
)

// maxNodes stops aliases from making a small file into a huge schema.
const maxNodes = 2_000_000

// parser walks YAML nodes and keeps the first fault. It reads nodes, not
// structs, to keep the order of tables and columns and the line of each.
type parser struct {
	err   error
	nodes int
}

// settings maps each key that a mapping may have to what reads its value.
type settings map[string]func(*yaml.Node)

func (p *parser) fail(n *yaml.Node, format string, args ...any) {
	if p.err == nil {
		p.err = &lineError{n.Line, fmt.Errorf(format, args...)}
	}
}

func (p *parser) resolve(n *yaml.Node) *yaml.Node {
	if p.nodes++; p.nodes > maxNodes {
		p.fail(n, "the file expands to more than %d items; use fewer aliases", maxNodes)
	}
	return cmp.Or(n.Alias, n)
}

func (p *parser) each(n *yaml.Node, visit func(name, n *yaml.Node)) {
	if n.Kind != yaml.MappingNode {
		if n.Tag != "!!null" {
			p.fail(n, `expected entries of the form "name: value"`)
		}
		return
	}
	seen := map[string]bool{}
	for i := 0; i < len(n.Content) && p.err == nil; i += 2 {
		name, entry := p.resolve(n.Content[i]), p.resolve(n.Content[i+1])
		if seen[p.scalar(name)] {
			p.fail(name, "%q appears twice; remove or rename one", name.Value)
		}
		seen[name.Value] = true
		// Within braces, YAML cuts decimal(10,2) at its comma.
		if strings.HasPrefix(strings.ToLower(entry.Value), "decimal(") && !strings.HasSuffix(entry.Value, ")") && i+2 < len(n.Content) {
			whole := *entry
			whole.Value += "," + n.Content[i+2].Value
			entry, i = &whole, i+2
		}
		visit(name, entry)
	}
}

func (p *parser) settings(n *yaml.Node, what string, known settings) {
	p.each(n, func(name, n *yaml.Node) {
		if read := known[name.Value]; read != nil {
			read(n)
		} else {
			p.fail(name, "unknown key %q; %s takes %s", name.Value, what, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	})
}

// items returns a list's elements; anything else is a list of itself.
func (p *parser) items(n *yaml.Node) (items []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		items = append(items, p.resolve(item))
	}
	return items
}

func (p *parser) scalar(n *yaml.Node) string {
	if n.Kind != yaml.ScalarNode || n.Value == "" {
		p.fail(n, `expected one value; put it in quotes if it starts with a brace, as in "{id}"`)
	}
	return n.Value
}

func (p *parser) choice(n *yaml.Node, choices ...string) string {
	word := strings.ToLower(p.scalar(n))
	if !slices.Contains(choices, word) {
		p.fail(n, "%q is not one of %s", n.Value, strings.Join(choices, ", "))
	}
	return word
}

func (p *parser) text(s *string) func(*yaml.Node) {
	return func(n *yaml.Node) { *s = p.scalar(n) }
}

func (p *parser) flag(b *bool) func(*yaml.Node) {
	return func(n *yaml.Node) {
		word := p.choice(n, "true", "false", "yes", "no")
		*b = word == "true" || word == "yes"
	}
}

func (p *parser) encoding(e *value.Encoding) func(*yaml.Node) {
	return func(n *yaml.Node) {
		*e = value.Encoding(p.choice(n, string(value.Text), string(value.Java), string(value.Millis)))
	}
}

func (p *parser) number(i *int) func(*yaml.Node) {
	return func(n *yaml.Node) {
		number, err := strconv.ParseInt(p.scalar(n), 10, 32)
		if *i = int(number); err != nil || number < 1 {
			p.fail(n, "%q is not a whole number from 1 up", n.Value)
		}
	}
}

func (p *parser) list(list *[]string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		for _, item := range p.items(n) {
			*list = append(*list, p.scalar(item))
		}
	}
}

func (p *parser) dictionary(m *map[string]string) func(*yaml.Node) {
	return func(n *yaml.Node) {
		*m = map[string]string{}
		p.each(n, func(name, n *yaml.Node) { (*m)[name.Value] = p.scalar(n) })
	}
}

var durationUnits = map[string]int64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400}

func (p *parser) duration(d *time.Duration) func(*yaml.Node) {
	return func(n *yaml.Node) {
		digits := strings.TrimRight(p.scalar(n), "smhd")
		count, err := strconv.ParseInt(digits, 10, 32)
		seconds := count * durationUnits[n.Value[len(digits):]]
		if *d = time.Duration(seconds) * time.Second; err != nil || seconds < 1 || seconds >= math.MaxInt32 {
			p.fail(n, "%q is not a time to live; write 90s, 15m, 12h or 365d, below 68 years", n.Value)
		}
	}
}

func formatTTL(d time.Duration) string {
	seconds := int64(d / time.Second)
	for _, unit := range []string{"d", "h", "m", "s"} {
		if seconds > 0 && seconds%durationUnits[unit] == 0 {
			return strconv.FormatInt(seconds/durationUnits[unit], 10) + unit
		}
	}
	return ""
}
