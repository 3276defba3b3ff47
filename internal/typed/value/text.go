package value

import (
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"
)

// Parse reads a value as people write it. It never rounds or clamps, except
// that a float becomes the nearest one. Bytes are taken as they are.
func (t Type) Parse(text string) (any, error) {
	v, err := t.ParseStored(text)
	if err == nil && t.Dated() && !momentOf(v.(string)).plausible() {
		return nil, t.refuse(text, "that month has no such day")
	}
	if err == nil && !Finite(v) {
		return nil, t.refuse(text, "write a finite number")
	}
	return v, err
}

// ParseStored is [Type.Parse] for text that a database already holds. It also
// takes 30 February, which MySQL can store, and Java's NaN and Infinity.
func (t Type) ParseStored(text string) (any, error) {
	if t.Verbatim() {
		return t.parseVerbatim(text)
	}
	text = strings.TrimSpace(text)
	switch {
	case t.Integer():
		return t.parseInteger(text)
	case t.Dated():
		return t.parseMoment(text)
	case t.Kind == Time:
		return t.parseDuration(text)
	case t.Kind == Decimal:
		return t.parseDecimal(text)
	case t.Kind == Bool:
		b, err := strconv.ParseBool(strings.ToLower(text))
		if err != nil {
			return nil, t.refuse(text, "write true or false")
		}
		return b, nil
	}
	f, err := strconv.ParseFloat(text, 8*t.Width())
	if err != nil || strings.ContainsAny(text, "xX_") {
		return nil, t.refuse(text, "write a number within its range, such as 12.5")
	}
	if t.Kind == Float {
		return float32(f), nil
	}
	return f, nil
}

// Finite reports whether v is anything but NaN or an infinity.
func Finite(v any) bool {
	switch f := v.(type) {
	case float32:
		return f-f == 0
	case float64:
		return f-f == 0
	}
	return true
}

func (t Type) parseVerbatim(text string) (any, error) {
	switch {
	case t.Kind == Bytes:
		return append([]byte{}, text...), nil
	case !utf8.ValidString(text):
		return nil, t.refuse(text, "it is not UTF-8; use the type bytes for other data")
	case t.Kind == JSON && !json.Valid([]byte(text)):
		return nil, t.refuse(text, "it does not parse as JSON")
	}
	return text, nil
}

func (t Type) parseInteger(text string) (any, error) {
	digits := text
	if whole, fraction, ok := strings.Cut(text, "."); ok && strings.Trim(fraction, "0") == "" {
		digits = whole
	}
	if t.Signed() {
		if n, err := strconv.ParseInt(digits, 10, 8*t.Width()); err == nil {
			return n, nil
		}
	} else if n, err := strconv.ParseUint(strings.TrimPrefix(digits, "+"), 10, 8*t.Width()); err == nil {
		return n, nil
	}
	low, high := t.limits()
	return nil, t.refuse(text, fmt.Sprintf("write a whole number from %v to %v", low, high))
}

// limits returns the least and the greatest value of an integer type.
func (t Type) limits() (low, high any) {
	unused := 64 - 8*t.Width()
	if t.Signed() {
		return int64(math.MinInt64) >> unused, int64(math.MaxInt64) >> unused
	}
	return uint64(0), uint64(math.MaxUint64) >> unused
}

// Format prints a value as MySQL does, but a float with all the digits that it
// needs. Bytes come as they are, and NULL as "NULL".
func (t Type) Format(v any) string {
	switch v := v.(type) {
	case nil:
		return "NULL"
	case string:
		return v
	case []byte:
		return string(v)
	case int64:
		if t.Kind == Year {
			return fmt.Sprintf("%04d", v)
		}
		return strconv.FormatInt(v, 10)
	case uint64:
		return strconv.FormatUint(v, 10)
	case float32:
		return mysqlFloat(float64(v), 32)
	case float64:
		return mysqlFloat(v, 64)
	}
	return fmt.Sprint(v)
}

func mysqlFloat(f float64, bits int) string {
	if size := math.Abs(f); size != 0 && (size < 1e-15 || size >= 1e15) {
		return strings.Replace(strconv.FormatFloat(f, 'e', -1, bits), "e+", "e", 1)
	}
	return strconv.FormatFloat(f, 'f', -1, bits)
}

// appendJavaFloat prints as Float.toString and Double.toString do from Java 19 on.
func appendJavaFloat(dst []byte, f float64, bits int) []byte {
	size := math.Abs(f)
	switch {
	case math.IsInf(f, 0):
		return append(dst, strings.TrimPrefix(strconv.FormatFloat(f, 'f', 0, bits), "+")+"inity"...)
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case f == math.Trunc(f) && size < 1e7:
		return append(strconv.AppendFloat(dst, f, 'f', -1, bits), ".0"...)
	case size >= 1e-3 && size < 1e7:
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	text := strconv.FormatFloat(f, 'E', -1, bits)
	if !strings.Contains(text, ".") {
		text = strconv.FormatFloat(f, 'E', 1, bits)
	}
	digits, exponent, _ := strings.Cut(text, "E")
	power, _ := strconv.Atoi(exponent)
	return fmt.Appendf(dst, "%sE%d", digits, power)
}

// Convert makes the canonical value from a Go number, bool, string, []byte,
// time.Time or time.Duration, or a pointer to one. A nil pointer or slice is
// NULL. A time.Time loses the fraction of a second that the type has no digits
// for, and its time of day for a date; any other loss is an error.
func (t Type) Convert(v any) (any, error) {
	switch v := v.(type) {
	case nil:
		return nil, nil
	case string:
		return t.Parse(v)
	case time.Time:
		return t.fromTime(v)
	case time.Duration:
		if t.Kind == Time {
			return t.Parse(formatDuration(v, 9))
		}
	}
	switch r := reflect.ValueOf(v); {
	case (r.Kind() == reflect.Pointer || r.Kind() == reflect.Slice) && r.IsNil():
		return nil, nil
	case r.Kind() == reflect.Pointer:
		return t.Convert(r.Elem().Interface())
	case r.Kind() == reflect.String:
		return t.Parse(r.String())
	case r.Kind() == reflect.Slice && r.Type().Elem().Kind() == reflect.Uint8:
		return t.Parse(string(r.Bytes()))
	case r.Kind() == reflect.Bool && t.Integer():
		return t.Parse(strconv.Itoa(int(bit(r.Bool()))))
	case r.Kind() == reflect.Bool:
		return t.Parse(strconv.FormatBool(r.Bool()))
	case r.CanInt():
		return t.Parse(strconv.FormatInt(r.Int(), 10))
	case r.CanUint():
		return t.Parse(strconv.FormatUint(r.Uint(), 10))
	case r.CanFloat():
		return t.Parse(strconv.FormatFloat(r.Float(), 'f', -1, r.Type().Bits()))
	}
	return nil, fmt.Errorf("a Go %T cannot be stored as %v", v, t)
}

// Nearest places a query's literal among the type's values, which it need not
// be one of. No value lies between the two, and side is the sign of literal - v.
func (t Type) Nearest(literal string) (v any, side int, err error) {
	switch {
	case t.Integer() || t.Precision > 0:
		return t.nearestNumber(literal)
	case t.Dated():
		full, err := Type{Kind: max(t.Kind, DateTime), Scale: maxFraction}.Parse(literal)
		if err != nil {
			_, err = t.Parse(literal)
			return nil, 0, err
		}
		v = momentOf(full.(string)).format(t)
		return v, int(bit(momentOf(v.(string)) != momentOf(full.(string)))), nil
	case t.Kind == JSON:
		return literal, 0, nil
	}
	v, err = t.Parse(literal)
	return v, 0, err
}
