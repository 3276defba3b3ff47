package mapping

import (
	"slices"

	"github.com/widerow/widerow/internal/typed/layout"
)

// TakesRising reports whether a field gets the AUTO_INCREMENT column of a source table.
func (w *Wide) TakesRising(field *layout.Field, table string) bool {
	return slices.ContainsFunc(w.Feeds, func(f *Feed) bool {
		return f.Source.Name == table && slices.ContainsFunc(f.indexed(&layout.Index{Fields: []*layout.Field{field}}), func(in input) bool {
			return in.column >= 0 && f.Source.Columns[in.column].Rising
		})
	})
}
