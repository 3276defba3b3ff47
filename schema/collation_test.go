package schema_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/widerow/widerow/schema"
	"github.com/widerow/widerow/store"
)

type member struct{ Login, Name string }

func members(settings string) string {
	return fmt.Sprintf(`tables: {members: {key: "{login}", fields: {login: {type: string%[1]s}},
  families: {d: {columns: {name: {type: string%[1]s}}}}, indexes: {by_name: [name], by_login: {fields: [login], unique: true}}}}`, settings)
}

func TestCollationIsAddedToStoredRows(t *testing.T) {
	onBothBackEnds(t, func(e *env) {
		names := func(q schema.Query) string {
			return strings.Join(pluck(find(e, open[member](e, "members"), q), func(m member) string { return m.Name }), " ")
		}
		e.apply(members(""))
		e.ok(open[member](e, "members").Put(e.ctx, member{"Bob", "Zoë"}, member{"c", "zoe"}, member{"d", "émile"}, member{"e", "阿"}, member{"f", "中"}))
		e.equal("by bytes", names(schema.Query{Index: "by_name"}), "Zoë zoe émile 中 阿")

		e.apply(members(", collation: utf8mb4_0900_ai_ci"))
		table := open[member](e, "members")
		e.equal("by weights, and ties by key", names(schema.Query{Index: "by_name"}), "émile Zoë zoe 中 阿")
		e.equal("equal", names(schema.Query{Where: "name = 'ZOE'"}), "Zoë zoe")
		explains(e, table, schema.Query{Where: "name like 'E%'"}, "key ranges of index by_name", "rows read: 2, returned: 1")
		explains(e, table, schema.Query{Where: "login = 'BOB'"}, "index by_login", "returned: 1")
		e.fails(table.Put(e.ctx, member{"bób", "other"}), schema.ErrDuplicate, "by_login")

		e.apply(members(", collation: gbk_chinese_ci"))
		e.equal("by pinyin", names(schema.Query{Where: "name between '阿' and '中'"}), "阿 中")
	})
}

func TestMisplacedCollationsAreRefused(t *testing.T) {
	e := inMemory(t)
	for family, want := range map[string]string{
		"columns: {n: {type: int32, collation: utf8_bin}}":        "for the type string",
		"columns: {n: {type: string, collation: utf8_czech_ci}}":  "utf8mb4_general_ci",
		"columns: {n: {key: a, collation: utf8_bin}}":             "put the collation on that",
		"qualifier: '{q}', fields: {q: {collation: utf8mb4_bin}}": "exact qualifier",
	} {
		if err := schema.Apply(e.ctx, e.db, []byte("tables: {t: {key: '{a}', families: {d: {"+family+"}}}}")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", family, err, want)
		}
	}
	e.apply("tables: {t: {key: '{a}:{b}', fields: {a: {collation: utf8_general_ci}}, families: {d: {}}}}")
	table := open[schema.Record](e, "t")
	e.ok(table.Put(e.ctx, schema.Record{"a": "x", "b": "1"}, schema.Record{"a": "x", "b": "2"}, schema.Record{"a": "Y", "b": "1"}))
	e.equal("distinct values with one spelling each", len(find(e, table, schema.Query{Distinct: "a"})), 2)
	e.ok(table.Put(e.ctx, schema.Record{"a": "X", "b": "3"}))
	e.equal("a skip scan finds both spellings", len(find(e, table, schema.Query{Where: "a = 'x'"})), 3)
	_, err := table.Explain(e.ctx, schema.Query{Distinct: "a"})
	e.fails(err, store.ErrInvalid, "another spelling")
}
