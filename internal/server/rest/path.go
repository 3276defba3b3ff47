package rest

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"math"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/hbase/rowfilter"
	"github.com/widerow/widerow/internal/server/gateway"
	"github.com/widerow/widerow/store"
)

// keyDecoder turns a row key or column of a URL into its bytes.
type keyDecoder func(text string) ([]byte, error)

func (c *call) keyDecoder() (keyDecoder, error) {
	switch encoding := cmp.Or(c.r.Header.Get("Encoding"), c.query.Get("e")); encoding {
	case "":
		return decodeTextKey, nil
	case "b64":
		return decodeBase64Key, nil
	default:
		return nil, store.Invalidf("key encoding %q is unknown; the only one is b64", encoding)
	}
}

// decodeTextKey refuses what is not UTF-8. HBase would put U+FFFD in its place,
// and so use another key than was meant.
func decodeTextKey(text string) ([]byte, error) {
	key, err := url.QueryUnescape(text)
	if err != nil {
		return nil, store.Invalidf("path: %w", err)
	}
	return textKey(key)
}

func textKey(key string) ([]byte, error) {
	if !utf8.ValidString(key) || strings.Contains(key, "\x00") {
		return nil, store.Invalidf("%.80q is not UTF-8 text; write binary keys in URL-safe base64, and add ?e=b64", key)
	}
	return []byte(key), nil
}

func decodeBase64Key(text string) ([]byte, error) {
	key, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(strings.ReplaceAll(text, "%3D", "="), "="))
	if err != nil {
		return nil, store.Invalidf("%.80q is not URL-safe base64", text)
	}
	return key, nil
}

// rowSpec is the path row[,end]/column,…/[from,]to.
type rowSpec struct {
	row, end []byte
	isRange  bool
	columns  []string // sorted, as HBase keeps them
	from, to int64
}

func (c *call) rowSpec() (rowSpec, error) {
	decode, err := c.keyDecoder()
	if err != nil {
		return rowSpec{}, err
	}
	return parseRowSpec(c.path, decode)
}

func parseRowSpec(path []string, decode keyDecoder) (spec rowSpec, err error) {
	var segments [3]string
	if copy(segments[:], path) < len(path) {
		return spec, store.Invalidf("a row's path is row/columns/time; write a slash in a key or column as %%2F")
	}
	if err := spec.parseRows(segments[0], decode); err != nil {
		return spec, err
	}
	if spec.columns, err = parseColumns(segments[1], decode); err != nil {
		return spec, err
	}
	return spec, spec.parseTime(segments[2])
}

func (s *rowSpec) parseRows(text string, decode keyDecoder) (err error) {
	start, end, isRange := strings.Cut(text, ",")
	prefix, isPrefix := strings.CutSuffix(start, "*")
	s.isRange = isRange || isPrefix
	if s.row, err = decode(prefix); err != nil {
		return err
	}
	switch {
	case isPrefix && isRange:
		return store.Invalidf("a row prefix cannot have an end row")
	case isPrefix:
		// HBase's bound, which leaves out keys that go on with 0xFF.
		s.end = append(bytes.Clone(s.row), 0xFF)
	case isRange:
		s.end, err = decode(end)
	}
	return err
}

func parseColumns(text string, decode keyDecoder) ([]string, error) {
	if text == "" {
		return nil, nil
	}
	var columns []string
	for part := range strings.SplitSeq(strings.TrimSuffix(text, ","), ",") {
		column, err := decode(part)
		if err != nil {
			return nil, err
		}
		if len(column) == 0 {
			return nil, store.Invalidf("the column list %.80q has an empty entry", text)
		}
		columns = append(columns, string(column))
	}
	slices.Sort(columns)
	return slices.Compact(columns), nil
}

func (s *rowSpec) parseTime(text string) (err error) {
	s.to = cell.Latest
	if text == "" {
		return nil
	}
	first, second, isRange := strings.Cut(text, ",")
	if s.to, err = parseInteger("the path's timestamp", first); err != nil || !isRange {
		return err
	}
	to, err := parseInteger("the path's timestamp", second)
	if to != 0 {
		s.from, s.to = s.to, to
	}
	return err
}

// selection reads the path's columns and times, as narrowed by the query.
func (c *call) selection(spec rowSpec) (selection store.Select, err error) {
	selection = gateway.Select(spec.columns)
	selection.Time = store.Between(spec.from, spec.to)
	if selection.Versions, err = c.positiveParam("v", 1); err != nil {
		return selection, err
	}
	selection.Filter, err = c.filterParam()
	return selection, err
}

// filterParam parses the query's filter language, if it has any.
func (c *call) filterParam() (filter.Filter, error) {
	text := c.query.Get("filter")
	if encoded := c.query.Get("filter_b64"); encoded != "" {
		decoded, err := decodeBase64Key(encoded)
		if err != nil {
			return nil, err
		}
		text = string(decoded)
	}
	if text == "" {
		return nil, nil
	}
	parsed, err := filter.Parse(text)
	if err == nil && parsed != nil {
		_, err = rowfilter.New(parsed, false) // the store may be a cluster, which knows nothing of our limits
	}
	if err != nil {
		return nil, store.Invalidf("%w", err)
	}
	return parsed, nil
}

func (c *call) integerParam(name string, unset int64) (int64, error) {
	if text := c.query.Get(name); text != "" {
		return parseInteger(name, text)
	}
	return unset, nil
}

func (c *call) positiveParam(name string, unset int) (int, error) {
	value, err := c.integerParam(name, int64(unset))
	if err == nil && value < 1 {
		err = store.Invalidf("%s must be positive, not %d", name, value)
	}
	return count(value), err
}

// count narrows a number to HBase's range for counts, with zero for none.
func count[N ~int64](n N) int { return int(min(max(n, 0), math.MaxInt32)) }

func (c *call) flagParam(name string) bool { return strings.EqualFold(c.query.Get(name), "true") }
