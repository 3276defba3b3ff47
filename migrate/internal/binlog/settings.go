package binlog

import (
	"bytes"
	"encoding/binary"
	"strings"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// settings is what the log says of the session that ran a statement.
type settings struct {
	flags uint32
	mode  sqltext.Mode
	// collation is the client's, and utf8mb4 the default for that character set. Zero is unknown.
	collation, utf8mb4 uint16
	explicitTimestamps *bool
	// databases lists all that the statement opened tables of, also in triggers and
	// functions. It is nil if unknown, as always on MariaDB.
	databases []string
	// tentative marks the start or the rollback of an ALTER that MariaDB logs in two phases.
	tentative bool
}

// The codes of settings. Those from 128 are MariaDB's.
const (
	codeFlags              = 0
	codeMode               = 1
	codeCharsets           = 4
	codeTimeZone           = 5
	codeCatalog            = 6
	codeInvoker            = 11
	codeDatabases          = 12
	codeExplicitTimestamps = 16
	codeUTF8MB4            = 18
	codeAlterPhase         = 130
	codeCollations         = 131
)

var fixedSizes = map[byte]int{
	codeFlags: 4, codeMode: 8, 3: 4, codeCharsets: 6, 7: 2, 8: 2, 9: 8, 10: 4, 13: 3,
	codeExplicitTimestamps: 1, 17: 8, codeUTF8MB4: 2, 19: 1, 20: 1, 128: 3, 129: 8,
}

// readSettings reads a list of codes and values, up to the first code that it does not know.
func readSettings(raw []byte) (s settings) {
	const alterStarts, alterRollsBack = 2, 8
	for len(raw) >= 2 {
		code, size := raw[0], valueSize(raw[0], raw[1:])
		if size == 0 || size >= len(raw) {
			break
		}
		switch value := raw[1 : 1+size]; code {
		case codeFlags:
			s.flags = binary.LittleEndian.Uint32(value)
		case codeMode:
			s.mode = sqltext.Mode(binary.LittleEndian.Uint64(value))
		case codeCharsets:
			s.collation = binary.LittleEndian.Uint16(value)
		case codeUTF8MB4:
			s.utf8mb4 = binary.LittleEndian.Uint16(value)
		case codeExplicitTimestamps:
			s.explicitTimestamps = new(value[0] != 0)
		case codeDatabases:
			if size > 2 {
				s.databases = strings.Split(string(value[1:size-1]), "\x00")
			}
		case codeAlterPhase:
			s.tentative = value[0]&(alterStarts|alterRollsBack) != 0
		}
		raw = raw[1+size:]
	}
	return s
}

// valueSize returns the size of the value that rest starts with, or zero if that is not known.
func valueSize(code byte, rest []byte) int {
	const tooManyDatabases, alterEnds = 254, 4 | 8
	first := int(rest[0])
	switch code {
	case codeTimeZone, codeCatalog:
		return 1 + first
	case codeInvoker: // a user and a host
		if 1+first < len(rest) {
			return 2 + first + int(rest[1+first])
		}
	case codeDatabases:
		size := 1
		for range first % tooManyDatabases {
			end := bytes.IndexByte(rest[size:], 0)
			if end < 0 {
				return 0
			}
			size += end + 1
		}
		return size
	case codeAlterPhase:
		if first&alterEnds != 0 {
			return 9
		}
		return 1
	case codeCollations:
		return 1 + 4*first
	}
	return fixedSizes[code]
}
