package indexes

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"
)

// The table filler lies between each mirror and its source, in the order that a backup reads them.
const worldSchema = `
tables:
  "@people":
    key: "{id|salt 3}{id|pad 4}"
    fields: {id: int32}
    families:
      d: {versions: 3, columns: {city: string, age: int32, email: string}}
      n: {encoding: java, columns: {visits: int64}}
      club: {versions: 2, qualifier: "{number}", fields: {number: int32}, value: int32, mirror: "@clubs.member"}
    indexes:
      by_city: [city, age]
      by_visits: [visits]
      by_email: {fields: [email], unique: true, ignore_case: true}
  "@clubs":
    key: "{number}"
    fields: {number: int32}
    families:
      member: {qualifier: "{id}", fields: {id: int32}, value: int32}
  "@articles":
    key: "{id|pad 4}"
    fields: {id: int32}
    mirror: "@writings"
    families:
      d: {versions: 3, columns: {author: string, title: string}}
    indexes:
      by_title: [title]
  "@writings":
    key: "{author}_{id|pad 4}"
    fields: {id: int32}
    families:
      d: {columns: {title: string}}
`

const (
	people, clubs, articles, writings = "people", "clubs", "articles", "writings"

	city, age, email, visits, author, title = "d:city", "d:age", "d:email", "n:visits", "d:author", "d:title"

	// rowCount is small, so that writes keep meeting.
	rowCount = 8
)

// choices lists the values that each table's columns take.
var choices = map[string]map[string][]string{
	people: {
		city: {"Oslo", "Os", "北京", "上海"}, age: {"-1", "9", "10", "30"}, visits: {"-5", "0", "1", "300"},
		email:    {"ann", "Ann", "bo", "BO", "cy", "di", "ed", "张"},
		"club:1": {"1", "2"}, "club:2": {"1", "2"}, "club:10": {"1", "2"},
	},
	articles: {author: {"li", "li_na", "王"}, title: {"A", "B", "春"}},
}

// action is what a write does.
type action string

const (
	put           action = "put"
	putAt         action = "putAt"       // with a timestamp of its own
	checkAndPut   action = "checkAndPut" // if the column has the value in other
	putAndDelete  action = "putAndDelete"
	increment     action = "increment"
	appendTo      action = "append"
	deleteColumn  action = "deleteColumn"
	deleteVersion action = "deleteVersion" // the newest
	deleteFamily  action = "deleteFamily"
	deleteRow     action = "deleteRow"
)

// actions repeats some, so that rows fill faster than they empty.
var actions = []action{put, put, put, put, put, putAt, putAt, checkAndPut, putAndDelete, increment, appendTo, deleteColumn, deleteVersion, deleteVersion, deleteFamily, deleteRow}

// write is one change of one row, which any protocol that has its action can send.
type write struct {
	action        action
	table, key    string
	id            int
	column, value string
	other         string // the value that checkAndPut expects, or the column that putAndDelete deletes
	stamp         int64
	// refusal is set on a write that breaks the schema, to what the error must name.
	refusal string
}

func rowKey(table string, id int) string {
	if table != people {
		return fmt.Sprintf("%04d", id)
	}
	digest := md5.Sum([]byte(strconv.Itoa(id)))
	return fmt.Sprintf("%d%04d", binary.BigEndian.Uint32(digest[:])%3, id)
}

func splitColumn(column string) (family string, qualifier []byte) {
	family, name, _ := strings.Cut(column, ":")
	return family, []byte(name)
}

// stored returns the bytes of a value of the write's column.
func (w write) stored(value string) []byte {
	if n, err := strconv.ParseInt(value, 10, 64); err == nil && w.column == visits {
		return binary.BigEndian.AppendUint64(nil, uint64(n))
	}
	return []byte(value)
}

func (w write) amount() int64 { return must(strconv.ParseInt(w.value, 10, 64)) }

func pick[T any](rng *rand.Rand, from []T) T { return from[rng.IntN(len(from))] }

// randomWrite returns a write that suits the state. A few break the schema.
func randomWrite(rng *rand.Rand, now state) write {
	w := write{action: pick(rng, actions), table: pick(rng, []string{people, people, people, articles}), id: 1 + rng.IntN(rowCount)}
	columns := slices.Sorted(maps.Keys(choices[w.table]))
	w.column = pick(rng, columns)
	switch w.action {
	case increment:
		w.table, w.column = people, visits
	case appendTo:
		w.column = pick(rng, map[string][]string{people: {city, email}, articles: {author, title}}[w.table])
	}
	row := now[w.table][strconv.Itoa(w.id)]
	if w.table == articles && row[author] == "" {
		w.action, w.column = put, author // the mirror's key needs it
	}
	w.key, w.value = rowKey(w.table, w.id), pick(rng, choices[w.table][w.column])
	switch w.action {
	case putAt:
		w.stamp = time.Now().UnixMilli() + pick(rng, []int64{-60_000, -1000, -100, 0, 100})
	case checkAndPut:
		w.other = pick(rng, []string{row.value(w.column), row.value(w.column), "", pick(rng, choices[w.table][w.column])})
	case putAndDelete:
		w.other = pick(rng, slices.DeleteFunc(columns, func(c string) bool { return c == w.column }))
	}
	if rng.IntN(10) == 0 {
		return pick(rng, refusedWrites(w.id))
	}
	return w
}

func refusedWrites(id int) []write {
	key := rowKey(people, id)
	return []write{
		{action: put, table: people, id: id, key: key, column: age, value: "old", refusal: "age"},
		{action: appendTo, table: people, id: id, key: key, column: age, value: "th", refusal: "age"},
		{action: put, table: people, id: id, key: key, column: visits, value: "abc", refusal: "visits"},
		{action: put, table: people, id: id, key: key, column: "club:chess", value: "1", refusal: "club"},
		{action: put, table: people, key: "nobody", column: city, value: "Oslo", refusal: "key"},
		{action: put, table: clubs, key: "1", column: fmt.Sprint("member:", id), value: "99", refusal: people},
		{action: put, table: writings, key: "li_" + rowKey(articles, id), column: title, value: "forged", refusal: articles},
	}
}

// after returns the row as the write should leave it. It is not sure where that
// depends on the row's older versions and markers.
func (w write) after(before record) (after record, sure bool) {
	after = record{}
	maps.Copy(after, before)
	switch old := before.value(w.column); w.action {
	case put:
		after[w.column] = w.value
	case checkAndPut:
		if old == w.other {
			after[w.column] = w.value
		}
	case putAndDelete:
		after[w.column] = w.value
		delete(after, w.other)
	case increment:
		n, _ := strconv.ParseInt(old, 10, 64) // a missing counter is zero
		after[w.column] = fmt.Sprint(n + w.amount())
	case appendTo:
		after[w.column] = old + w.value
	case deleteColumn:
		delete(after, w.column)
	case deleteFamily:
		family, _ := splitColumn(w.column)
		maps.DeleteFunc(after, func(column, _ string) bool { return strings.HasPrefix(column, family+":") })
	case deleteRow:
		return nil, true
	default:
		return after, false
	}
	return after, true
}
