package storetest

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/widerow/widerow/cell"
)

// firstClockReading is the least timestamp that is written as T.
const firstClockReading = 1e12

var cellSyntax = regexp.MustCompile(`^(\w*):(.*)@(T|-?\d+)([=!])(.*)$`)

// parseRow reads a line of the suite's notation. The lines are literals of the
// suite, so a bad one panics.
func parseRow(line string) cell.Row {
	fields := strings.Fields(line)
	row := cell.Row{Key: unescape(fields[0])}
	for _, field := range fields[1:] {
		parts := cellSyntax.FindStringSubmatch(field)
		if parts == nil {
			panic(fmt.Sprintf("%q is not a cell", field))
		}
		c := cell.Cell{Family: parts[1], Qualifier: unescape(parts[2]), Timestamp: cell.Latest, Kind: cell.Put}
		if timestamp, err := strconv.ParseInt(parts[3], 10, 64); err == nil {
			c.Timestamp = timestamp
		}
		if parts[4] == "=" {
			c.Value = unescape(parts[5])
		} else {
			c.Kind = markerKinds[parts[5]]
		}
		row.Cells = append(row.Cells, c)
	}
	return row
}

var markerKinds = map[string]cell.Kind{
	"Delete": cell.DeleteVersion, "DeleteColumn": cell.DeleteColumn,
	"DeleteFamilyVersion": cell.DeleteFamilyVersion, "DeleteFamily": cell.DeleteFamily,
}

func formatRow(row cell.Row) string {
	line := escape(row.Key)
	for _, c := range row.Cells {
		timestamp, content := strconv.FormatInt(c.Timestamp, 10), "="+escape(c.Value)
		if c.Timestamp >= firstClockReading {
			timestamp = "T"
		}
		if c.Kind != cell.Put {
			content = "!" + c.Kind.String()
		}
		line += " " + c.Family + ":" + escape(c.Qualifier) + "@" + timestamp + content
	}
	return line
}

func escape(b []byte) string {
	quoted := strconv.Quote(string(b))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], " ", `\x20`)
}

func unescape(text string) []byte {
	s, err := strconv.Unquote(`"` + text + `"`)
	if err != nil {
		panic(fmt.Sprintf("%q has a bad escape", text))
	}
	return []byte(s)
}
