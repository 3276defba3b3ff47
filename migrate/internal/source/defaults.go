package source

import (
	"encoding/hex"
	"regexp"
	"strconv"
	"strings"

	"github.com/widerow/widerow/migrate/internal/sqltext"
)

// Now is the [Column.DefaultFormula] of CURRENT_TIMESTAMP and its synonyms.
const Now = "CURRENT_TIMESTAMP"

var (
	nowCall   = regexp.MustCompile(`(?i)^(current_timestamp|now)(\(\d?\))?$`)
	hexNumber = regexp.MustCompile(`^0x\w+$`)
	// constant matches what MariaDB's catalog shows for a default that is no formula.
	constant = regexp.MustCompile(`^(?s:-?[\d.]+(e[-+]?\d+)?|[bxX]'\w*'|'([^'\\]|''|\\.)*')$`)
)

// setDefault takes a default as the catalog shows it. MariaDB quotes text, while
// MySQL marks formulas in the column's extra information.
func (c *Column) setDefault(shown, extra string, mariaDB bool) {
	switch kind := c.Kind(); {
	case mariaDB && shown == "NULL":
		return
	case (kind == DateTime || kind == Timestamp) && nowCall.MatchString(shown):
		c.DefaultFormula = Now
		return
	case strings.Contains(extra, "DEFAULT_GENERATED"), mariaDB && !constant.MatchString(shown) && (kind != Binary || !hexNumber.MatchString(shown)):
		c.DefaultFormula = shown
		return
	case kind == Bit:
		bits, _ := strconv.ParseUint(strings.Trim(shown, "b'"), 2, 64)
		shown = strconv.FormatUint(bits, 10)
	case mariaDB && shown[0] == '\'':
		shown = sqltext.Unquote(shown)
	case kind == Binary && (mariaDB && strings.HasSuffix(shown, "'") || strings.HasPrefix(shown, "0x")):
		if raw, err := hex.DecodeString(strings.TrimSuffix(shown[2:], "'")); err == nil {
			shown = string(raw)
		}
	}
	shown += strings.Repeat("\x00", max(0, c.Width-len(shown)))
	c.Default = append([]byte{}, shown...)
}
