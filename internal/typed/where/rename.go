package where

import (
	"strings"

	"github.com/widerow/widerow/internal/typed/layout"
)

// mention is where a condition names a field.
type mention struct {
	field    *layout.Field
	from, to int
}

// Rename returns a condition with the name that rename gives for each field in it.
func Rename(t *layout.Table, text string, rename func(*layout.Field) string) (string, error) {
	var renamed strings.Builder
	done := 0
	err := parse(t, text, nil, func(p *parser) {
		p.disjunction(false)
		for _, m := range p.mentions {
			if name := rename(m.field); name != m.field.Name {
				renamed.WriteString(text[done:m.from] + " `" + strings.ReplaceAll(name, "`", "``") + "`")
				done = m.to
			}
		}
	})
	return strings.TrimSpace(renamed.String() + text[done:]), err
}
