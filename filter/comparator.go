package filter

// Binary compares bytewise.
type Binary struct{ Value []byte }

// BinaryPrefix cuts the stored bytes to the length of Value, then compares.
type BinaryPrefix struct{ Value []byte }

// BinaryComponent compares len(Value) stored bytes, starting at Offset.
type BinaryComponent struct {
	Value  []byte
	Offset int
}

// Long compares signed 8-byte integers.
type Long struct{ Value int64 }

// BigDecimal compares numbers in Java's encoding: a 4-byte scale, then the
// unscaled integer in two's complement.
type BigDecimal struct{ Value []byte }

// Bit is equal to stored bytes of the same length for which Op leaves a bit set.
type Bit struct {
	Value []byte
	Op    BitOp
}

// BitOp is the operation of a [Bit] comparator.
type BitOp uint8

// The bit operations.
const (
	BitAnd BitOp = iota
	BitOr
	BitXor
)

// Null is equal to no stored value, not even an empty one.
type Null struct{}

// Substring is equal to UTF-8 text that contains Text, in any letter case.
type Substring struct{ Text string }

// Regex is equal to text in which a Java pattern is found.
type Regex struct {
	Pattern string
	Flags   RegexFlags // Java's comparator uses DotAll unless told otherwise
	Charset string     // of the stored bytes; empty means UTF-8
}

// RegexFlags are the flag bits of java.util.regex.Pattern.
type RegexFlags int32

// The pattern flags.
const (
	UnixLines       RegexFlags = 1
	CaseInsensitive RegexFlags = 2
	Comments        RegexFlags = 4
	Multiline       RegexFlags = 8
	Literal         RegexFlags = 16
	DotAll          RegexFlags = 32
	UnicodeCase     RegexFlags = 64
)

func (Binary) isComparator()          {}
func (BinaryPrefix) isComparator()    {}
func (BinaryComponent) isComparator() {}
func (Long) isComparator()            {}
func (BigDecimal) isComparator()      {}
func (Bit) isComparator()             {}
func (Null) isComparator()            {}
func (Substring) isComparator()       {}
func (Regex) isComparator()           {}
