package value

import (
	"encoding/binary"
	"fmt"
	"math"
	"strconv"

	"github.com/widerow/widerow/internal/base/plural"
)

// Encoding says how a value is laid out in a cell.
type Encoding string

// The encodings. Strings, bytes and JSON are the same in all of them.
const (
	// Text is the value as Java prints it, in UTF-8.
	Text Encoding = "text"
	// Java is HBase's Bytes.toBytes. Dates and times, which it lacks, stay text.
	Java Encoding = "java"
	// Millis is a dated value as Java's long of milliseconds since 1970.
	Millis Encoding = "millis"
)

// Codec turns the values of one column into cell bytes and back.
type Codec struct {
	Type     Type
	Encoding Encoding
	Pattern  *Pattern // replaces the encoding, for a dated type
}

// Binary reports whether the bytes are a number of [Type.Width] bytes.
func (c Codec) Binary() bool { return c.Encoding == Java && c.Type.Width() > 0 }

// Append encodes a value that is not NULL.
func (c Codec) Append(dst []byte, v any) ([]byte, error) {
	switch {
	case c.Pattern != nil:
		return c.Pattern.Append(dst, v)
	case c.Encoding == Millis:
		millis, err := ToMillis(v)
		return binary.BigEndian.AppendUint64(dst, uint64(millis)), err
	case c.Binary():
		return appendBits(dst, bitsOf(v), c.Type.Width()), nil
	case c.Encoding == Java && c.Type.Kind == Decimal:
		return appendBigDecimal(dst, v.(string)), nil
	}
	return AppendText(dst, v), nil
}

// AppendText writes a value that is not NULL in the encoding [Text].
func AppendText(dst []byte, v any) []byte {
	switch v := v.(type) {
	case string:
		return append(dst, v...)
	case int64:
		return strconv.AppendInt(dst, v, 10)
	case uint64:
		return strconv.AppendUint(dst, v, 10)
	case float32:
		return appendJavaFloat(dst, float64(v), 32)
	case float64:
		return appendJavaFloat(dst, v, 64)
	case bool:
		return strconv.AppendBool(dst, v)
	}
	return append(dst, v.([]byte)...)
}

// Decode is the inverse of [Codec.Append]. The value shares no memory with b.
func (c Codec) Decode(b []byte) (any, error) {
	switch {
	case c.Pattern != nil:
		return c.Pattern.Decode(c.Type, b)
	case c.Encoding == Millis && len(b) == 8:
		return c.Type.FromMillis(int64(readBits(b)))
	case c.Binary() && len(b) == c.Type.Width():
		return c.Type.fromBits(readBits(b)), nil
	case c.Encoding == Millis || c.Binary():
		return nil, c.Type.refuse(string(b), fmt.Sprintf("%s is the wrong width for the encoding %s", plural.Of(len(b), "byte"), c.Encoding))
	case c.Encoding == Java && c.Type.Kind == Decimal:
		return c.Type.decodeBigDecimal(b)
	}
	return c.Type.ParseStored(string(b))
}

func bitsOf(v any) uint64 {
	switch v := v.(type) {
	case int64:
		return uint64(v)
	case float32:
		return uint64(math.Float32bits(v))
	case float64:
		return math.Float64bits(v)
	case bool:
		return 0xFF * uint64(bit(v))
	}
	return v.(uint64)
}

func (t Type) fromBits(bits uint64) any {
	switch unused := 64 - 8*t.Width(); {
	case t.Signed():
		return int64(bits<<unused) >> unused
	case t.Kind == Float:
		return math.Float32frombits(uint32(bits))
	case t.Kind == Double:
		return math.Float64frombits(bits)
	case t.Kind == Bool:
		return bits != 0
	}
	return bits
}

func appendBits(dst []byte, bits uint64, width int) []byte {
	var b [8]byte
	binary.BigEndian.PutUint64(b[:], bits)
	return append(dst, b[8-width:]...)
}

func readBits(b []byte) (bits uint64) {
	for _, c := range b {
		bits = bits<<8 | uint64(c)
	}
	return bits
}
