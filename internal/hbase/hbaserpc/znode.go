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
func EncodeZnode(m Message) []byte {
	const writer = "widerow"
	value := binary.BigEndian.AppendUint32([]byte{writerMagic}, uint32(len(writer)))
	return AppendMessage(append(value, writer+protobufMagic...), m)
}

// DecodeZnode reads a znode's value into m.
func DecodeZnode(value []byte, m Message) error {
	if len(value) >= 5 && value[0] == writerMagic {
		end := 5 + int64(binary.BigEndian.Uint32(value[1:]))
		value = value[min(end, int64(len(value))):]
	}
	return unmarshalMagic(value, m)
}

func unmarshalMagic(value []byte, m Message) error {
	value, ok := bytes.CutPrefix(value, []byte(protobufMagic))
	if !ok {
		return malformed("a stored %T does not start with %s", m, protobufMagic)
	}
	return Unmarshal(value, m)
}
