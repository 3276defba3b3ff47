package rest

import (
	"errors"
	"fmt"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// filterModel is a scanner's filter in JSON. Its type says which fields count.
type filterModel struct {
	Type       string           `json:"type"`
	Op         string           `json:"op"`
	Comparator *comparatorModel `json:"comparator"`
	Value      *scalar          `json:"value"`
	Filters    []filterModel    `json:"filters"`

	Family              binary `json:"family"`
	Qualifier           binary `json:"qualifier"`
	IfMissing           bool   `json:"ifMissing"`
	LatestVersion       *bool  `json:"latestVersion"`
	DropDependentColumn bool   `json:"dropDependentColumn"`

	MinColumn          binary `json:"minColumn"`
	MinColumnInclusive bool   `json:"minColumnInclusive"`
	MaxColumn          binary `json:"maxColumn"`
	MaxColumnInclusive bool   `json:"maxColumnInclusive"`

	Limit      *integer  `json:"limit"`
	Offset     integer   `json:"offset"`
	Chance     *float32  `json:"chance"`
	Prefixes   []binary  `json:"prefixes"`
	Timestamps []integer `json:"timestamps"`
	Ranges     []struct {
		Start          binary `json:"startRow"`
		StartInclusive *bool  `json:"startRowInclusive"`
		Stop           binary `json:"stopRow"`
		StopInclusive  bool   `json:"stopRowInclusive"`
	} `json:"ranges"`
	FuzzyKeys []struct {
		Key  binary `json:"key"`
		Mask binary `json:"mask"`
	} `json:"fuzzyKeys"`
}

type comparatorModel struct {
	Type  string  `json:"type"`
	Value *scalar `json:"value"`
	Op    string  `json:"op"`
}

var (
	compareOps = map[string]filter.Op{
		"EQUAL": filter.Equal, "NOT_EQUAL": filter.NotEqual, "NO_OP": filter.NoOp,
		"LESS": filter.Less, "LESS_OR_EQUAL": filter.LessOrEqual,
		"GREATER": filter.Greater, "GREATER_OR_EQUAL": filter.GreaterOrEqual,
	}
	bitOps = map[string]filter.BitOp{"AND": filter.BitAnd, "OR": filter.BitOr, "XOR": filter.BitXor}
)

// parseJSONFilter leaves the limit on nesting to the scanner, which checks every filter.
func parseJSONFilter(text string) (filter.Filter, error) {
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		return nil, store.Invalidf(`a scanner's filter is JSON, such as {"type":"KeyOnlyFilter"}; the filter language goes in /TABLE/*?filter=`)
	}
	var model filterModel
	if err := decodeJSON([]byte(text), &model); err != nil {
		return nil, store.Invalidf("filter: %w", err)
	}
	built, err := model.build()
	if err != nil {
		return nil, store.Invalidf("filter: %w", err)
	}
	return built, nil
}

func (m *filterModel) build() (filter.Filter, error) {
	switch m.Type {
	case "FilterList", "SkipFilter", "WhileMatchFilter":
		return m.buildWrapper()
	case "RowFilter", "FamilyFilter", "QualifierFilter", "ValueFilter",
		"SingleColumnValueFilter", "SingleColumnValueExcludeFilter", "DependentColumnFilter":
		return m.buildComparison()
	case "FirstKeyOnlyFilter":
		return filter.FirstKeyOnly{}, nil
	case "KeyOnlyFilter":
		return filter.KeyOnly{}, nil
	case "PrefixFilter":
		prefix, err := m.Value.bytes(m.Type)
		return filter.Prefix{Prefix: prefix}, err
	case "ColumnPrefixFilter":
		prefix, err := m.Value.bytes(m.Type)
		return filter.ColumnPrefix{Prefix: prefix}, err
	case "InclusiveStopFilter":
		stop, err := m.Value.bytes(m.Type)
		return filter.InclusiveStop{Stop: stop}, err
	case "ColumnRangeFilter":
		return filter.ColumnRange{Min: m.MinColumn, Max: m.MaxColumn, ExcludeMin: !m.MinColumnInclusive, IncludeMax: m.MaxColumnInclusive}, nil
	case "PageFilter", "ColumnCountGetFilter", "ColumnPaginationFilter", "RandomRowFilter":
		return m.buildNumeric()
	}
	return m.buildListed()
}

func (m *filterModel) buildWrapper() (_ filter.Filter, err error) {
	members := make([]filter.Filter, len(m.Filters))
	for i := range m.Filters {
		if members[i], err = m.Filters[i].build(); err != nil {
			return nil, err
		}
	}
	switch {
	case m.Type == "FilterList" && m.Op == "MUST_PASS_ALL":
		return filter.And(members), nil
	case m.Type == "FilterList" && m.Op == "MUST_PASS_ONE":
		return filter.Or(members), nil
	case m.Type == "FilterList":
		return nil, fmt.Errorf("the op of a FilterList is MUST_PASS_ALL or MUST_PASS_ONE, not %q", m.Op)
	case len(members) != 1:
		return nil, fmt.Errorf("a %s needs exactly one entry in filters", m.Type)
	case m.Type == "SkipFilter":
		return filter.Skip{Filter: members[0]}, nil
	}
	return filter.WhileMatch{Filter: members[0]}, nil
}

func (m *filterModel) buildComparison() (filter.Filter, error) {
	op, ok := compareOps[m.Op]
	if !ok {
		return nil, fmt.Errorf("the op of a %s is EQUAL, NOT_EQUAL, LESS, LESS_OR_EQUAL, GREATER or GREATER_OR_EQUAL, not %q", m.Type, m.Op)
	}
	if m.Comparator == nil {
		return nil, fmt.Errorf("a %s needs a comparator", m.Type)
	}
	comparator, err := m.Comparator.build()
	if err != nil {
		return nil, err
	}
	switch m.Type {
	case "RowFilter":
		return filter.Row{Op: op, Comparator: comparator}, nil
	case "FamilyFilter":
		return filter.Family{Op: op, Comparator: comparator}, nil
	case "QualifierFilter":
		return filter.Qualifier{Op: op, Comparator: comparator}, nil
	case "ValueFilter":
		return filter.Value{Op: op, Comparator: comparator}, nil
	}
	if m.Family == nil {
		return nil, fmt.Errorf("a %s needs a family", m.Type)
	}
	if m.Type == "DependentColumnFilter" {
		return filter.DependentColumn{
			Family: string(m.Family), Qualifier: m.Qualifier, Op: op, Comparator: comparator,
			DropReference: m.DropDependentColumn,
		}, nil
	}
	return filter.SingleColumnValue{
		Family: string(m.Family), Qualifier: m.Qualifier, Op: op, Comparator: comparator,
		DropIfMissing: m.IfMissing,
		AnyVersion:    m.LatestVersion != nil && !*m.LatestVersion,
		ExcludeColumn: m.Type == "SingleColumnValueExcludeFilter",
	}, nil
}

func (m *filterModel) buildNumeric() (filter.Filter, error) {
	switch {
	case m.Type == "PageFilter" && m.Value != nil:
		size, err := parseInteger("the page size", string(*m.Value))
		return filter.Page{Size: size}, err
	case m.Type == "PageFilter":
		return nil, errors.New("a PageFilter needs a value")
	case m.Type == "RandomRowFilter" && m.Chance != nil:
		return filter.RandomRow{Chance: *m.Chance}, nil
	case m.Type == "RandomRowFilter":
		return nil, errors.New("a RandomRowFilter needs a chance")
	case m.Limit == nil || *m.Limit < 0 || m.Offset < 0:
		return nil, fmt.Errorf("a %s needs a limit, and no negative number", m.Type)
	case m.Type == "ColumnCountGetFilter":
		return filter.ColumnCountGet{Limit: count(*m.Limit)}, nil
	}
	return filter.ColumnPagination{Limit: count(*m.Limit), Offset: count(m.Offset)}, nil
}

// buildListed builds the filters whose argument is a list.
func (m *filterModel) buildListed() (filter.Filter, error) {
	switch m.Type {
	case "MultipleColumnPrefixFilter":
		var f filter.MultipleColumnPrefix
		for _, prefix := range m.Prefixes {
			f.Prefixes = append(f.Prefixes, prefix)
		}
		return f, nil
	case "TimestampsFilter":
		var f filter.Timestamps
		for _, timestamp := range m.Timestamps {
			f.Timestamps = append(f.Timestamps, int64(timestamp))
		}
		return f, nil
	case "MultiRowRangeFilter":
		var f filter.MultiRowRange
		for _, r := range m.Ranges {
			excludeStart := r.StartInclusive != nil && !*r.StartInclusive
			f.Ranges = append(f.Ranges, filter.RowRange{Start: r.Start, Stop: r.Stop, ExcludeStart: excludeStart, IncludeStop: r.StopInclusive})
		}
		return f, nil
	case "FuzzyRowFilter":
		var f filter.FuzzyRow
		for _, fuzzy := range m.FuzzyKeys {
			pattern := filter.FuzzyPattern{Key: fuzzy.Key}
			for _, mask := range fuzzy.Mask {
				// Java's filter turns 0 (fixed) and 1 (free) into 0xFF and 2, and may send either.
				pattern.Free = append(pattern.Free, mask == 1 || mask == 2)
			}
			f.Patterns = append(f.Patterns, pattern)
		}
		return f, nil
	}
	return nil, fmt.Errorf("filter type %.80q is unknown", m.Type)
}

func (m *comparatorModel) build() (filter.Comparator, error) {
	switch m.Type {
	case "NullComparator":
		return filter.Null{}, nil
	case "BinaryComparator":
		value, err := m.Value.bytes(m.Type)
		return filter.Binary{Value: value}, err
	case "BinaryPrefixComparator":
		value, err := m.Value.bytes(m.Type)
		return filter.BinaryPrefix{Value: value}, err
	case "BitComparator":
		op, ok := bitOps[m.Op]
		if !ok {
			return nil, fmt.Errorf("the op of a BitComparator is AND, OR or XOR, not %q", m.Op)
		}
		value, err := m.Value.bytes(m.Type)
		return filter.Bit{Value: value, Op: op}, err
	case "SubstringComparator":
		text, err := m.Value.text(m.Type)
		return filter.Substring{Text: text}, err
	case "RegexStringComparator":
		pattern, err := m.Value.text(m.Type)
		return filter.Regex{Pattern: pattern, Flags: filter.DotAll}, err
	}
	return nil, fmt.Errorf("comparator type %.80q is unknown", m.Type)
}

// text returns the value that owner needs.
func (s *scalar) text(owner string) (string, error) {
	if s == nil {
		return "", fmt.Errorf("a %s needs a value", owner)
	}
	return string(*s), nil
}

// bytes decodes the base64 value that owner needs.
func (s *scalar) bytes(owner string) (value binary, err error) {
	text, err := s.text(owner)
	if err == nil {
		err = value.UnmarshalText([]byte(text))
	}
	return value, err
}
