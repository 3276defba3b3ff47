package hbaserpc

import (
	"bytes"
	"errors"
	"io"
	"reflect"
	"runtime"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/hbase/hbaserpc/pb"
	"github.com/widerow/widerow/store"
)

var sampleRow = cell.Row{Key: []byte("风机-7"), Cells: []cell.Cell{
	{Family: "a", Qualifier: []byte{}, Timestamp: 9, Kind: cell.DeleteFamily, Value: []byte{}},
	{Family: "a", Qualifier: []byte("q"), Timestamp: 7, Kind: cell.Put, Value: []byte("v"), TTL: 90 * time.Second},
	{Family: "b", Qualifier: []byte{0}, Timestamp: cell.Latest, Kind: cell.Put, Value: []byte{0xFF}},
}}

func TestCellLayoutIsHBases(t *testing.T) {
	got := AppendCells(nil, []byte("r"), []cell.Cell{{Family: "f", Qualifier: []byte("q"), Timestamp: 5, Kind: cell.Put, Value: []byte("v"), TTL: time.Hour}})
	want := "\x00\x00\x00\x18" + "\x00\x00\x00\x0f" + "\x00\x00\x00\x01" + "\x00\x01r" + "\x01f" + "q" + "\x00\x00\x00\x00\x00\x00\x00\x05" + "\x04" + "v"
	if string(got) != want {
		t.Errorf("got % x, want % x", got, want)
	}
}

func TestTaggedCellsKeepTheirTTL(t *testing.T) {
	got, err := NewCellReader(AppendTaggedCells(nil, sampleRow.Key, sampleRow.Cells)).Row(len(sampleRow.Cells))
	if err != nil || !reflect.DeepEqual(got, sampleRow) {
		t.Errorf("got %v, %v; want %v", got, err, sampleRow)
	}
}

func TestEveryTruncationOfABlockIsMalformed(t *testing.T) {
	block := AppendTaggedCells(nil, sampleRow.Key, sampleRow.Cells)
	for size := range len(block) {
		if _, err := NewCellReader(block[:size]).Row(len(sampleRow.Cells)); !errors.Is(err, ErrMalformed) {
			t.Errorf("the first %d bytes: %v", size, err)
		}
	}
}

func TestAFalseLengthCostsLittleMemory(t *testing.T) {
	if _, err := ReadFrame(bytes.NewReader([]byte{0x10, 0, 0, 1}), nil, MaxRequest); !errors.Is(err, ErrFrameTooLarge) {
		t.Errorf("a frame over the limit: %v", err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, err := ReadFrame(bytes.NewReader([]byte{0x10, 0, 0, 0, 1}), nil, MaxRequest)
	runtime.ReadMemStats(&after)
	if used := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, io.ErrUnexpectedEOF) || used > 4<<20 {
		t.Errorf("a frame that stops after one byte: %v, and %d bytes allocated", err, used)
	}
}

func TestAMessageOfTooManyPartsIsRefused(t *testing.T) {
	emptyActions := func(n int) []byte { return protowire.AppendBytes([]byte{0x0A}, bytes.Repeat([]byte{0x1A, 0}, n)) }
	if err := Unmarshal(emptyActions(maxParts+1), new(pb.MultiRequest)); !errors.Is(err, errTooManyParts) {
		t.Errorf("too many actions: %v", err)
	}
	if err := Unmarshal(AppendMessage(nil, &pb.Get{Row: make([]byte, 4*maxParts)}), new(pb.Get)); err != nil {
		t.Errorf("a large message of few parts: %v", err)
	}
}

func FuzzFrame(f *testing.F) {
	block := AppendCells(nil, sampleRow.Key, sampleRow.Cells)
	f.Add(AppendRequest(nil, &pb.RequestHeader{CallId: new(uint32(1)), MethodName: new("Get")}, &pb.Text{Value: new("x")}, block))
	f.Add(append(AppendResponseHead(nil, 1, &pb.Empty{}, len(block)), block...))
	f.Add(AppendFailure(nil, 1, store.ErrBusy))
	f.Fuzz(func(t *testing.T, data []byte) {
		frame, err := ReadFrame(bytes.NewReader(data), nil, 1<<16)
		if err != nil {
			return
		}
		if r, err := ParseRequest(frame); err == nil && (len(r.Cells) != int(r.Header.CellBlockMeta.GetLength()) || !bytes.HasSuffix(frame, r.Cells)) {
			t.Errorf("the cell block % x is not what the header %v announces", r.Cells, r.Header)
		}
		if _, err := ParseResponse(frame); err != nil && !errors.Is(err, ErrMalformed) {
			t.Errorf("an unclassified error: %v", err)
		}
	})
}

func FuzzCellBlock(f *testing.F) {
	f.Add(AppendCells(nil, sampleRow.Key, sampleRow.Cells), 3)
	f.Add(AppendTaggedCells(nil, sampleRow.Key, sampleRow.Cells), 2)
	f.Fuzz(func(t *testing.T, block []byte, count int) {
		row, err := NewCellReader(block).Row(count)
		if err != nil {
			return
		}
		again, err := NewCellReader(AppendTaggedCells(nil, row.Key, row.Cells)).Row(count)
		if err != nil || !reflect.DeepEqual(again, row) {
			t.Errorf("%v came back as %v, %v", row, again, err)
		}
	})
}

func FuzzZnode(f *testing.F) {
	f.Add(EncodeZnode(&pb.Text{Value: new("id")}))
	f.Add([]byte("PBUF\x0a\x01x"))
	f.Fuzz(func(t *testing.T, value []byte) {
		var first, second pb.Text
		if DecodeZnode(value, &first) != nil {
			return
		}
		if err := DecodeZnode(EncodeZnode(&pb.Text{Value: first.Value}), &second); err != nil || first.GetValue() != second.GetValue() {
			t.Errorf("%q came back as %q, %v", first.GetValue(), second.GetValue(), err)
		}
	})
}
