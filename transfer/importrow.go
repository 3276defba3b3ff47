package transfer

import (
	"encoding/binary"

	"github.com/widerow/widerow/internal/files/intake"
	"github.com/widerow/widerow/internal/files/tabular"
)

// appendIdentity appends what two rows of a file must not share. Those that add
// to one row of the table sort together.
func appendIdentity(dst []byte, e intake.Entry) []byte {
	if e.Pair == nil && e.Label == "" {
		return append(dst, e.Key...)
	}
	return append(appendText(dst, string(e.Key)), e.Label...)
}

// appendRow encodes a row for the sorter, and parseRow reads it back.
func appendRow(dst []byte, row tabular.Row) []byte {
	dst = appendText(binary.AppendUvarint(dst, uint64(row.Line)), row.Source)
	for _, v := range row.Values {
		dst = appendText(appendText(append(dst, byte(v.Kind)), v.Text), v.Stored)
	}
	return dst
}

func appendText(dst []byte, text string) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func parseRow(encoded []byte) tabular.Row {
	all, at := string(encoded), 0
	number := func() int {
		n, size := binary.Uvarint(encoded[at:])
		at += size
		return int(n)
	}
	text := func() string {
		n := number()
		at += n
		return all[at-n : at]
	}
	row := tabular.Row{Line: number(), Source: text()}
	for at < len(encoded) {
		row.Values = append(row.Values, tabular.Value{Kind: tabular.Kind(number()), Text: text(), Stored: text()})
	}
	return row
}
