package native

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"time"

	"github.com/widerow/widerow/internal/hbase/hbaserpc"
)

// The server answers just enough of ZooKeeper for clients to find it. The znodes
// that can be watched never change, so a session needs no state and a watch never fires.
//
//	connect: int32 version | int64 zxid | int32 timeout | int64 session | password | read-only byte
//	request: int32 xid | int32 operation | for a read: path | watch byte
//	reply:   int32 xid | int64 zxid | int32 error | the result
const (
	zkExists       = 3
	zkGetData      = 4
	zkGetChildren  = 8
	zkPing         = 11
	zkGetChildren2 = 12
	zkAuth         = 100
	zkSetWatches   = 101
	zkClose        = -11

	zkOK            = 0
	zkSystemError   = -1
	zkUnimplemented = -6
	zkBadArguments  = -8
	zkNoNode        = -101
	zkNoAuth        = -102

	zkMaxFrame     = 64 << 10
	zkConnectBytes = 28 // up to the password's bytes
	zkMinTimeout   = 4_000
	zkMaxTimeout   = 120_000
	zkOnlyZxid     = 1
)

// zkTree finds a node, as [conn.znode] does.
type zkTree func(path string, watched bool) (znode, int32)

func (c *conn) serveZooKeeper() error {
	frame, err := hbaserpc.ReadFrame(c.in, nil, zkMaxFrame)
	if err != nil {
		return err
	}
	reply, timeout, err := zkConnect(frame)
	if err != nil {
		return err
	}
	for closing := false; ; {
		c.send(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply)
		if closing {
			return nil
		}
		c.allowSilence(timeout)
		if frame, err = hbaserpc.ReadFrame(c.in, frame, zkMaxFrame); err != nil {
			return err
		}
		if reply, closing, err = zkAnswer(frame, c.znode); err != nil {
			return err
		}
	}
}

// zkConnect grants any session, new or resumed.
func zkConnect(request []byte) (reply []byte, timeout time.Duration, err error) {
	if len(request) < zkConnectBytes || binary.BigEndian.Uint32(request) != 0 {
		return nil, 0, fmt.Errorf("%d bytes that start % x are no ZooKeeper greeting", len(request), request[:min(len(request), 4)])
	}
	millis := min(max(binary.BigEndian.Uint32(request[12:]), zkMinTimeout), zkMaxTimeout)
	session := cmp.Or(binary.BigEndian.Uint64(request[16:]), firstID(time.Now()))
	reply = binary.BigEndian.AppendUint32(make([]byte, 4), millis)
	reply = appendSized(binary.BigEndian.AppendUint64(reply, session), string(make([]byte, 16)))
	if passwordBytes := int32(binary.BigEndian.Uint32(request[24:])); len(request) > zkConnectBytes+int(max(passwordBytes, 0)) {
		reply = append(reply, 0) // not read-only, for the clients that know of the flag
	}
	return reply, time.Duration(millis) * time.Millisecond, nil
}

func zkAnswer(request []byte, tree zkTree) (reply []byte, closing bool, err error) {
	if len(request) < 8 {
		return nil, false, fmt.Errorf("a ZooKeeper request of %d bytes is too short", len(request))
	}
	var code int32
	var result []byte
	operation := int32(binary.BigEndian.Uint32(request[4:]))
	switch operation {
	case zkExists, zkGetData, zkGetChildren, zkGetChildren2:
		result, code = zkRead(operation, request[8:], tree)
	case zkPing, zkAuth, zkSetWatches, zkClose:
	default:
		code = zkUnimplemented
	}
	reply = binary.BigEndian.AppendUint64(append(reply, request[:4]...), zkOnlyZxid)
	return append(binary.BigEndian.AppendUint32(reply, uint32(code)), result...), operation == zkClose, nil
}

func zkRead(operation int32, request []byte, tree zkTree) (result []byte, code int32) {
	if len(request) < 4 || int64(binary.BigEndian.Uint32(request)) > int64(len(request)-4) {
		return nil, zkBadArguments
	}
	pathEnd := 4 + int(binary.BigEndian.Uint32(request))
	node, code := tree(string(request[4:pathEnd]), len(request) > pathEnd && request[pathEnd] != 0)
	if code != zkOK {
		return nil, code
	}
	switch operation {
	case zkGetData:
		result = appendSized(result, string(node.value))
	case zkGetChildren, zkGetChildren2:
		result = binary.BigEndian.AppendUint32(result, uint32(len(node.children)))
		for _, child := range node.children {
			result = appendSized(result, child)
		}
	}
	if operation != zkGetChildren {
		result = node.appendStat(result)
	}
	return result, zkOK
}

// appendStat gives the node's sizes. Its transaction ids, times, versions and owner are zero.
func (n znode) appendStat(dst []byte) []byte {
	const beforeSizes, afterSizes = 4*8 + 3*4 + 8, 8
	dst = binary.BigEndian.AppendUint32(append(dst, make([]byte, beforeSizes)...), uint32(len(n.value)))
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(n.children))), make([]byte, afterSizes)...)
}
