package schema_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"time"

	"github.com/widerow/widerow/cell"
	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/write"
	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

const things = `
tables:
  things:
    key: "{id|pad 3}"
    families:
      a: {columns: {count: int8, seen_at: timestamp(3), note: string, took: time(3), ok: bool}}
      b: {columns: {blob: bytes}}
      tags: {qualifier: "{tag}"}
      days: {qualifier: "{day|date yyyyMMdd}:{slot|pad 2}", value: float}
    indexes: {by_note: [note, count]}
`

type slot struct {
	Day  time.Time
	Slot int
}

type thing struct {
	ID     int
	Count  int
	SeenAt time.Time
	Note   *string
	Took   time.Duration
	OK     bool
	Blob   []byte
	Tags   map[string]bool
	Days   map[slot]float64
	Cache  string `widerow:"-"`
}

func TestTypedTable(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.apply(things)
		table, records := open[thing](e, "things"), open[schema.Record](e, "things")
		structsComeBackEqual(e, table)
		nullsStayNull(e, table, records)
		putAfterDeleteIsVisible(e, table)
		editsKeepTheirOwnStamps(e, table)
		mistakesAreNamed(e, table)
	})
}

func structsComeBackEqual(e *env, table *schema.Table[thing]) {
	want := thing{1, -128, newYear.Add(1500 * time.Millisecond), new(""), -25 * time.Hour, true, []byte{0, 0xFF},
		map[string]bool{"新": true}, map[slot]float64{{newYear, 7}: 0.1}, ""}
	e.ok(table.Insert(e.ctx, want))
	e.equal("the struct", get(e, table, 1), want)
	e.equal("its cells", e.cells("things", "001"), map[string]string{
		"a:count": "-128", "a:seen_at": "2015-01-01 00:00:01.500", "a:note": "", "a:took": "-25:00:00.000", "a:ok": "true",
		"b:blob": "\x00\xff", "tags:新": "", "days:20150101:07": "0.1",
	})
	e.equal("by dynamic columns", len(find(e, table, schema.Where("tags has '新' and days['2015-01-01', 7] = 0.1 and id in (?)", []int{1, 5}))), 1)
	e.ok(table.Set(e.ctx, schema.Record{"tags['新']": false, "tags['absent']": false, "tags['旧']": true}, 1))
	e.equal("the tags after a set", get(e, table, 1).Tags, map[string]bool{"旧": true})
	_, err := table.Add(e.ctx, "count", -1, 1)
	e.fails(err, store.ErrInvalid, "-128 to 127")
}

func nullsStayNull(e *env, table *schema.Table[thing], records *schema.Table[schema.Record]) {
	e.ok(records.Put(e.ctx, schema.Record{"id": 2}, schema.Record{"id": 3, "blob": "x"}))
	e.equal("rows with nothing in the fields asked for", find(e, records, schema.Query{Where: "note is null", Fields: []string{"count"}}),
		[]schema.Record{{"id": int64(2), "count": nil}, {"id": int64(3), "count": nil}})
	_, err := table.Update(e.ctx, func(t *thing) error { t.OK = true; return nil }, 2)
	e.ok(err)
	e.equal("cells after an update of one field", e.cells("things", "002"), map[string]string{"a:ok": "true"})
	e.ok(table.Set(e.ctx, schema.Record{"ok": nil}, 2))
	e.equal("a row of NULLs", get(e, table, 2).ID, 2)

	type partial struct{ ID, Count int }
	e.ok(open[partial](e, "things").Put(e.ctx, partial{3, 4}))
	e.equal("cells after a put of a narrower struct", e.cells("things", "003"), map[string]string{"a:count": "4", "b:blob": "x"})
}

func putAfterDeleteIsVisible(e *env, table *schema.Table[thing]) {
	other := open[thing](e, "things")
	for i := range 40 {
		e.ok(table.Delete(e.ctx, 4))
		e.ok(other.Insert(e.ctx, thing{ID: 4, Count: i, Note: new("n")}))
		e.equal("counts by index", pluck(find(e, table, schema.Where("note = 'n'")), func(t thing) int { return t.Count }), []int{i})
	}
	e.ok(table.Delete(e.ctx, 4))
	_, err := table.Get(e.ctx, 4)
	e.fails(err, schema.ErrNotFound, "id=4")
	e.fails(table.Set(e.ctx, schema.Record{"count": 1}, 4), schema.ErrNotFound)
}

func editsKeepTheirOwnStamps(e *env, table *schema.Table[thing]) {
	engine, err := typed.Open(e.ctx, e.db, e.prefix+"things")
	e.ok(err)
	note := func(key, text string, stamp int64) write.Edit {
		return write.Edit{Key: []byte(key), Change: func(cell.Row) ([]cell.Cell, error) {
			return []cell.Cell{{Family: "a", Qualifier: []byte("note"), Kind: cell.Put, Timestamp: stamp, Value: []byte(text)}}, nil
		}}
	}
	err = write.Apply(e.ctx, engine, note("005", "newer", 2000), note("006", "\xff", 1), note("005", "older", 1000))
	for i, want := range []error{nil, store.ErrInvalid, nil} {
		e.fails(store.ItemError(err, i), want)
	}
	e.equal("by the newer value", len(find(e, table, schema.Where("note = 'newer'"))), 1)
	history, err := table.History(e.ctx, "note", 5)
	e.ok(err)
	e.equal("the version", history, []schema.Version{{Time: time.UnixMilli(2000).UTC(), Value: "newer"}})
}

func mistakesAreNamed(e *env, table *schema.Table[thing]) {
	_, err := table.Get(e.ctx, 1, 2)
	e.fails(err, store.ErrInvalid, "takes 1 value,")
	_, err = table.Update(e.ctx, func(t *thing) error { t.ID++; return nil }, 1)
	e.fails(err, store.ErrInvalid, "cannot change the key")
	_, err = table.Find(e.ctx, schema.Query{After: "nonsense"})
	e.fails(err, store.ErrInvalid, "cursor")
	e.fails(table.Put(e.ctx, thing{ID: 9, Note: new(strings.Repeat("x", 40000))}), store.ErrInvalid, "by_note", "limit")
	_, err = schema.Open[struct{ ID, Colour int }](e.ctx, e.db, e.prefix+"things")
	e.fails(err, store.ErrInvalid, "Colour", "seen_at")
	_, err = schema.Open[struct{ ID, Note int }](e.ctx, e.db, e.prefix+"things")
	e.fails(err, store.ErrInvalid, "cannot hold note")
	e.putCell("things", "001", "a", "count", "many")
	_, err = table.Get(e.ctx, 1)
	e.fails(err, schema.ErrMismatch, `"001"`, "a:count")
	e.ok(table.Put(e.ctx, thing{ID: 1}))
}

func TestDescribingATableThatJavaWrote(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		e.ok(e.db.CreateTable(e.ctx, store.NewTable(e.prefix+"legacy", "f", "other")))
		key := string(binary.BigEndian.AppendUint64([]byte("\x00\x00\x00\x2a"), 1<<63-1-1420070400000))
		e.putCell("legacy", key, "f", "\x01", "\x3f\xc0\x00\x00")
		_, err := schema.Open[schema.Record](e.ctx, e.db, e.prefix+"legacy")
		e.fails(err, schema.ErrNoSchema)

		const legacy = `
tables:
  legacy:
    key: "{user|java}{at|java|desc}"
    fields: {user: int32, at: timestamp}
    encoding: java
    bookkeeping: false
    families:
      f: {columns: {score: {type: float, qualifier: '\x01'}}}`
		e.fails(e.tryApply(strings.Replace(legacy, "float", "double", 1)), schema.ErrRefused, "4 bytes")
		e.apply(legacy)
		table := open[schema.Record](e, "legacy")
		row := schema.Record{"user": int64(42), "at": "2015-01-01 00:00:00", "score": float32(1.5)}
		e.equal("its rows", find(e, table, schema.Where("user = 42")), []schema.Record{row})
		for range 10 {
			e.ok(table.Delete(e.ctx, 42, newYear))
			e.ok(table.Put(e.ctx, row))
			e.equal("the cells that we write", e.cells("legacy", key), map[string]string{"f:\x01": "\x3f\xc0\x00\x00"})
		}
		e.fails(table.Insert(e.ctx, row), store.ErrUnsupported, "bookkeeping")
		d, err := e.db.Table(e.ctx, e.prefix+"legacy")
		e.ok(err)
		e.equal("its families", pluck(d.Families, func(f store.Family) string { return f.Name }), []string{"f", "other"})
		e.apply(legacy)
	})
}

func TestApplyProtectsStoredData(t *testing.T) {
	const base = `tables: {t: {key: "{id|pad 3}", families: {f: {versions: 2, ttl: 9d, columns: {n: int32, empty: int32}}, g: {qualifier: "{q}", value: int32}}}}`
	for _, change := range []struct{ from, to, refusal string }{
		{"pad 3", "pad 4", "the key"},
		{"n: int32", "n: int16", "f.n changes"},
		{"n: int32", "n: {type: int32, encoding: java}", "f.n changes"},
		{"n: int32,", "", "f.n is left out"},
		{"value: int32", "value: date", "family g changes"},
		{"versions: 2,", "", "fewer versions"},
		{"9d", "8d", "sooner"},
		{"n: int32", "n: int64", ""},
		{"n: int32", "renamed: {type: int32, qualifier: n}", ""},
		{"empty: int32", "empty: date", ""},
		{"ttl: 9d,", "", ""},
	} {
		t.Run(change.from+" to "+change.to, func(t *testing.T) {
			e, changed := inMemory(t), strings.Replace(base, change.from, change.to, 1)
			e.apply(changed)
			e.apply(base) // an empty table takes any change
			e.ok(open[schema.Record](e, "t").Put(e.ctx, schema.Record{"id": 1, "n": 5, "g": map[string]any{"x": nil}}))
			if change.refusal == "" {
				e.apply(changed)
			} else {
				e.fails(e.tryApply(changed), schema.ErrRefused, change.refusal)
			}
			e.equal("the row's dynamic columns", get(e, open[schema.Record](e, "t"), 1)["g"], map[string]any{"x": nil})
		})
	}
}

func TestApplyKeepsTheMeaningOfNames(t *testing.T) {
	const base = `tables: {t: {key: "{from}_{to}", encoding: java, families: {
		f: {columns: {email: string}}, g: {qualifier: "{a}:{b}", value: int32, columns: {total: float}}}}}`
	for _, change := range []struct{ from, to, refusal string }{
		{"{from}_{to}", "{to}_{from}", "the key"},
		{"{from}_{to}", "{from}_{email}", "the key"},
		{"{a}:{b}", "{b}:{a}", "the qualifier"},
		{"total: float", `total: float, "x:y": float`, "would be unreadable"},
		{"total: float", `total: float, "x:y": int32`, "would lose"},
		{"total: float", "", "taken for a dynamic one"},
		{"total: float", `total: float, "x:z": float`, ""},
		{"{from}_{to}", "{sender}_{to}", ""},
	} {
		t.Run(change.to, func(t *testing.T) {
			e, changed := inMemory(t), strings.Replace(base, change.from, change.to, 1)
			e.apply(base)
			e.ok(open[schema.Record](e, "t").Put(e.ctx, schema.Record{"from": "ann", "to": "bob", "total": 1, "g": map[string]int{"x:y": 5}}))
			if change.refusal == "" {
				e.apply(changed)
			} else {
				e.fails(e.tryApply(changed), schema.ErrRefused, change.refusal)
			}
			row := get(e, open[schema.Record](e, "t"), "ann", "bob")
			e.equal("the row", []any{row["to"], row["total"], row["g"]}, []any{"bob", float32(1), map[string]any{"x:y": int64(5)}})
		})
	}
}

func TestHashOfSeveralFieldsTakesOneGetForEachKey(t *testing.T) {
	e := inMemory(t)
	e.apply(`tables: {t: {key: "{a,b|md5 8}{a|pad 2}{b|pad 2}", families: {f: {}}}}`)
	type pair struct{ A, B int }
	meter := &metered{Store: e.db}
	table := open[pair](e.with(meter), "t")
	e.ok(table.Put(e.ctx, pair{3, 4}, pair{3, 10}))
	meter.rows.Store(0)
	e.equal("the rows", find(e, table, schema.Where("a between 1 and 9 and b in (2, 4, 6)")), []pair{{3, 4}})
	e.equal("gets", meter.rows.Load(), int64(27))
}

func TestSkipScanGivesUpOnManyDistinctValues(t *testing.T) {
	e := inMemory(t)
	e.apply(`tables: {t: {key: "{a|pad 4}{b|pad 1}", families: {f: {}}}}`)
	type pair struct{ A, B int }
	var all []pair
	for i := range 3000 {
		all = append(all, pair{i / 2, i % 2})
	}
	table := open[pair](e, "t")
	e.ok(table.Put(e.ctx, all...))
	for _, reverse := range []bool{false, true} {
		explains(e, table, schema.Query{Where: "b = 1", Reverse: reverse}, "skip scan", "returned: 1500\n")
	}
}

func TestRebuildSweepsOldBookkeeping(t *testing.T) {
	e := stepped(t)
	e.apply(accounts)
	table := open[account](e, "accounts")
	e.ok(table.Put(e.ctx, account{"recent", "x"}))
	e.ok(table.Delete(e.ctx, "recent"))
	_, err := e.db.Mutate(e.ctx, "accounts", store.Put([]byte("old")).SetAt("_", []byte("r"), 1000, []byte("\x0112345678")))
	e.ok(err)
	e.ok(table.Rebuild(e.ctx))
	var keys []string
	for row, err := range e.db.Scan(e.ctx, "accounts", store.Scan{}) {
		e.ok(err)
		keys = append(keys, string(row.Key))
	}
	e.equal("rows that a plain scan shows", keys, []string{"recent"})
}
