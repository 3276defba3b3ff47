package hbaserpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/widerow/widerow/store"
)

// maxParts bounds the submessages and byte strings of repeated fields in one
// message. Each takes two bytes to send but up to two hundred to hold, so the
// limit on a request's size does not bound its memory.
const maxParts = 2 << 20

var errTooManyParts = store.Invalidf("a message has more than %d actions, columns or other parts; send smaller batches", maxParts)

func checkParts(data []byte, m Message) error {
	if len(data) > 2*maxParts && countParts(data, m.ProtoReflect().Descriptor()) > maxParts {
		return errTooManyParts
	}
	return nil
}

// countParts does not recurse far, since no message of package pb contains itself.
func countParts(data []byte, message protoreflect.MessageDescriptor) (parts int) {
	for len(data) > 0 && parts <= maxParts {
		number, wireType, tagBytes := protowire.ConsumeTag(data)
		if tagBytes < 0 {
			return maxParts + 1
		}
		size := protowire.ConsumeFieldValue(number, wireType, data[tagBytes:])
		if size < 0 {
			return maxParts + 1
		}
		field := message.Fields().ByNumber(number)
		switch {
		case field == nil || wireType != protowire.BytesType:
		case field.Message() != nil:
			value, _ := protowire.ConsumeBytes(data[tagBytes:])
			parts += 1 + countParts(value, field.Message())
		case field.IsList():
			parts++
		}
		data = data[tagBytes+size:]
	}
	return parts
}
