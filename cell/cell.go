// Package cell defines the unit of wide-column data and its order.
//
// A table is a sorted map from row key to cells. Within a row, cells sort by
// family and qualifier as unsigned bytes, then newest timestamp first. At equal
// timestamps a delete marker comes before the put that it hides.
package cell

import (
	"bytes"
	"cmp"
	"math"
	"strconv"
	"strings"
	"time"
)

// Latest asks for the server's time, when it is the timestamp of a cell being written.
const Latest int64 = math.MaxInt64

// Kind tells a value from the four delete markers. The numbers are HBase's.
type Kind uint8

// The kinds of cell. A marker hides cells by timestamp, whenever they arrive.
const (
	Put                 Kind = 4  // a value
	DeleteVersion       Kind = 8  // hides its column at exactly its timestamp
	DeleteFamilyVersion Kind = 10 // hides its family at exactly its timestamp
	DeleteColumn        Kind = 12 // hides its column at its timestamp and earlier
	DeleteFamily        Kind = 14 // hides its family at its timestamp and earlier
)

// String returns the name that HBase prints for the kind.
func (k Kind) String() string {
	switch k {
	case Put:
		return "Put"
	case DeleteVersion:
		return "Delete"
	case DeleteFamilyVersion:
		return "DeleteFamilyVersion"
	case DeleteColumn:
		return "DeleteColumn"
	case DeleteFamily:
		return "DeleteFamily"
	}
	return "Kind(" + strconv.Itoa(int(k)) + ")"
}

// IsMarker reports whether k is one of the four delete markers.
func (k Kind) IsMarker() bool {
	return k == DeleteVersion || k == DeleteFamilyVersion || k == DeleteColumn || k == DeleteFamily
}

// Cell is one version of one column.
type Cell struct {
	Family    string
	Qualifier []byte
	Timestamp int64 // milliseconds since 1970, by convention
	Kind      Kind
	Value     []byte
	// TTL is how long after Timestamp this cell expires; zero leaves it to the
	// family.
	TTL time.Duration
}

// Compare orders two cells of one row.
func Compare(a, b Cell) int {
	if c := CompareColumns(a, b); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(b.Timestamp, a.Timestamp), cmp.Compare(b.Kind, a.Kind))
}

// CompareColumns orders two cells by family and qualifier alone.
func CompareColumns(a, b Cell) int {
	if a.Family != b.Family {
		return strings.Compare(a.Family, b.Family)
	}
	return bytes.Compare(a.Qualifier, b.Qualifier)
}

// Size is the length of the cell in HBase's KeyValue encoding, under a row key
// of rowLen bytes. Size limits count this way.
func (c *Cell) Size(rowLen int) int {
	const lengthsTimestampAndKind = 4 + 4 + 2 + 1 + 8 + 1
	return lengthsTimestampAndKind + rowLen + len(c.Family) + len(c.Qualifier) + len(c.Value)
}
