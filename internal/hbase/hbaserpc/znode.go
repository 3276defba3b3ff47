package hbaserpc

import (
	"bytes"
	"encoding/binary"
)

// The znodes that clients read, under the root.
const (
	DefaultZnodeRoot = "/hbase"
	ClusterIDZnode   = "hbaseid"            // holds a pb.Text
	MetaZnode        = "meta-region-server" // holds a pb.ServerZnode
	MasterZnode      = "master"             // holds a pb.ServerZnode
)

const (
	protobufMagic = "PBUF"
	writerMagic   = 0xFF
)

// EncodeZnode returns a znode's value:
//
//	0xFF | int32 length | who wrote it | "PBUF" | message
func EncodeZnode(m Message) []byte { return encodeZnode("widerow", m) }

func encodeZnode(writer string, m Message) []byte {
	value := binary.BigEndian.AppendUint32([]byte{writerMagic}, uint32(len(writer)))
	return AppendMessage(append(value, writer+protobufMagic...), m)
}

// DecodeZnode reads a znode's value into m.
func DecodeZnode(value []byte, m Message) error {
	_, message := splitZnode(value)
	return unmarshalMagic(message, m)
}

func splitZnode(value []byte) (writer, message []byte) {
	if len(value) < 5 || value[0] != writerMagic {
		return nil, value
	}
	end := min(5+int64(binary.BigEndian.Uint32(value[1:])), int64(len(value)))
	return value[5:end], value[end:]
}

func unmarshalMagic(value []byte, m Message) error {
	value, ok := bytes.CutPrefix(value, []byte(protobufMagic))
	if !ok {
		return malformed("a stored %T does not start with %s", m, protobufMagic)
	}
	return Unmarshal(value, m)
}
