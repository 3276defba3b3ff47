// Package hbaserpc is HBase's native wire format, for the server and the client
// alike: frames, cell blocks, znodes, meta rows, exceptions, and the conversions
// between the store's values and protobuf messages.
//
// A connection opens with a preamble and a header. Calls follow, and their
// responses come in any order:
//
//	request:  int32 length | delimited RequestHeader  | delimited parameter | cell block
//	response: int32 length | delimited ResponseHeader | delimited result    | cell block
//
// EncodeX turns a value into a message, which may share its bytes. DecodeX is the
// reverse, and refuses by name whatever the value cannot express.
package hbaserpc

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
)

// The six bytes that can open a connection.
const (
	// Preamble is the magic, version 0 and simple authentication.
	Preamble = "HBas\x00\x50"
	// RegistryPreamble asks only for the cluster's id.
	RegistryPreamble = "Regist"
)

// The services. A connection names one in its header.
const (
	ClientService   = "ClientService"
	MasterService   = "MasterService"
	AdminService    = "AdminService"
	RegistryService = "ClientMetaService"
)

// ConnectionCallID marks a response that is about the connection, not one call.
const ConnectionCallID = ^uint32(0)

// MaxRequest is the size of the largest request that HBase takes by default.
const MaxRequest = 256 << 20

var (
	// ErrMalformed reports bytes that do not follow the protocol.
	ErrMalformed = errors.New("malformed HBase RPC message")
	// ErrFrameTooLarge reports a frame whose stated length is over the limit.
	ErrFrameTooLarge = errors.New("frame is too large")
)

func malformed(format string, args ...any) error {
	return fmt.Errorf("%w: %w", ErrMalformed, fmt.Errorf(format, args...))
}

// Message is any message of package pb.
type Message interface {
	proto.Message
	SizeVT() int
	MarshalToSizedBufferVT([]byte) (int, error)
	UnmarshalVT([]byte) error
}

// AppendMessage appends the message's encoding.
func AppendMessage(dst []byte, m Message) []byte { return appendSized(dst, m, m.SizeVT()) }

func appendDelimited(dst []byte, m Message) []byte {
	size := m.SizeVT()
	return appendSized(binary.AppendUvarint(dst, uint64(size)), m, size)
}

func appendSized(dst []byte, m Message, size int) []byte {
	from := len(dst)
	dst = slices.Grow(dst, size)[:from+size]
	_, _ = m.MarshalToSizedBufferVT(dst[from:]) // only a missing required field fails, and pb has none
	return dst
}

// Unmarshal fills an empty message, which will share no memory with data.
func Unmarshal(data []byte, m Message) error {
	if err := checkParts(data, m); err != nil {
		return err
	}
	if err := m.UnmarshalVT(data); err != nil {
		return malformed("%T: %w", m, err)
	}
	return nil
}

// ReadFrame reads a length and that many bytes, reusing buf's memory.
func ReadFrame(r io.Reader, buf []byte, limit int) ([]byte, error) {
	buf, err := ReadBody(r, buf, 4)
	if err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(buf)
	if int64(size) > int64(limit) {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrFrameTooLarge, size, limit)
	}
	return ReadBody(r, buf, int(size))
}

// ReadBody reads size bytes, reusing buf's memory. It grows the buffer only as
// bytes arrive, so a false length costs little.
func ReadBody(r io.Reader, buf []byte, size int) ([]byte, error) {
	const firstStep = 256 << 10
	for buf = buf[:0]; len(buf) < size; {
		have := len(buf)
		want := min(size, max(cap(buf), 4*have, firstStep))
		buf = slices.Grow(buf, want-have)[:want]
		if _, err := io.ReadFull(r, buf[have:]); err != nil {
			return nil, err
		}
	}
	return buf, nil
}

// AppendHello appends what a client sends first. It asks for cells with their
// tags, which is how their TTLs travel.
func AppendHello(dst []byte, service, user string) []byte {
	// HBase picks features by the client's version, and requires every text field.
	none := new("")
	header := &pb.ConnectionHeader{
		User: &pb.User{EffectiveUser: &user}, ServiceName: &service, CellBlockCodecClass: new(TaggedCodec),
		VersionInfo: &pb.VersionInfo{
			Version: new("2.6.0"), VersionMajor: new(uint32(2)), VersionMinor: new(uint32(6)),
			Url: none, Revision: none, User: none, Date: none, SrcChecksum: none,
		},
	}
	dst = binary.BigEndian.AppendUint32(append(dst, Preamble...), uint32(header.SizeVT()))
	return AppendMessage(dst, header)
}

// AppendRequest appends a call's frame. It sets the header's fields that describe
// the parameter and the cell block.
func AppendRequest(dst []byte, header *pb.RequestHeader, param Message, cells []byte) []byte {
	header.RequestParam, header.CellBlockMeta = new(true), blockMeta(len(cells))
	return append(appendHead(dst, header, param, len(cells)), cells...)
}

// AppendResponseHead appends a successful response's frame, but for the cell
// block of cellBytes that must follow it.
func AppendResponseHead(dst []byte, callID uint32, result Message, cellBytes int) []byte {
	return appendHead(dst, &pb.ResponseHeader{CallId: &callID, CellBlockMeta: blockMeta(cellBytes)}, result, cellBytes)
}

// AppendFailure appends the frame of a response that reports err.
func AppendFailure(dst []byte, callID uint32, err error) []byte {
	return appendHead(dst, &pb.ResponseHeader{CallId: &callID, Exception: EncodeException(err)}, nil, 0)
}

func blockMeta(size int) *pb.CellBlockMeta {
	if size == 0 {
		return nil
	}
	return &pb.CellBlockMeta{Length: new(uint32(size))}
}

func appendHead(dst []byte, header, body Message, cellBytes int) []byte {
	from := len(dst)
	dst = appendDelimited(append(dst, 0, 0, 0, 0), header)
	if body != nil {
		dst = appendDelimited(dst, body)
	}
	binary.BigEndian.PutUint32(dst[from:], uint32(len(dst)-from-4+cellBytes))
	return dst
}

// Request is a call's frame, taken apart. Param and Cells share the frame's memory.
type Request struct {
	Header       *pb.RequestHeader
	Param, Cells []byte
}

// ParseRequest takes apart a frame that [ReadFrame] returned.
func ParseRequest(frame []byte) (Request, error) {
	header, rest, err := ParseRequestHeader(frame)
	if err != nil {
		return Request{}, err
	}
	r := Request{Header: header}
	r.Param, r.Cells, err = cutBody(rest, header.GetRequestParam(), header.CellBlockMeta)
	return r, err
}

// ParseRequestHeader reads the header from the start of a frame.
func ParseRequestHeader(frame []byte) (header *pb.RequestHeader, rest []byte, err error) {
	header = new(pb.RequestHeader)
	rest, err = cutHeader(frame, header)
	return header, rest, err
}

// Response is a response's frame, taken apart. Result and Cells share the frame's memory.
type Response struct {
	CallID        uint32
	Exception     *Exception // nil if the call succeeded
	Result, Cells []byte
}

// ParseResponse takes apart a frame that [ReadFrame] returned.
func ParseResponse(frame []byte) (Response, error) {
	var header pb.ResponseHeader
	rest, err := cutHeader(frame, &header)
	if err != nil {
		return Response{}, err
	}
	r := Response{CallID: header.GetCallId()}
	if header.Exception != nil {
		r.Exception = DecodeException(header.Exception)
		return r, nil
	}
	r.Result, r.Cells, err = cutBody(rest, len(rest) > 0, header.CellBlockMeta)
	return r, err
}

func cutHeader(frame []byte, header Message) (rest []byte, err error) {
	encoded, rest, err := cutDelimited(frame)
	if err != nil {
		return nil, err
	}
	return rest, Unmarshal(encoded, header)
}

func cutBody(rest []byte, hasMessage bool, meta *pb.CellBlockMeta) (message, cells []byte, err error) {
	if hasMessage {
		if message, rest, err = cutDelimited(rest); err != nil {
			return nil, nil, err
		}
	}
	if int64(meta.GetLength()) != int64(len(rest)) {
		return nil, nil, malformed("the header announces a cell block of %d bytes, but %d follow", meta.GetLength(), len(rest))
	}
	return message, rest, nil
}

func cutDelimited(data []byte) (message, rest []byte, err error) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, nil, malformed("a message runs past the end of its frame")
	}
	return data[n : n+int(size)], data[n+int(size):], nil
}

// present makes sure that a field which HBase requires is sent, even if empty.
func present(b []byte) []byte {
	if b == nil {
		return []byte{}
	}
	return b
}

// ifSet returns nil for a zero value, which leaves its field out.
func ifSet[T comparable](v T) *T {
	var zero T
	if v == zero {
		return nil
	}
	return new(v)
}
