package shell

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/internal/cli/shell/java"
	"github.com/widerow/widerow/internal/cli/shell/ruby"
	"github.com/widerow/widerow/store"
)

var readCommands = []command{
	{"get", ofTable, (*Session).get, `Read one row.
Options: COLUMNS, VERSIONS, TIMESTAMP, TIMERANGE, FILTER, MAXLENGTH, FORMATTER.
A column may end in a formatter: toInt, toLong, toShort, toFloat, toDouble, toBoolean, toBigDecimal,
toHex, toString or toStringBinary.
  get 'users', 'user1'
  get 'users', 'user1', 'info:name', 'info:logins:toLong'
  get 'users', 'user1', COLUMN => 'info:name', VERSIONS => 3`},
	{"scan", ofTable, (*Session).scan, `Read a range of rows. Ctrl-C stops it.
Options: STARTROW, STOPROW (exclusive), ROWPREFIXFILTER, LIMIT, REVERSED, RAW, BATCH, CACHE, and those of get.
  scan 'users', LIMIT => 10
  scan 'users', STARTROW => 'user1', STOPROW => 'user5', COLUMNS => ['info:name']
  scan 'users', ROWPREFIXFILTER => 'user', FORMATTER => 'toStringBinary'
  scan 'users', FILTER => "SingleColumnValueFilter('info', 'name', =, 'binary:Li', true, true)"
  scan 'users', RAW => true, VERSIONS => 10`},
	{"count", ofTable, (*Session).count, `Count rows, with a line at each INTERVAL. It takes the options of scan.
  count 'users'
  count 'users', INTERVAL => 100000, ROWPREFIXFILTER => 'user'`},
	{"get_counter", ofTable, (*Session).getCounter, `Read a counter that incr made.
  get_counter 'users', 'user1', 'info:logins'`},
}

// keysOnly reads as little of each row as can be.
var keysOnly = filter.And{filter.FirstKeyOnly{}, filter.KeyOnly{}}

// read is what get, scan and count were asked for.
type read struct {
	store.Scan
	table  string
	prefix []byte
	format cellFormat
}

func (r *read) selectOptions() options {
	return options{
		"COLUMN": ruby.Target(r.addColumns), "COLUMNS": ruby.Target(r.addColumns), "VERSIONS": &r.Versions,
		"TIMESTAMP": ruby.Target(r.setTimestamp), "TIMERANGE": ruby.Target(r.setTimeRange), "FILTER": java.Filter(&r.Filter),
		"MAXLENGTH": &r.format.maxLength, "FORMATTER": oneOf(&r.format.formatter, formatterNames()...),
		"FORMATTER_CLASS": oneOf(new(string), "org.apache.hadoop.hbase.util.Bytes"),
		// Either is met by a read of the current data.
		"CONSISTENCY": oneOf(new(string), "STRONG", "TIMELINE"),
	}
}

func (s *Session) scanOptions(r *read) options {
	opts := r.selectOptions()
	maps.Copy(opts, options{
		"STARTROW": s.rowKey(&r.Start), "STOPROW": s.rowKey(&r.Stop), "ENDROW": s.rowKey(&r.Stop), "ENDKEY": s.rowKey(&r.Stop),
		"ROWPREFIXFILTER": s.rowKey(&r.prefix), "LIMIT": &r.Limit, "REVERSED": &r.Reversed, "RAW": &r.Raw,
		"BATCH": &r.Batch, "CACHE": &r.Caching, "ALLOW_PARTIAL_RESULTS": &r.AllowPartial,
		// These tune how a server reads, and never what it returns.
		"CACHE_BLOCKS": new(bool), "MAX_RESULT_SIZE": new(int64), "READ_TYPE": oneOf(new(string), "DEFAULT", "PREAD", "STREAM"),
		"ISOLATION_LEVEL": oneOf(new(string), "READ_COMMITTED", "READ_UNCOMMITTED"),
	})
	return opts
}

// addColumns follows Java, where the last mention of a family decides between
// all of it and some columns.
func (r *read) addColumns(v ruby.Value) error {
	var names []string
	if err := ruby.Convert(v, &names); err != nil {
		return err
	}
	for _, name := range names {
		c := parseColumn(name)
		r.Families = slices.DeleteFunc(r.Families, func(family string) bool { return family == c.Family })
		if c.wholeFamily {
			r.Columns = slices.DeleteFunc(r.Columns, func(other store.Column) bool { return other.Family == c.Family })
			r.Families = append(r.Families, c.Family)
			continue
		}
		r.Columns = append(r.Columns, c.Column)
		if c.formatter != "" {
			r.format.columns = append(r.format.columns, c)
		}
	}
	return nil
}

func (r *read) setTimestamp(v ruby.Value) error {
	var timestamp int64
	err := ruby.Convert(v, &timestamp)
	r.Time = store.At(timestamp)
	return err
}

func (r *read) setTimeRange(v ruby.Value) error {
	var from, to int64
	bounds, ok := v.(*ruby.Array)
	if !ok || ruby.Args(bounds.Items).Scan(2, &from, &to) != nil || to < from {
		return errors.New("expected [from, to] in whole milliseconds, the earlier first")
	}
	r.Time = store.Between(from, to)
	return nil
}

// settleBounds applies the rules of HBase's shell to the bounds as given.
func (s *Session) settleBounds(r *read) {
	r.Limit, r.Batch, r.Caching = max(0, r.Limit), max(0, r.Batch), max(0, r.Caching)
	if r.prefix == nil {
		r.IncludeStop = len(r.Start) > 0 && bytes.Equal(r.Start, r.Stop)
		if order := bytes.Compare(r.Start, r.Stop); len(r.Start) > 0 && len(r.Stop) > 0 && order != 0 && (order < 0) == r.Reversed {
			s.warnf("no row lies from STARTROW to STOPROW: keys sort as bytes, and a REVERSED scan starts at the high key")
		}
		return
	}
	if r.Start != nil || r.Stop != nil {
		s.warnf("ROWPREFIXFILTER replaces STARTROW and STOPROW, as in HBase; to combine them use FILTER => \"PrefixFilter('...')\"")
	}
	if r.Reversed {
		s.warnf("a REVERSED scan runs away from its ROWPREFIXFILTER, as in HBase; use FILTER => \"PrefixFilter('...')\"")
	}
	r.Start, r.Stop = r.prefix, cell.PrefixEnd(r.prefix)
}

func (s *Session) get(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var r read
	var key []byte
	args, opts := splitOptions(args)
	targets := []any{&r.table, s.rowKey(&key)}
	for len(targets) < len(args) {
		targets = append(targets, ruby.Target(r.addColumns))
	}
	if err := cmp.Or(scanArgs(args, 2, targets...), r.selectOptions().read(opts)); err != nil {
		return nil, err
	}
	row, err := s.store.Get(ctx, r.table, store.Get{Row: key, Select: r.Select})
	if err != nil {
		return nil, err
	}
	view := s.newView(ctx, r.table, r.format)
	s.out.Header("COLUMN", "CELL")
	if !row.Empty() {
		if decoded, ok := view.decodedKey(key); ok {
			s.out.Row("(row)", decoded)
		}
	}
	for _, c := range row.Cells {
		s.out.Row(view.column(c), view.cell(c))
	}
	s.out.Count(min(1, len(row.Cells)))
	advice := s.newAdvice(r)
	advice.see(row)
	advice.give()
	return nil, nil
}

func (s *Session) scan(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var r read
	var opts *ruby.Hash
	if err := scanArgs(args, 1, &r.table, &opts); err != nil {
		return nil, err
	}
	if err := s.scanOptions(&r).read(opts); err != nil {
		return nil, err
	}
	s.settleBounds(&r)
	view, advice := s.newView(ctx, r.table, r.format), s.newAdvice(r)
	s.out.Header("ROW", "COLUMN+CELL")
	rows, err := s.eachRow(ctx, r, func(row cell.Row, _ int) {
		advice.see(row)
		key := view.text(row.Key)
		if decoded, ok := view.decodedKey(row.Key); ok {
			s.out.Row(key, decoded)
		}
		for _, c := range row.Cells {
			s.out.Row(key, "column="+view.column(c)+", "+view.cell(c))
		}
	})
	if err != nil {
		return nil, err
	}
	s.out.Count(rows)
	advice.give()
	return nil, nil
}

// eachRow calls visit with each result and its number, and returns how many there were.
func (s *Session) eachRow(ctx context.Context, r read, visit func(cell.Row, int)) (rows int, _ error) {
	for row, err := range s.store.Scan(ctx, r.table, r.Scan) {
		if errors.Is(err, store.ErrNoTable) && r.table == "hbase:meta" {
			err = fmt.Errorf("%w; only a server has it, but list_regions shows a table's regions", err)
		}
		if err = cmp.Or(ctx.Err(), err); err != nil {
			return rows, err
		}
		rows++
		visit(row, rows)
	}
	return rows, nil
}

func (s *Session) count(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var r read
	interval := 1000
	opts := s.scanOptions(&r)
	opts["INTERVAL"] = &interval
	args, given := splitOptions(args)
	if err := cmp.Or(scanArgs(args, 1, &r.table, &interval), opts.read(given)); err != nil || interval < 1 {
		return nil, cmp.Or(err, usagef("INTERVAL is at least 1"))
	}
	s.settleBounds(&r)
	advice := s.newAdvice(r)
	if r.Filter == nil {
		r.Filter = keysOnly
	} else {
		r.Filter = filter.And{r.Filter, filter.FirstKeyOnly{}}
	}
	rows, err := s.eachRow(ctx, r, func(row cell.Row, n int) {
		if n%interval == 0 {
			s.out.Linef("Current count: %d, row: %s", n, s.out.Bytes(row.Key))
		}
	})
	if err != nil {
		return nil, err
	}
	s.out.Count(rows)
	advice.giveForCount(rows)
	return int64(rows), nil
}

func (s *Session) getCounter(ctx context.Context, args ruby.Args) (ruby.Value, error) {
	var table string
	var get store.Get
	var c column
	if err := scanArgs(args, 3, &table, s.rowKey(&get.Row), c.target()); err != nil {
		return nil, err
	}
	get.Columns = []store.Column{c.Column}
	row, err := s.store.Get(ctx, table, get)
	if err != nil {
		return nil, explainFamily(err, c)
	}
	return nil, s.printCounter(row)
}
