package source

import (
	"slices"
	"strings"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Column is a column's definition.
type Column struct {
	Name string `json:"name"`
	// Base is the bare type, such as "int", and Type all of it: "int unsigned".
	Base      string `json:"base"`
	Type      string `json:"type"`
	Nullable  bool   `json:"nullable,omitempty"`
	Charset   string `json:"charset,omitempty"`
	Collation string `json:"collation,omitempty"`
	Scale     int    `json:"scale,omitempty"`   // digits after the point
	Width     int    `json:"width,omitempty"`   // of BINARY, in bytes
	Formula   string `json:"formula,omitempty"` // of a generated column
	Rising    bool   `json:"rising,omitempty"`  // AUTO_INCREMENT
	// Length is the most that a text or binary column holds: in characters for CHAR
	// and VARCHAR, and otherwise in bytes.
	Length int64 `json:"length,omitempty"`
	// Default is the constant that a new row gets, or nil for NULL or none. It is
	// text as a query prints it, with a TIMESTAMP in UTC, a BIT as a decimal number,
	// and a binary value as its bytes.
	Default []byte `json:"default,omitzero"`
	// DefaultFormula is [Now], or another expression that gives the default.
	DefaultFormula string `json:"default_formula,omitempty"`
	// OnUpdate stands for ON UPDATE CURRENT_TIMESTAMP.
	OnUpdate bool `json:"on_update,omitempty"`
}

// Kind groups the types whose values are read alike.
type Kind uint8

// The kinds.
const (
	Unsupported Kind = iota
	Int
	Uint
	Bit
	Decimal
	Float
	Double
	Date
	DateTime
	Timestamp
	Time
	Text
	Binary
	Enum
	Set
	JSON
	UUID
	IPAddress
)

var integerBits = map[string]int{"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "bigint": 64}

var kinds = map[string]Kind{
	"year": Int, "bit": Bit, "decimal": Decimal, "float": Float, "double": Double,
	"date": Date, "datetime": DateTime, "timestamp": Timestamp, "time": Time,
	"char": Text, "varchar": Text, "tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text,
	"binary": Binary, "varbinary": Binary, "tinyblob": Binary, "blob": Binary, "mediumblob": Binary, "longblob": Binary,
	"geometry": Binary, "point": Binary, "linestring": Binary, "polygon": Binary, "multipoint": Binary,
	"multilinestring": Binary, "multipolygon": Binary, "geomcollection": Binary, "geometrycollection": Binary, "vector": Binary,
	"enum": Enum, "set": Set, "json": JSON, "uuid": UUID, "inet4": IPAddress, "inet6": IPAddress,
}

// Kind returns the column's kind.
func (c *Column) Kind() Kind {
	switch {
	case strings.HasSuffix(c.Type, "*/"):
		return Unsupported // MariaDB's compressed columns, and its times in the format of 5.3
	case c.Bits() == 0:
		return kinds[c.Base]
	case strings.Contains(c.Type, "unsigned"):
		return Uint
	}
	return Int
}

// Bits returns the width of an integer type, and otherwise zero.
func (c *Column) Bits() int { return integerBits[c.Base] }

// CanBeEmpty reports whether the empty string is among the type's values. For an
// ENUM it always is: outside strict mode, it stands for a label that is not listed.
func (c *Column) CanBeEmpty() bool {
	return slices.Contains([]Kind{Text, Binary, Enum, Set}, c.Kind()) && c.Width == 0
}

// Labels returns the members of an ENUM or SET.
func (c *Column) Labels() []string {
	if kind := c.Kind(); kind != Enum && kind != Set {
		return nil
	}
	return sqltext.Labels(c.Type)
}

// DoubtfulLabels reports whether a label may hold a character, such as an emoji,
// that the server's catalog shows as a question mark.
func (c *Column) DoubtfulLabels() bool {
	return strings.Contains(c.Type, "?") && slices.Contains([]string{"utf8mb4", "utf16", "utf16le", "utf32", "gb18030"}, c.Charset)
}
