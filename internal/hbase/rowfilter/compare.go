package rowfilter

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"unicode"
	"unicode/utf8"

	"github.com/cockroachdb/apd/v3"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/base/plural"
)

// test is a comparison of stored bytes with a fixed operand.
type test struct {
	op filter.Op
	// order is negative if the stored bytes are less than the operand.
	order func(stored []byte) int
}

func (t test) passes(stored []byte) bool { return t.op != filter.NoOp && t.op.Holds(t.order(stored)) }

// equalIf is the order given by comparators that only match or not. HBase takes
// a mismatch to mean that the stored bytes are less.
func equalIf(match bool) int {
	if match {
		return 0
	}
	return -1
}

func (b builder) test(op filter.Op, c filter.Comparator) test {
	if op > filter.NoOp {
		b.run.fail(fmt.Errorf("unknown comparison %d", op))
	}
	return test{op: op, order: b.order(c)}
}

func (b builder) order(c filter.Comparator) func([]byte) int {
	switch c := c.(type) {
	case filter.Binary:
		return func(stored []byte) int { return bytes.Compare(stored, c.Value) }
	case filter.BinaryPrefix:
		return func(stored []byte) int { return bytes.Compare(head(stored, len(c.Value)), c.Value) }
	case filter.BinaryComponent:
		b.notNegative("BinaryComponentComparator's offset", int64(c.Offset))
		return func(stored []byte) int {
			return bytes.Compare(head(stored[min(c.Offset, len(stored)):], len(c.Value)), c.Value)
		}
	case filter.Long:
		return b.longOrder(c)
	case filter.BigDecimal:
		return b.decimalOrder(c)
	case filter.Bit:
		if c.Op > filter.BitXor {
			b.run.fail(fmt.Errorf("unknown bit operation %d", c.Op))
		}
		return func(stored []byte) int { return equalIf(leavesBitSet(c, stored)) }
	case filter.Null:
		return func([]byte) int { return equalIf(false) }
	case filter.Substring:
		return substringOrder(c)
	case filter.Regex:
		return b.regexOrder(c)
	case nil:
		b.run.fail(errors.New("a filter lacks its comparator"))
	default:
		b.run.fail(fmt.Errorf("%T is not a comparator; pass a value of package filter, not a pointer", c))
	}
	return nil
}

func (b builder) longOrder(c filter.Long) func([]byte) int {
	return func(stored []byte) int {
		if len(stored) != 8 {
			b.run.fail(fmt.Errorf("LongComparator met a value of %s, not 8; select only columns that hold 8-byte integers", plural.Of(len(stored), "byte")))
			return 0
		}
		return cmp.Compare(int64(binary.BigEndian.Uint64(stored)), c.Value)
	}
}

func (b builder) decimalOrder(c filter.BigDecimal) func([]byte) int {
	var operand, number apd.Decimal
	if !decodeDecimal(&operand, c.Value) {
		b.run.fail(fmt.Errorf("BigDecimalComparator's operand has %s; it takes a 4-byte scale and at least one more", plural.Of(len(c.Value), "byte")))
	}
	return func(stored []byte) int {
		if !decodeDecimal(&number, stored) {
			b.run.fail(fmt.Errorf("BigDecimalComparator met a value of %s; select only columns that hold decimals", plural.Of(len(stored), "byte")))
			return 0
		}
		return number.Cmp(&operand)
	}
}

func decodeDecimal(d *apd.Decimal, encoded []byte) bool {
	const scaleWidth = 4
	if len(encoded) <= scaleWidth {
		return false
	}
	unscaled := encoded[scaleWidth:]
	d.Exponent = -int32(binary.BigEndian.Uint32(encoded))
	d.Negative = unscaled[0] >= 0x80
	d.Coeff.SetBytes(unscaled)
	if d.Negative {
		var modulus apd.BigInt
		modulus.SetMathBigInt(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		d.Coeff.Sub(&modulus, &d.Coeff)
	}
	return true
}

func leavesBitSet(c filter.Bit, stored []byte) bool {
	if len(stored) != len(c.Value) {
		return false
	}
	var bits byte
	for i, b := range stored {
		switch c.Op {
		case filter.BitAnd:
			bits |= b & c.Value[i]
		case filter.BitOr:
			bits |= b | c.Value[i]
		case filter.BitXor:
			bits |= b ^ c.Value[i]
		}
	}
	return bits != 0
}

func substringOrder(c filter.Substring) func([]byte) int {
	sought := appendLower(nil, []byte(c.Text))
	var lower []byte
	return func(stored []byte) int {
		lower = appendLower(lower[:0], stored)
		return equalIf(bytes.Contains(lower, sought))
	}
}

// appendLower is bytes.ToLower without an allocation for each cell.
func appendLower(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := utf8.DecodeRune(text)
		dst, text = utf8.AppendRune(dst, unicode.ToLower(r)), text[size:]
	}
	return dst
}
