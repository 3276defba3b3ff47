package java

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"

	"github.com/cockroachdb/apd/v3"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/base/plural"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// Decoder reads stored bytes as a method of Bytes does.
type Decoder func([]byte) (ruby.Value, error)

// Decoders holds the methods that turn bytes into a number or a boolean.
var Decoders = map[string]Decoder{
	"toBoolean":    fixed(1, func(b []byte) ruby.Value { return b[0] != 0 }),
	"toShort":      fixed(2, func(b []byte) ruby.Value { return int64(int16(binary.BigEndian.Uint16(b))) }),
	"toInt":        fixed(4, func(b []byte) ruby.Value { return int64(int32(binary.BigEndian.Uint32(b))) }),
	"toLong":       fixed(8, func(b []byte) ruby.Value { return int64(binary.BigEndian.Uint64(b)) }),
	"toFloat":      fixed(4, toFloat),
	"toDouble":     fixed(8, func(b []byte) ruby.Value { return math.Float64frombits(binary.BigEndian.Uint64(b)) }),
	"toBigDecimal": toBigDecimal,
}

func fixed(width int, read func([]byte) ruby.Value) Decoder {
	return func(b []byte) (ruby.Value, error) {
		if len(b) != width {
			return nil, fmt.Errorf("needs %s, not %d", plural.Of(width, "byte"), len(b))
		}
		return read(b), nil
	}
}

// toFloat widens through the shortest text, so that 0.1 stays 0.1.
func toFloat(b []byte) ruby.Value {
	text := strconv.FormatFloat(float64(math.Float32frombits(binary.BigEndian.Uint32(b))), 'g', -1, 32)
	f, _ := strconv.ParseFloat(text, 64)
	return f
}

func toBigDecimal(b []byte) (ruby.Value, error) {
	const scaleWidth, longest = 4, 1 << 10
	if len(b) <= scaleWidth || len(b) > longest {
		return nil, fmt.Errorf("needs %d to %d bytes, not %d", scaleWidth+1, longest, len(b))
	}
	digits := b[scaleWidth:]
	unscaled := new(big.Int).SetBytes(digits)
	if digits[0] >= 0x80 {
		unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(digits))))
	}
	scale := int32(binary.BigEndian.Uint32(b))
	return apd.NewWithBigInt(new(apd.BigInt).SetMathBigInt(unscaled), -scale).String(), nil
}

func bytesMethods() map[string]method {
	methods := map[string]method{
		"toBytes": toBytes,
		"add": func(args ruby.Args) (ruby.Value, error) {
			var a, b, c string
			err := args.Scan(2, &a, &b, &c)
			return a + b + c, err
		},
		"toString":       onBytes(func(b []byte) (ruby.Value, error) { return string(b), nil }),
		"toStringBinary": onBytes(expanding(4, escape.ASCII)),
		"toHex":          onBytes(expanding(2, hex.EncodeToString)),
		"toBytesBinary":  onBytes(func(b []byte) (ruby.Value, error) { return string(escape.Parse(string(b))), nil }),
		"fromHex": onBytes(func(b []byte) (ruby.Value, error) {
			decoded, err := hex.DecodeString(string(b))
			return string(decoded), err
		}),
	}
	for name, decode := range Decoders {
		methods[name] = onBytes(decode)
	}
	return methods
}

func expanding(factor int, encode func([]byte) string) Decoder {
	return func(b []byte) (ruby.Value, error) {
		if len(b) > ruby.MaxString/factor {
			return nil, fmt.Errorf("takes at most %d MiB", ruby.MaxString/factor>>20)
		}
		return encode(b), nil
	}
}

func onBytes(decode Decoder) method {
	return func(args ruby.Args) (ruby.Value, error) {
		var b []byte
		if err := args.Scan(1, &b); err != nil {
			return nil, err
		}
		return decode(b)
	}
}

func boxed(javaType string) method {
	return func(args ruby.Args) (ruby.Value, error) {
		var n int64
		err := args.Scan(1, &n)
		return ruby.Primitive{Number: n, Type: javaType}, err
	}
}

// toBytes picks the overload that JRuby does: long or double, for a plain number.
func toBytes(args ruby.Args) (ruby.Value, error) {
	var v ruby.Value
	if err := args.Scan(1, &v); err != nil {
		return nil, err
	}
	switch v := v.(type) {
	case string:
		return v, nil
	case bool:
		return map[bool]string{true: "\xFF", false: "\x00"}[v], nil
	case int64:
		return primitiveBytes(ruby.Primitive{Number: v, Type: "long"})
	case float64:
		return primitiveBytes(ruby.Primitive{Number: v, Type: "double"})
	case ruby.Primitive:
		return primitiveBytes(v)
	}
	return nil, fmt.Errorf("expected a string, a number or a boolean, not %s", ruby.Describe(v))
}

func primitiveBytes(p ruby.Primitive) (ruby.Value, error) {
	var f float64
	switch err := ruby.Convert(p.Number, &f); p.Type {
	case "float":
		return string(binary.BigEndian.AppendUint32(nil, math.Float32bits(float32(f)))), err
	case "double":
		return string(binary.BigEndian.AppendUint64(nil, math.Float64bits(f))), err
	}
	width, ok := map[string]int{"short": 2, "int": 4, "long": 8}[p.Type]
	if !ok {
		return nil, errors.New("the Java type is one of :short, :int, :long, :float and :double")
	}
	var n int64
	if err := ruby.Convert(p.Number, &n); err != nil {
		return nil, err
	}
	if spare := 64 - 8*width; n<<spare>>spare != n {
		return nil, fmt.Errorf("%d is too big for a Java %s", n, p.Type)
	}
	return string(binary.BigEndian.AppendUint64(nil, uint64(n))[8-width:]), nil
}
