package shell

import (
	"context"
	"strings"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// filterExamples has one line for each filter of the filter language.
const filterExamples = `  PrefixFilter('user')
  RowFilter(=, 'regexstring:^user[0-9]+$')
  InclusiveStopFilter('user9')
  PageFilter(10)
  FamilyFilter(=, 'binary:info')
  QualifierFilter(!=, 'binaryprefix:tmp_')
  ColumnPrefixFilter('na')
  MultipleColumnPrefixFilter('na', 'ag')
  ColumnRangeFilter('a', true, 'n', false)
  ColumnPaginationFilter(2, 0)
  ColumnCountGetFilter(2)
  ValueFilter(=, 'substring:li')
  SingleColumnValueFilter('info', 'name', =, 'binary:Li', true, true)
  SingleColumnValueExcludeFilter('info', 'name', =, 'binary:Li', true, true)
  ColumnValueFilter('info', 'name', =, 'binary:Li')
  DependentColumnFilter('info', 'name')
  TimestampsFilter(1000, 2000)
  FirstKeyOnlyFilter()
  KeyOnlyFilter()`

var helpTopics = map[string]string{
	"filters": `A FILTER is a string in HBase's filter language. Join filters with AND and OR, group them
with ( ), and put SKIP or WHILE before one. Comparisons are of bytes, so '9' is greater than '100'.
The first true of SingleColumnValueFilter drops the rows that lack the column.
` + filterExamples,

	"ruby": `Statements are in a subset of Ruby. Only double quotes expand \xNN and #{...}.
It has variables, arithmetic, arrays, hashes, ranges, if, unless, while, for, break, next, the blocks
each, each_with_index, times, upto, downto, step, map, select and reject, and puts, format, rand and sleep.
Of Java it has Bytes, the filters and the comparators. It has no def, class, rescue or /patterns/.
  splits = (1..9).map { |i| "user#{i}" }
  for i in 1..3 do put 'users', format('user%03d', i), 'info:age', 20 + i end
  put 'users', "\x00\xFF", 'info:age', Bytes.toBytes(42.to_java(:int))
  scan 'users', FILTER => PrefixFilter.new(Bytes.toBytes('user'))
  scan 'users', TIMERANGE => [(Time.now.to_i - 3600) * 1000, Long::MAX_VALUE]`,
}

const tableReferenceHelp = `create and get_table return a reference to the table. Each command whose first
argument is a table is a method of it.
  t = get_table 'users'
  t.put 'user1', 'info:name', 'Li'
  t.scan LIMIT => 10`

func (s *Session) help(_ context.Context, args ruby.Args) (ruby.Value, error) {
	var topic string
	if err := scanArgs(args, 0, &topic); err != nil {
		return nil, err
	}
	if text := helpTopics[topic] + commands[topic].help; text != "" {
		s.out.Linef("%s", strings.Replace(text, "\n  ", "\n\n  ", 1))
		return nil, nil
	}
	found := false
	for _, group := range commandGroups() {
		if topic == "" || topic == group.name {
			found = true
			s.printGroup(group)
		}
	}
	if !found {
		return nil, unknownCommand(topic)
	}
	s.out.Linef("help 'scan' explains a command, with examples. There are also help 'ruby' and help 'filters'.")
	return nil, nil
}

func (s *Session) printGroup(group commandGroup) {
	s.out.Linef("%s", group.name)
	for _, c := range group.commands {
		s.out.Linef("  %-24s%s", c.name, c.summary())
	}
	s.out.Print("\n")
}

func (c command) summary() string {
	line, _, _ := strings.Cut(c.help, "\n")
	sentence, _, _ := strings.Cut(line, ". ")
	return strings.TrimSuffix(sentence, ".")
}

func (s *Session) tableHelp(_ context.Context, args ruby.Args) (ruby.Value, error) {
	s.out.Linef("%s", tableReferenceHelp)
	return nil, scanArgs(args, 0)
}

func (s *Session) showFilters(_ context.Context, args ruby.Args) (ruby.Value, error) {
	for line := range strings.Lines(filterExamples) {
		name, _, _ := strings.Cut(strings.TrimSpace(line), "(")
		s.out.Linef("%s", name)
	}
	return nil, scanArgs(args, 0)
}
