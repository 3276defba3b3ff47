package hbaserpc

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

const (
	filterPackage  = javaPackage + "filter."
	defaultCharset = "UTF-8"
	javaEngine     = "JAVA"
)

var compareTypes = []pb.CompareType{
	filter.Equal: pb.CompareType_EQUAL, filter.NotEqual: pb.CompareType_NOT_EQUAL,
	filter.Less: pb.CompareType_LESS, filter.LessOrEqual: pb.CompareType_LESS_OR_EQUAL,
	filter.Greater: pb.CompareType_GREATER, filter.GreaterOrEqual: pb.CompareType_GREATER_OR_EQUAL,
	filter.NoOp: pb.CompareType_NO_OP,
}

func encodeComparison(op filter.Op, c filter.Comparator) (*pb.CompareType, *pb.Comparator, error) {
	class, body := comparatorBody(c)
	if body == nil || int(op) >= len(compareTypes) {
		return nil, nil, store.Invalidf("a comparison needs a known operator and comparator, not %d and %T", op, c)
	}
	return compareTypes[op].Enum(), &pb.Comparator{Name: new(filterPackage + class), Serialized: AppendMessage([]byte{}, body)}, nil
}

func comparatorBody(c filter.Comparator) (class string, body Message) {
	plain := &pb.OperandComparator{Operand: &pb.Bytes{Value: present(operand(c))}}
	switch c := c.(type) {
	case filter.Binary:
		return "BinaryComparator", plain
	case filter.BinaryPrefix:
		return "BinaryPrefixComparator", plain
	case filter.Long:
		return "LongComparator", plain
	case filter.BigDecimal:
		return "BigDecimalComparator", plain
	case filter.Bit:
		plain.BitOp = new(pb.OperandComparator_AND + pb.OperandComparator_BitOp(c.Op))
		return "BitComparator", plain
	case filter.BinaryComponent:
		return "BinaryComponentComparator", &pb.BinaryComponentComparator{Value: present(c.Value), Offset: new(uint32(javaInt(c.Offset)))}
	case filter.Null:
		return "NullComparator", &pb.Empty{}
	case filter.Substring:
		return "SubstringComparator", &pb.Text{Value: &c.Text}
	case filter.Regex:
		return "RegexStringComparator", &pb.RegexComparator{
			Pattern: &c.Pattern, Flags: new(int32(c.Flags)), Charset: new(cmp.Or(c.Charset, defaultCharset)), Engine: new(javaEngine),
		}
	}
	return "", nil
}

// operand returns the bytes that a comparator holds, which is all that a condition uses of it.
func operand(c filter.Comparator) []byte {
	switch c := c.(type) {
	case filter.Binary:
		return c.Value
	case filter.BinaryPrefix:
		return c.Value
	case filter.BinaryComponent:
		return c.Value
	case filter.BigDecimal:
		return c.Value
	case filter.Bit:
		return c.Value
	case filter.Long:
		return binary.BigEndian.AppendUint64(nil, uint64(c.Value))
	case filter.Substring:
		return []byte(strings.ToLower(c.Text))
	case filter.Regex:
		return []byte(c.Pattern)
	}
	return nil
}

func decodeComparison(op pb.CompareType, m *pb.Comparator) (filter.Op, filter.Comparator, error) {
	i := slices.Index(compareTypes, op)
	if i < 0 || m == nil {
		return 0, nil, store.Invalidf("a comparison needs a known operator and a comparator")
	}
	c, err := decodeComparator(m)
	return filter.Op(i), c, err
}

func decodeComparator(m *pb.Comparator) (filter.Comparator, error) {
	switch class := strings.TrimPrefix(m.GetName(), filterPackage); class {
	case "BinaryComparator", "BinaryPrefixComparator", "LongComparator", "BigDecimalComparator", "BitComparator":
		body, err := parse[pb.OperandComparator](m.Serialized)
		if err != nil {
			return nil, err
		}
		return decodeOperandComparator(class, body)
	case "BinaryComponentComparator":
		body, err := parse[pb.BinaryComponentComparator](m.Serialized)
		return filter.BinaryComponent{Value: body.Value, Offset: int(int32(body.GetOffset()))}, err
	case "NullComparator":
		return filter.Null{}, nil
	case "SubstringComparator":
		body, err := parse[pb.Text](m.Serialized)
		return filter.Substring{Text: body.GetValue()}, err
	case "RegexStringComparator":
		body, err := parse[pb.RegexComparator](m.Serialized)
		if engine := cmp.Or(body.GetEngine(), javaEngine); engine != javaEngine {
			return nil, Unsupportedf("the regular expression engine %s; use %s", engine, javaEngine)
		}
		c := filter.Regex{Pattern: body.GetPattern(), Flags: filter.RegexFlags(body.GetFlags())}
		if body.GetCharset() != defaultCharset {
			c.Charset = body.GetCharset()
		}
		return c, err
	}
	return nil, Unsupportedf("the comparator %s", m.GetName())
}

func decodeOperandComparator(class string, m *pb.OperandComparator) (filter.Comparator, error) {
	value := m.GetOperand().GetValue()
	switch class {
	case "BinaryPrefixComparator":
		return filter.BinaryPrefix{Value: value}, nil
	case "BigDecimalComparator":
		return filter.BigDecimal{Value: value}, nil
	case "LongComparator":
		if len(value) != 8 {
			return nil, store.Invalidf("a LongComparator's operand is 8 bytes wide, not %d", len(value))
		}
		return filter.Long{Value: int64(binary.BigEndian.Uint64(value))}, nil
	case "BitComparator":
		if m.GetBitOp() < pb.OperandComparator_AND || m.GetBitOp() > pb.OperandComparator_XOR {
			return nil, store.Invalidf("a BitComparator has the unknown operation %d", m.GetBitOp())
		}
		return filter.Bit{Value: value, Op: filter.BitOp(m.GetBitOp() - pb.OperandComparator_AND)}, nil
	}
	return filter.Binary{Value: value}, nil
}

// parse unmarshals a message of type M. The message is never nil.
func parse[M any, P interface {
	*M
	Message
}](data []byte) (P, error) {
	m := P(new(M))
	return m, Unmarshal(data, m)
}
