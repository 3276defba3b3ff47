package value

import (
	"fmt"

	"github.com/widerow/widerow/internal/base/plural"
)

// Form says what a cell must hold, for someone who writes its bytes by hand.
func (c Codec) Form() string {
	switch {
	case c.Pattern != nil:
		return fmt.Sprintf("%v as text in the column's format", c.Type)
	case c.Encoding == Millis:
		return fmt.Sprintf("%v as milliseconds since 1970 in 8 bytes, as Bytes.toBytes(long) writes them", c.Type)
	case c.Binary():
		return fmt.Sprintf("%v in %s, big-endian, as Bytes.toBytes writes it", c.Type, plural.Of(c.Type.Width(), "byte"))
	case c.Encoding == Java && c.Type.Kind == Decimal:
		return fmt.Sprintf("%v as Bytes.toBytes(BigDecimal) writes it", c.Type)
	}
	return fmt.Sprintf("%v as UTF-8 text", c.Type)
}
