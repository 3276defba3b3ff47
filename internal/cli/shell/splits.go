package shell

import (
	"encoding/binary"
	"fmt"
	"math/big"
	"strings"

	"github.com/widerow/widerow/internal/base/escape"
	"github.com/widerow/widerow/internal/cli/shell/java"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// maxRegions bounds NUMREGIONS, so that a slip does not fill the memory.
const maxRegions = 100_000

// splitSpec is how create was asked to pre-split a table.
type splitSpec struct {
	listed          []string
	file, algorithm string
	regions         int64
}

func (s *splitSpec) options() options {
	return options{
		"SPLITS": &s.listed, "SPLITS_FILE": &s.file, "NUMREGIONS": &s.regions,
		"SPLITALGO": ruby.Target(func(v ruby.Value) error {
			// The name may come with its package and outer class.
			name := ruby.Text(v)
			return oneOf(&s.algorithm, "HexStringSplit", "DecimalStringSplit", "UniformSplit")(name[strings.LastIndexAny(name, ".$")+1:])
		}),
	}
}

func (s *splitSpec) keys() (keys [][]byte, err error) {
	if s.regions != 0 || s.algorithm != "" {
		return s.computed()
	}
	if s.file != "" {
		content, err := java.ReadFile(s.file)
		if err != nil {
			return nil, fmt.Errorf("SPLITS_FILE: %w", err)
		}
		if strings.HasPrefix(content, "\xFF\xFE") || strings.HasPrefix(content, "\xFE\xFF") {
			return nil, fmt.Errorf("SPLITS_FILE %s is in UTF-16; save it as UTF-8", s.file)
		}
		lines := strings.FieldsFunc(strings.TrimPrefix(content, "\uFEFF"), func(r rune) bool { return r == '\r' || r == '\n' })
		s.listed = append(s.listed, lines...)
	}
	// Unlike row keys elsewhere, split keys expand \xNN whatever their quotes.
	for _, key := range s.listed {
		keys = append(keys, escape.Parse(key))
	}
	return keys, nil
}

// computed cuts a key space evenly, as HBase's RegionSplitter does.
func (s *splitSpec) computed() (keys [][]byte, err error) {
	switch {
	case s.listed != nil || s.file != "":
		return nil, usagef("give either SPLITS or NUMREGIONS, not both")
	case s.algorithm == "":
		return nil, usagef("NUMREGIONS needs a SPLITALGO, such as 'HexStringSplit'")
	case s.regions < 2 || s.regions > maxRegions:
		return nil, usagef("SPLITALGO needs NUMREGIONS from 2 to %d", maxRegions)
	}
	regions := uint64(s.regions)
	uniformStep := new(big.Int).Div(new(big.Int).Lsh(big.NewInt(1), 64), big.NewInt(s.regions)).Uint64()
	for i := uint64(1); i < regions; i++ {
		switch s.algorithm {
		case "HexStringSplit":
			keys = append(keys, fmt.Appendf(nil, "%08x", 1<<32/regions*i))
		case "DecimalStringSplit":
			keys = append(keys, fmt.Appendf(nil, "%08d", 100_000_000/regions*i))
		default:
			keys = append(keys, binary.BigEndian.AppendUint64(nil, uniformStep*i))
		}
	}
	return keys, nil
}
