package binlog

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/go-mysql-org/go-mysql/mysql"
	"github.com/go-mysql-org/go-mysql/replication"
)

// Inside binary JSON, go-mysql prints a zero TIME or DATETIME without the server's
// ".000000", after which it cannot be told from a string of the same text. So such
// a value is given an impossible fraction before it is decoded, and that is replaced.
const highestFraction = 1<<24 - 1

// zeroTime is how a zero time ends: its length, and eight bytes.
var zeroTime = []byte{8, 0, 0, 0, 0, 0, 0, 0, 0}

// decodeRows is [replication.RowsEvent.DecodeData] with the server's spelling of JSON.
func decodeRows(e *replication.RowsEvent, start int, data []byte) error {
	table := e.Table
	if !slices.Contains(table.ColumnType, mysql.MYSQL_TYPE_JSON) || !bytes.Contains(data, zeroTime) {
		return e.DecodeData(start, data)
	}
	fraction := highestFraction
	for bytes.Contains(data, []byte(strconv.Itoa(fraction))) {
		fraction--
	}
	// Read as blobs, the documents are slices of data.
	asBlobs := *table
	asBlobs.ColumnType = bytes.ReplaceAll(table.ColumnType, []byte{mysql.MYSQL_TYPE_JSON}, []byte{mysql.MYSQL_TYPE_BLOB})
	e.Table = &asBlobs
	err := e.DecodeData(start, data)
	if e.Table = table; err != nil {
		return err
	}
	changeDocuments(e, func(document []byte) []byte {
		markZeroTimes(document, uint64(fraction))
		return document
	})
	if err := e.DecodeData(start, data); err != nil {
		return err
	}
	restore := strings.NewReplacer("00:00:00."+strconv.Itoa(fraction), "00:00:00.000000")
	changeDocuments(e, restore.Replace)
	return nil
}

func changeDocuments[D []byte | string](e *replication.RowsEvent, change func(D) D) {
	for _, row := range e.Rows {
		for i, v := range row {
			if document, ok := v.(D); ok && e.Table.ColumnType[i] == mysql.MYSQL_TYPE_JSON {
				row[i] = change(document)
			}
		}
	}
}

// markZeroTimes writes a fraction into each zero time of a binary document. What is
// malformed is passed over, for the decoder to report.
func markZeroTimes(document []byte, fraction uint64) {
	type value struct {
		kind byte
		data []byte
	}
	if len(document) == 0 {
		return
	}
	pending, room := []value{{document[0], document[1:]}}, len(document)
	for ; len(pending) > 0; pending = pending[1:] {
		v, width := pending[0], 2
		switch v.kind {
		case replication.JSONB_OPAQUE:
			times := []byte{mysql.MYSQL_TYPE_TIME, mysql.MYSQL_TYPE_DATETIME, mysql.MYSQL_TYPE_TIMESTAMP}
			if len(v.data) > 0 && slices.Contains(times, v.data[0]) && bytes.HasPrefix(v.data[1:], zeroTime) {
				binary.LittleEndian.PutUint64(v.data[2:], fraction)
			}
			continue
		case replication.JSONB_LARGE_OBJECT, replication.JSONB_LARGE_ARRAY:
			width = 4
		case replication.JSONB_SMALL_OBJECT, replication.JSONB_SMALL_ARRAY:
		default:
			continue
		}
		// A container has a count, a size, an object's keys, and each value's kind and offset.
		size := uint64(len(v.data))
		number := func(at uint64) uint64 { return mysql.FixedLengthInt(v.data[min(at, size):min(at+uint64(width), size)]) }
		count, entry := number(0), uint64(2*width)
		if v.kind == replication.JSONB_SMALL_OBJECT || v.kind == replication.JSONB_LARGE_OBJECT {
			entry += count * uint64(width+2)
		}
		for ; count > 0 && entry < size && room > 0; count, entry, room = count-1, entry+uint64(1+width), room-1 {
			// A small scalar stands in place of its offset, and its kind is passed over above.
			pending = append(pending, value{v.data[entry], v.data[min(number(entry+1), size):]})
		}
	}
}
