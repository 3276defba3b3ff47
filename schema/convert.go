package schema

import (
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"time"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/internal/typed/value"
	"github.com/widerow/widerow/store"
)

var (
	timeType     = reflect.TypeFor[time.Time]()
	durationType = reflect.TypeFor[time.Duration]()
)

// canonical converts a caller's value of a field.
func canonical(f *layout.Field, v any) (any, error) {
	if !f.Dynamic() || v == nil {
		return canonicalValue(f, v)
	}
	m := reflect.ValueOf(v)
	if m.Kind() != reflect.Map {
		return nil, store.Invalidf("%s holds dynamic columns, so it takes a map, not %T", f.Name, v)
	}
	if m.Len() == 0 {
		return nil, nil
	}
	columns := make(layout.Columns, m.Len())
	for key, element := range m.Seq2() {
		label, err := labelOf(f.Family, key)
		if err != nil {
			return nil, store.Invalidf("%s[%v]: %w", f.Name, key, err)
		}
		if f.Column == nil && element.Kind() == reflect.Bool && !element.Bool() {
			continue
		}
		if columns[label], err = canonicalValue(f, element.Interface()); err != nil {
			return nil, err
		}
	}
	return columns, nil
}

// canonicalValue converts the value of one column.
func canonicalValue(f *layout.Field, v any) (any, error) {
	// The zero time is how NULL reads into a time.Time, and no date that anyone means.
	if at, ok := v.(time.Time); f.Column == nil || ok && at.IsZero() {
		return nil, nil
	}
	converted, err := f.Type.Convert(v)
	if err != nil {
		return nil, store.Invalidf("%s: %w", f.Name, err)
	}
	return converted, nil
}

// composite reports whether a map's key is a struct of the qualifier's fields.
func composite(key reflect.Type) bool { return key.Kind() == reflect.Struct && key != timeType }

func memberFor(key reflect.Type, c *layout.Column) (reflect.StructField, bool) {
	all := members(key)
	if i := slices.IndexFunc(all, func(m reflect.StructField) bool { return isNamed(m, c.Name) }); i >= 0 {
		return all[i], true
	}
	return reflect.StructField{}, false
}

func labelOf(f *layout.Family, key reflect.Value) (_ string, err error) {
	values := make([]any, len(f.QualifierFields))
	if len(values) > 1 && key.Kind() == reflect.String {
		return f.Label([]byte(key.String()))
	}
	for i, c := range f.QualifierFields {
		part := key
		if composite(key.Type()) {
			member, ok := memberFor(key.Type(), c)
			if !ok {
				return "", fmt.Errorf("%v lacks the field %s", key.Type(), c.Name)
			}
			part = key.FieldByIndex(member.Index)
		}
		if values[i], err = c.Type.Convert(part.Interface()); err != nil {
			return "", err
		}
	}
	return f.LabelOf(values)
}

// suits reports whether a Go type can hold a field's values.
func suits(f *layout.Field, goType reflect.Type) bool {
	if !f.Dynamic() {
		return holds(goType, f.Type)
	}
	if goType.Kind() != reflect.Map || f.Column != nil && !holds(goType.Elem(), f.Type) {
		return false
	}
	key, fields := goType.Key(), f.Family.QualifierFields
	if !composite(key) {
		return key.Kind() == reflect.String || len(fields) == 1 && holds(key, fields[0].Type)
	}
	return !slices.ContainsFunc(fields, func(c *layout.Column) bool {
		member, ok := memberFor(key, c)
		return !ok || !holds(member.Type, c.Type)
	})
}

func holds(goType reflect.Type, t value.Type) bool {
	switch zero := reflect.Zero(goType); {
	case goType.Kind() == reflect.Pointer:
		return holds(goType.Elem(), t)
	case goType == timeType:
		return t.Dated()
	case goType == durationType:
		return t.Kind == value.Time
	case goType.Kind() == reflect.Bool:
		return t.Kind == value.Bool || t.Integer()
	case zero.CanInt() || zero.CanUint():
		return t.Integer() || t.Precision > 0 && t.Scale == 0
	case zero.CanFloat():
		return t.Numeric()
	case goType.Kind() == reflect.Slice:
		return goType.Elem().Kind() == reflect.Uint8 && t.Verbatim()
	}
	return goType.Kind() == reflect.String || goType == reflect.TypeFor[any]()
}

// assignField sets a member that suits the field. A map is never left nil, so
// that an update can add to it.
func assignField(member reflect.Value, f *layout.Field, v any) error {
	if !f.Dynamic() {
		return assign(member, f.Type, v)
	}
	columns, _ := v.(layout.Columns)
	member.Set(reflect.MakeMapWithSize(member.Type(), len(columns)))
	for label, v := range columns {
		key, element := reflect.New(member.Type().Key()).Elem(), reflect.New(member.Type().Elem()).Elem()
		if err := assignLabel(key, f.Family, label); err != nil {
			return err
		}
		if f.Column == nil && element.Kind() == reflect.Bool {
			element.SetBool(true)
		} else if err := assign(element, f.Type, v); err != nil {
			return err
		}
		member.SetMapIndex(key, element)
	}
	return nil
}

func assignLabel(key reflect.Value, f *layout.Family, label string) error {
	if key.Kind() == reflect.String {
		key.SetString(label)
		return nil
	}
	values, err := f.LabelValues(label)
	for i := 0; i < len(values) && err == nil; i++ {
		c, part := f.QualifierFields[i], key
		if composite(key.Type()) {
			member, _ := memberFor(key.Type(), c)
			part = key.FieldByIndex(member.Index)
		}
		err = assign(part, c.Type, values[i])
	}
	return err
}

// assign sets a zero target to a canonical value.
func assign(target reflect.Value, t value.Type, v any) (err error) {
	switch {
	case v == nil:
	case target.Kind() == reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return assign(target.Elem(), t, v)
	case target.Kind() == reflect.Interface:
		target.Set(reflect.ValueOf(v))
	case target.Type() == timeType:
		var at time.Time
		at, err = value.Instant(v)
		target.Set(reflect.ValueOf(at))
	case target.Type() == durationType:
		target.SetInt(int64(value.Duration(v)))
	case target.Kind() == reflect.String:
		target.SetString(t.Format(v))
	case target.Kind() == reflect.Slice:
		target.SetBytes(value.AppendText([]byte{}, v))
	default:
		if assignNumber(target, string(value.AppendText(nil, v))) != nil {
			return fmt.Errorf("%v does not fit a Go %v", v, target.Type())
		}
	}
	return err
}

// assignNumber goes through text, so that the float 0.1 is the float64 0.1.
func assignNumber(target reflect.Value, text string) error {
	switch {
	case target.CanInt():
		n, err := strconv.ParseInt(text, 10, target.Type().Bits())
		target.SetInt(n)
		return err
	case target.CanUint():
		n, err := strconv.ParseUint(text, 10, target.Type().Bits())
		target.SetUint(n)
		return err
	case target.CanFloat():
		f, err := strconv.ParseFloat(text, target.Type().Bits())
		target.SetFloat(f)
		return err
	}
	b, err := strconv.ParseBool(text)
	target.SetBool(b)
	return err
}
