package cellkey

import (
	"encoding/binary"
	"time"
)

const (
	flagTTL       = 1 << 0
	flagRewritten = 1 << 1
)

// Header is what is stored in front of a cell's value.
type Header struct {
	TTL time.Duration
	// Rewritten marks the result of an increment or append. Many dead entries
	// may lie behind it, so a reader leaves its column by seeking.
	Rewritten bool
}

// Append appends the encoded header.
func (h Header) Append(dst []byte) []byte {
	var flags byte
	if h.Rewritten {
		flags |= flagRewritten
	}
	if h.TTL == 0 {
		return append(dst, flags)
	}
	return binary.BigEndian.AppendUint64(append(dst, flags|flagTTL), uint64(max(1, h.TTL.Milliseconds())))
}

// Expired reports whether the cell's own TTL has run out.
func (h Header) Expired(timestamp, now int64) bool {
	return h.TTL != 0 && timestamp < now-h.TTL.Milliseconds()
}

// SplitValue parses a stored value.
func SplitValue(stored []byte) (h Header, value []byte, ok bool) {
	if len(stored) == 0 {
		return h, nil, false
	}
	flags, value := stored[0], stored[1:]
	h.Rewritten = flags&flagRewritten != 0
	if flags&flagTTL == 0 {
		return h, value, true
	}
	if len(value) < 8 {
		return h, nil, false
	}
	h.TTL = time.Duration(binary.BigEndian.Uint64(value)) * time.Millisecond
	return h, value[8:], true
}
