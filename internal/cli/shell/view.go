package shell

import (
	"bytes"
	"context"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/cli/shell/display"
	"github.com/widerow/widerow/internal/cli/shell/java"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

// textFormatters suit any bytes, so FORMATTER applies them to keys as well.
var textFormatters = map[string]func([]byte) string{
	"toString": escape.Text, "toStringBinary": escape.ASCII, "toHex": hex.EncodeToString,
}

func isFormatter(name string) bool { return textFormatters[name] != nil || java.Decoders[name] != nil }

func formatterNames() []string {
	return append(slices.Sorted(maps.Keys(textFormatters)), slices.Sorted(maps.Keys(java.Decoders))...)
}

// cellFormat is how a read asked for its cells to be shown.
type cellFormat struct {
	formatter string
	columns   []column // those with a formatter of their own
	maxLength int
}

func (f cellFormat) formatterOf(c cell.Cell) string {
	for _, own := range f.columns {
		if own.Family == c.Family && bytes.Equal(own.Qualifier, c.Qualifier) {
			return own.formatter
		}
	}
	return f.formatter
}

// view shows the cells of one read.
type view struct {
	*Session
	cellFormat
	schema *layout.Table // nil shows only bytes
}

func (s *Session) newView(ctx context.Context, table string, format cellFormat) view {
	v := view{Session: s, cellFormat: format}
	if s.plain || format.formatter != "" {
		return v
	}
	var err error
	// The read itself reports a table that is missing.
	if v.schema, err = s.schemaOf(ctx, table); err != nil && !errors.Is(err, store.ErrNoTable) && ctx.Err() == nil {
		s.warnf("the cells are shown as they are stored: %v", err)
	}
	return v
}

func (v view) text(b []byte) string {
	if format := textFormatters[v.formatter]; format != nil {
		return format(b)
	}
	return v.out.Bytes(b)
}

func (v view) column(c cell.Cell) string { return v.text([]byte(c.Family)) + ":" + v.text(c.Qualifier) }

func (v view) cell(c cell.Cell) string {
	text := "timestamp=" + display.Timestamp(c.Timestamp)
	if v.epoch {
		text = "timestamp=" + strconv.FormatInt(c.Timestamp, 10)
	}
	// What MAXLENGTH cuts from a large value is not worth escaping first.
	const small = 1 << 10
	if v.maxLength > 0 && len(c.Value) > small && v.maxLength < len(c.Value)/utf8.UTFMax {
		c.Value = c.Value[:max(small, utf8.UTFMax*v.maxLength)]
	}
	if c.Kind.IsMarker() {
		text += ", type=" + c.Kind.String()
	} else {
		text += ", value=" + v.value(c)
	}
	if v.maxLength > 0 {
		characters := []rune(text)
		text = string(characters[:min(len(characters), v.maxLength)])
	}
	return text
}

func (v view) value(c cell.Cell) string {
	name := v.formatterOf(c)
	if format := textFormatters[name]; format != nil {
		return format(c.Value)
	}
	if decode := java.Decoders[name]; decode != nil {
		decoded, err := decode(c.Value)
		if err == nil {
			return ruby.Text(decoded)
		}
		v.warnf("a value of %s is shown as it is stored: %s %v", v.column(c), name, err)
	}
	if text, ok := v.typedText(c); ok && name == "" {
		return text
	}
	return v.out.Bytes(c.Value)
}
