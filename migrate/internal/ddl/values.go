package ddl

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/pingcap/tidb/pkg/parser/ast"
	"github.com/pingcap/tidb/pkg/parser/format"
	"github.com/pingcap/tidb/pkg/parser/opcode"

	"github.com/widerow/widerow/migrate/internal/source"
)

// fillsRows reports whether a new column gives the rows that were there anything but NULL.
func fillsRows(c *source.Column) bool {
	return !c.Nullable || c.Default != nil || c.DefaultFormula != "" || c.Formula != "" || c.Rising
}

// keepsValues reports whether every value that a column could hold reads the same once it is redefined.
func keepsValues(old, c *source.Column) bool {
	if old.Nullable && !c.Nullable || c.Rising && !old.Rising || old.Formula != c.Formula || !keepsBytes(old.Charset, c.Charset) {
		return false
	}
	switch kind := c.Kind(); {
	case old.Type == c.Type:
		return true
	case old.Bits() > 0 && c.Bits() > 0:
		return old.Kind() == kind && c.Bits() >= old.Bits() || kind == source.Int && c.Bits() > old.Bits()
	case old.Kind() != kind:
		return false
	case kind == source.Enum, kind == source.Set:
		was, is := old.Labels(), c.Labels()
		return len(is) >= len(was) && slices.Equal(is[:len(was)], was)
	case kind == source.Decimal:
		return old.Scale == c.Scale && capacity(c) >= capacity(old) && (isUnsigned(old) || !isUnsigned(c))
	case kind == source.Bit:
		return capacity(c) >= capacity(old)
	case kind == source.Text, kind == source.Binary:
		return holdsAll(old, c)
	}
	return false
}

func isUnsigned(c *source.Column) bool { return strings.Contains(c.Type, "unsigned") }

// holdsAll reports whether a text or binary type takes all values of another, and pads or trims none.
func holdsAll(old, c *source.Column) bool {
	const maxCharacterBytes = 4
	varies := strings.HasPrefix(old.Base, "var")
	switch {
	case isLarge(c) && varies:
		return capacity(c) >= capacity(old)*maxCharacterBytes
	case isLarge(c) && isLarge(old), c.Base == old.Base && (varies || c.Base == "char"):
		return capacity(c) >= capacity(old)
	}
	return false
}

// keepsBytes reports whether all text of one character set is spelled the same in another.
func keepsBytes(from, to string) bool {
	return from == to || strings.HasPrefix(from, "utf8") && to == "utf8mb4"
}

const zeroTime = "0000-00-00 00:00:00"

// setDefault keeps a constant whose stored form is not certain as a formula.
func setDefault(c *source.Column, e ast.ExprNode) {
	c.Default, c.DefaultFormula = nil, ""
	if c.Rising {
		return
	}
	if call, ok := e.(*ast.FuncCallExpr); ok && call.FnName.L == ast.CurrentTimestamp && (c.Kind() == source.DateTime || c.Kind() == source.Timestamp) {
		c.DefaultFormula = source.Now
		return
	}
	sign, operand := "", e
	if signed, ok := e.(*ast.UnaryOperationExpr); ok && signed.Op == opcode.Minus {
		sign, operand = "-", signed.V
	}
	if literal, ok := operand.(ast.ValueExpr); ok {
		if literal.GetValue() == nil {
			return
		}
		if text, ok := stored(c, sign, literal.GetValue()); ok {
			c.Default = append([]byte{}, text...)
			return
		}
	}
	var sql strings.Builder
	_ = e.Restore(format.NewRestoreCtx(format.DefaultRestoreFlags|format.RestoreStringWithoutCharset, &sql))
	c.DefaultFormula = sql.String()
}

var (
	plainNumber = regexp.MustCompile(`^-?\d{1,65}(\.\d{1,30})?$`)
	plainTimes  = map[source.Kind]*regexp.Regexp{
		source.Date:      regexp.MustCompile(`^\d{4}-\d\d-\d\d$`),
		source.DateTime:  regexp.MustCompile(`^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d$`),
		source.Time:      regexp.MustCompile(`^\d\d:\d\d:\d\d$`),
		source.Timestamp: regexp.MustCompile("^" + zeroTime + "$"), // any other depends on the client's time zone
	}
)

// stored returns a literal as a column would hold it.
func stored(c *source.Column, sign string, value any) (_ string, certain bool) {
	kind, text := c.Kind(), sign+fmt.Sprint(value)
	_, isText := value.(string)
	if raw, ok := value.(interface{ ToString() string }); ok { // x'…' or b'…'
		if text, isText = raw.ToString(), kind == source.Binary; !isText {
			text = new(big.Int).SetBytes([]byte(text)).String()
			return text, kind == source.Bit
		}
	}
	switch kind {
	case source.Int, source.Uint, source.Decimal, source.Bit, source.Float, source.Double:
		return storedNumber(c, text, isText)
	case source.Text:
		if c.Base == "char" {
			text = strings.TrimRight(text, " ")
		}
		return strings.Map(asInCatalog, text), isText || plainNumber.MatchString(text)
	case source.Binary:
		return text + strings.Repeat("\x00", max(0, c.Width-len(text))), isText && (isASCII(text) || text != value)
	case source.Enum, source.Set:
		return text, isText && (slices.Contains(c.Labels(), text) || text == "" && kind == source.Set)
	}
	return withFraction(text, c.Scale), plainTimes[kind] != nil && plainTimes[kind].MatchString(text)
}

func storedNumber(c *source.Column, text string, quoted bool) (_ string, certain bool) {
	const floatDigits = 6
	kind := c.Kind()
	if !plainNumber.MatchString(text) || strings.Contains(c.Type, "zerofill") || c.Base == "year" && len(text) != 4 || kind == source.Bit && quoted {
		return "", false
	}
	n, _ := new(big.Rat).SetString(text)
	if kind != source.Float && kind != source.Double {
		return n.FloatString(c.Scale), true
	}
	digits, _ := n.FloatPrec()
	if strings.Contains(c.Type, "(") {
		return n.FloatString(c.Scale), digits <= c.Scale && len(text) <= floatDigits
	}
	return n.FloatString(digits), len(text) <= floatDigits
}

func withFraction(text string, digits int) string {
	if digits == 0 {
		return text
	}
	return text + "." + strings.Repeat("0", min(digits, 6))
}
