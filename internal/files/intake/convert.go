package intake

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/widerow/widerow/internal/files/tabular"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
)

const mysqlNull = `\N`

var truthWords = map[string]string{
	"yes": "true", "y": "true", "是": "true", "no": "false", "n": "false", "否": "false",
}

// isNull tells NULL from text. A file that spells out its NULLs means its empty
// text, and "NULL" is a word only where text is wanted.
func (s Spelling) isNull(v tabular.Value, wantsText bool) bool {
	switch {
	case v.Kind == tabular.Absent, v.Kind == tabular.Null, v.Text == s.Null && (v.Kind == tabular.Typed || s.Null != ""):
		return true
	case wantsText:
		return false
	}
	text := strings.TrimSpace(v.Text)
	return text == "" || strings.EqualFold(text, "null")
}

// convert returns a file's value as the type's canonical one.
func (s Spelling) convert(t value.Type, v tabular.Value) (any, error) {
	if s.isNull(v, t.Kind == value.String || t.Kind == value.Bytes) {
		return nil, nil
	}
	if v.Kind == tabular.Number {
		v = fromSpreadsheet(t, v)
	}
	text := v.Text
	if v.Kind == tabular.Typed {
		text = typed.Undefuse(text)
	}
	switch {
	case t.Kind == value.Bytes:
		decoded, err := base64.StdEncoding.DecodeString(text)
		if err != nil {
			return nil, fmt.Errorf("%.40q is not base64, in which files hold bytes", text)
		}
		return decoded, nil
	case t.Verbatim():
		return t.Parse(text)
	}
	switch text = tidy(text); {
	case t.Dated():
		text = s.date(text)
	case t.Kind == value.Bool && truthWords[strings.ToLower(text)] != "":
		text = truthWords[strings.ToLower(text)]
	case t.Numeric() && v.Kind == tabular.Typed:
		text = s.number(text)
	}
	return t.Parse(text)
}

// fromSpreadsheet picks the face of a number cell that suits the type.
func fromSpreadsheet(t value.Type, v tabular.Value) tabular.Value {
	text := v.Digits()
	switch date, isDate := v.Date(); {
	case t.Dated() && isDate:
		text = date.Format("2006-01-02 15:04:05.999")
	case t.Kind == value.Time:
		elapsed, _ := value.Type{Kind: value.Time, Scale: 3}.Convert(v.Elapsed())
		text = fmt.Sprint(elapsed)
	case t.Verbatim() && !isScientific(v.Text):
		text = v.Text
	}
	return tabular.Value{Kind: tabular.Exact, Text: text}
}

// isScientific spots a long number, such as a telephone's, that a cell shows rounded.
func isScientific(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && strings.Contains(text, "E")
}

// columns reads a whole family of dynamic columns from a JSON object.
func (s Spelling) columns(f *layout.Field, v tabular.Value) (any, error) {
	if s.isNull(v, false) {
		return nil, nil
	}
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(v.Text), &object) != nil {
		return nil, errors.New(`dynamic columns are a JSON object, such as {"7": 90}`)
	}
	columns := layout.Columns{}
	for name, raw := range object {
		values, err := f.Family.LabelValues(name)
		if err != nil {
			return nil, err
		}
		label, err := f.Family.LabelOf(values)
		if columns[label] = nil; err == nil && f.Column != nil {
			columns[label], err = s.convert(f.Type, tabular.JSONValue(raw))
		}
		if err != nil {
			return nil, fmt.Errorf("%q: %w", name, err)
		}
	}
	return columns, nil
}
