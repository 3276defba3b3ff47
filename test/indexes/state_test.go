package indexes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

// record holds a row's values as text, by column. A NULL has no entry, unless its column is dynamic.
type record map[string]string

const null = "NULL"

func (r record) value(column string) string { return strings.TrimPrefix(r[column], null) }

// sameValues does not tell a dynamic column that is NULL from one that is missing.
func (r record) sameValues(other record) bool {
	for _, column := range slices.Concat(slices.Collect(maps.Keys(r)), slices.Collect(maps.Keys(other))) {
		if r.value(column) != other.value(column) {
			return false
		}
	}
	return true
}

// state is what full scans find: by table, and then by the key's fields.
type state map[string]map[string]record

var keyFields = map[string][]string{people: {"id"}, clubs: {"number"}, articles: {"id"}, writings: {"id", "author"}}

func flatten(table string, r schema.Record) (key string, row record) {
	var parts []string
	for _, field := range keyFields[table] {
		parts = append(parts, fmt.Sprint(r[field]))
	}
	row = record{}
	for field, value := range r {
		if columns, dynamic := value.(map[string]any); dynamic {
			for label, v := range columns {
				if row[field+":"+label] = null; v != nil {
					row[field+":"+label] = fmt.Sprint(v)
				}
			}
		} else if value != nil && !slices.Contains(keyFields[table], field) {
			row[cmp.Or(map[string]string{"visits": visits}[field], "d:"+field)] = fmt.Sprint(value)
		}
	}
	return strings.Join(parts, " "), row
}

// reader checks the tables of a store.
type reader struct {
	ctx    context.Context
	db     store.Store
	prefix string
}

func (s *site) reader() reader { return reader{s.Context(), s.db, s.prefix} }

func (r reader) state() (state, error) {
	found := state{}
	for name := range keyFields {
		table, err := schema.Open[schema.Record](r.ctx, r.db, r.prefix+name)
		if err != nil {
			return nil, err
		}
		found[name] = map[string]record{}
		for record, err := range table.All(r.ctx, schema.Query{}) {
			if err != nil {
				return nil, err
			}
			key, row := flatten(name, record)
			found[name][key] = row
		}
	}
	return found, nil
}

// query is a condition for an index, and the same in Go.
type query struct {
	table, index, where string
	holds               func(record) bool
}

var indexed = map[string][]string{"by_city": {city, age}, "by_visits": {visits}, "by_email": {email}, "by_title": {title}}

func number(text string) int { return must(strconv.Atoi(text)) }

func everything(record) bool { return true }

var queries = []query{
	{people, "by_city", "", everything},
	{people, "by_visits", "", everything},
	{people, "by_email", "", everything},
	{articles, "by_title", "", everything},
	{people, "by_city", "city = '北京'", func(r record) bool { return r[city] == "北京" }},
	{people, "by_city", "city is null", func(r record) bool { return r[city] == "" }},
	{people, "by_city", "city starts with 'Os'", func(r record) bool { return strings.HasPrefix(r[city], "Os") }},
	{people, "by_city", "city = 'Oslo' and age > 0", func(r record) bool { return r[city] == "Oslo" && r[age] != "" && number(r[age]) > 0 }},
	{people, "by_visits", "visits <= 1", func(r record) bool { return r[visits] != "" && number(r[visits]) <= 1 }},
	{people, "by_email", "email in ('Ann', 'bo')", func(r record) bool { return r[email] == "Ann" || r[email] == "bo" }},
	{articles, "by_title", "title >= 'B'", func(r record) bool { return r[title] >= "B" }},
}

func (q query) asked(reverse bool) schema.Query {
	return schema.Query{Index: q.index, Where: q.where, Reverse: reverse}
}

// expect returns the keys that the query finds: in the index's order, NULLs first, and ties in key order.
func (q query) expect(rows map[string]record) []string {
	keys := slices.DeleteFunc(slices.Collect(maps.Keys(rows)), func(key string) bool { return !q.holds(rows[key]) })
	slices.SortFunc(keys, func(a, b string) (order int) {
		for _, column := range indexed[q.index] {
			if x, y := rows[a][column], rows[b][column]; x != "" && y != "" && (column == age || column == visits) {
				order = cmp.Or(order, cmp.Compare(number(x), number(y)))
			} else {
				order = cmp.Or(order, strings.Compare(x, y))
			}
		}
		return cmp.Or(order, cmp.Compare(number(a), number(b)))
	})
	return keys
}

// checkQueries compares indexed queries with the full scans. It reads every other one backwards.
func (r reader) checkQueries(want state, turn int) error {
	tables := map[string]*schema.Table[schema.Record]{}
	for i, q := range queries {
		if tables[q.table] == nil {
			var err error
			if tables[q.table], err = schema.Open[schema.Record](r.ctx, r.db, r.prefix+q.table); err != nil {
				return err
			}
		}
		reverse := (i+turn)%2 == 1
		page, err := tables[q.table].Find(r.ctx, q.asked(reverse))
		if err != nil {
			return fmt.Errorf("%s where %q: %w", q.index, q.where, err)
		}
		var keys []string
		for _, record := range page.Rows {
			key, row := flatten(q.table, record)
			if keys = append(keys, key); !maps.Equal(row, want[q.table][key]) {
				return fmt.Errorf("%s where %q gives row %s as %v, and a full scan as %v", q.index, q.where, key, row, want[q.table][key])
			}
		}
		if reverse {
			slices.Reverse(keys)
		}
		if expected := q.expect(want[q.table]); !slices.Equal(keys, expected) {
			return fmt.Errorf("%s where %q (reversed: %v) finds %v, and a full scan %v of %v", q.index, q.where, reverse, keys, expected, want[q.table])
		}
	}
	return nil
}

// checkKeys requires that a client without the schema sees no rows but the records.
func (r reader) checkKeys(want state) error {
	for table, records := range want {
		var keys []string
		for row, err := range r.db.Scan(r.ctx, r.prefix+table, store.Scan{}) {
			if err != nil {
				return err
			}
			keys = append(keys, string(row.Key))
		}
		if len(keys) != len(records) {
			return fmt.Errorf("a plain scan of %s finds the rows %q, but its records are %v", table, keys, records)
		}
	}
	return nil
}

// mirrors returns what the sources say that their mirrors hold.
func (s state) mirrors() state {
	want := state{clubs: {}, writings: {}}
	for id, person := range s[people] {
		for column, rank := range person {
			if club, ok := strings.CutPrefix(column, "club:"); ok {
				if want[clubs][club] == nil {
					want[clubs][club] = record{}
				}
				want[clubs][club]["member:"+id] = rank
			}
		}
	}
	for id, article := range s[articles] {
		if name, ok := article[author]; ok {
			want[writings][id+" "+name] = maps.Clone(article)
			delete(want[writings][id+" "+name], author)
		}
	}
	return want
}

func (s state) checkMirrors() (err error) {
	for table, want := range s.mirrors() {
		if !reflect.DeepEqual(s[table], want) {
			err = errors.Join(err, fmt.Errorf("the mirror %s holds %v, but its source says %v", table, s[table], want))
		}
	}
	return err
}

// checkCopies allows what a direct writer has removed to stay, as it does once HBase has flushed.
func (s state) checkCopies() error {
	for table, rows := range s.mirrors() {
		for key, want := range rows {
			for column, value := range want {
				if got := s[table][key][column]; got != value {
					return fmt.Errorf("the mirror %s has %q in row %s, column %s, but its source says %q", table, got, key, column, value)
				}
			}
		}
	}
	return nil
}

// holder returns another person than the one with this id who has the email, in any case.
func (s state) holder(address, id string) (other string, taken bool) {
	for other, person := range s[people] {
		if address != "" && other != id && strings.EqualFold(person[email], address) {
			return other, true
		}
	}
	return "", false
}

func (s state) checkUnique() error {
	for id, person := range s[people] {
		if other, taken := s.holder(person[email], id); taken {
			return fmt.Errorf("people %s and %s share the email %q", id, other, person[email])
		}
	}
	return nil
}

// checkAll returns the state, and all that is wrong with it.
func (r reader) checkAll(turn int) (state, error) {
	now, err := r.state()
	if err != nil {
		return nil, err
	}
	return now, errors.Join(r.checkQueries(now, turn), r.checkKeys(now), now.checkMirrors(), now.checkUnique())
}
