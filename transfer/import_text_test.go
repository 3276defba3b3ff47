package transfer_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
	"github.com/widerow/widerow/transfer"
)

// outcome imports a file into a new table of an id and a value of that type, and
// returns the notes, the rows, and then the rejects or the refusal.
func outcome(t *testing.T, valueType, file string, opts transfer.FileOptions) (got string) {
	s, rejects := emptyStore(t), ""
	_, err := transfer.Import(t.Context(), s, "t", strings.NewReader(file), transfer.ImportOptions{
		FileOptions: opts,
		Schema:      fmt.Appendf(nil, `tables: {t: {key: "{id}", fields: {id: int32}, families: {d: {columns: {v: %q}}}}}`, valueType),
		Note:        func(note string) { got += "note: " + note + " " },
		Reject: func(r transfer.Rejection) error {
			rejects += fmt.Sprintf(" rejected %d: %s", r.Line, r.Reason)
			return nil
		},
	})
	if err != nil {
		if tables := must(s.Tables(t.Context())); len(tables) > 0 {
			t.Errorf("a refused file left %v", tables)
		}
		return "refused: " + err.Error()
	}
	return got + answer(t, s, "t", "") + rejects
}

// matches compares whole texts, where … in want stands for anything.
func matches(got, want string) bool {
	head, tail, open := strings.Cut(want, "…")
	rest, ok := strings.CutPrefix(got, head)
	if !ok || !open {
		return ok && rest == ""
	}
	for i := range len(rest) + 1 {
		if matches(rest[i:], tail) {
			return true
		}
	}
	return false
}

func TestQuotesAreReadAsTheFileMeansThem(t *testing.T) {
	const threeLines = "id\tv\n1\t\"Open\n2\tplain\n3\tsize 7\"\n"
	for name, test := range map[string]struct {
		file string
		opts transfer.FileOptions
		want string
	}{
		"stray quotes that pair up": {file: threeLines, want: `note: quotes were kept…--quotes enclose [1 "Open][2 plain][3 size 7"]`},
		"said to enclose":           {threeLines, transfer.FileOptions{Quotes: "enclose"}, "[1 Open\n2\tplain\n3\tsize 7]"},
		"never closed":              {file: "id\tv\n1\t\"Open\n2\tplain\n", want: `note: … [1 "Open][2 plain]`},
		"text after the quote":      {file: "id|v\n1|\"Hi\" she said\n2|\"Bye\"\n", want: `note: … [1 "Hi" she said][2 "Bye"]`},
		"no header":                 {"1\t\"Open\n2\tplain\n", transfer.FileOptions{Columns: []string{"id", "v"}}, `note: … [1 "Open][2 plain]`},
		"far down the file":         {file: "id\tv\n" + strings.Repeat("\n", 300_000) + threeLines[5:], want: `note: … [1 "Open][2 plain][3 size 7"]`},
		"Excel's line break":        {file: "id\tv\r\n1\t\"two\nlines\"\r\n2\t\"7\"\" nail\"\r\n", want: "[1 two\nlines][2 7\" nail]"},
		"tabs that end lines":       {file: "id\tv\n1\t\"Open\t\n2\tplain\t\n3\tsize 7\"\t\n", want: `note: … [1 "Open][2 plain][3 size 7"]`},
		"one column":                {file: "id\n\"1\n2\n3\"\n", want: "refused: from line 2 on…--quotes…"},
		"quoted header":             {file: "\"id\"\t\"v\"\n1\t\"a\"\n2\t\"b\"c\"\n", want: "[1 a] rejected 3: …"},
		"Excel's tab":               {file: "v\tid\n\"a\tb\"\t1\n", want: "[1 a\tb]"},
		"both fit":                  {file: "id\tv\n1\t\"a, b\"\n", want: "note: quotes around values were removed…--quotes text [1 a, b]"},
		"neither fits":              {file: "id\tv\n1\t\"Open\n2\tplain\nshort\n3\tsize 7\"\n", want: "refused: from line 2 on…--quotes enclose or --quotes text"},
		"CSV said to have text":     {"id,v\n1,\"a\n", transfer.FileOptions{Quotes: "text"}, `[1 "a]`},
		"CRLF inside":               {file: "id,v\r\n1,\"a\r\nb\rc\r\n\r\n\"\r\n2,d\r\n", want: "[1 a\r\nb\rc\r\n\r\n][2 d]"},
		"CR ends lines":             {file: "id,v\r1,\"a\nb\rc\"\r2,d\r", want: "[1 a\nb\rc][2 d]"},
		"CR CR LF ends lines":       {file: "id,v\r\r\n1,a\r\r\n", want: "[1 a]"},
		"spaces inside and outside": {file: "id , v\n1 , \" a \" \n", want: "[1  a ]"},
		"long separator":            {"id::v\n1::a:b\n", transfer.FileOptions{Delimiter: "::"}, "[1 a:b]"},
		"separator as a rune":       {"id\x01v\n1\x01a,b\n", transfer.FileOptions{Separator: 1}, "[1 a,b]"},
	} {
		if got := outcome(t, "string", test.file, test.opts); !matches(got, test.want) {
			t.Errorf("%s gave %q, want %q", name, got, test.want)
		}
	}
}

func TestValuesDoNotChangeUnnoticed(t *testing.T) {
	for _, test := range []struct {
		valueType, file string
		opts            transfer.FileOptions
		want            string
	}{
		{valueType: "int64", file: "id,v\n1,01569\n2,0\n", want: `[2 0] rejected 2: v: "01569" would lose its leading zero…--drop-zeros`},
		{valueType: "decimal", file: `{"id": 1, "v": "01569"}`, want: " rejected 1: …leading zero…"},
		{"int64", "id,v\n1,01569\n", transfer.FileOptions{DropZeros: true}, "[1 1569]"},
		{valueType: "decimal", file: "id;v\n1;(1.200,5)\n2;15,25-\n3;(1)\n4;N/A\n", want: `[1 -1200.5][2 -15.25] rejected 4: … rejected 5: …--null "N/A"…`},
		{valueType: "double", file: "id,v\n1,110101199003074518\n2,0.1\n3,-5000\n", want: "[2 0.1][3 -5000] rejected 2: …more digits than a double holds…"},
		{valueType: "string", file: "id,v\n1,'+55 12\n", want: "note: …removed from 1 value; --no-formula-guard keeps it [1 +55 12]"},
		{"string", "id,v\n1,'+55 12\n", transfer.FileOptions{NoFormulaGuard: true}, "[1 '+55 12]"},
		{valueType: "string", file: `{"id": 1, "v": "a\ud83d"}` + "\n" + `{"id": 2, "v": "\ud83d\ude00\uFFFD"}`, want: "[2 😀\ufffd] rejected 1: …surrogate…"},
	} {
		if got := outcome(t, test.valueType, test.file, test.opts); !matches(got, test.want) {
			t.Errorf("%q as %s gave %q, want %q", test.file, test.valueType, got, test.want)
		}
	}
}

// proposed imports a file with the schema proposed for it, and returns the rows that meet a condition.
func proposed(t *testing.T, file, where string) string {
	s := emptyStore(t)
	schema := string(must(transfer.ProposeSchema(t.Context(), "t", strings.NewReader(file), transfer.FileOptions{})))
	rejects := must(importInto(t, s, "t", schema, file, transfer.FileOptions{}))
	return answer(t, s, "t", where) + rejects
}

func TestDateSpellingsAreProposedAndReadAsDates(t *testing.T) {
	for _, spelling := range []string{
		"31 12 2018 23:50", "12 31 2018 11:50 PM", "31-12-2018 23:50", "2018 12 31 23:50", "2018-12-31 11:50 p.m.", "2018/12/31T23:50",
		"2018年12月31日23:50", "2018年12月31日 23时50分", "2018 年 12 月 31 号 23点50分00秒", "2018/12/31 下午 11:50:00",
		"2018-12-31 下午11:50", "2018年12月31日 星期一 下午11时50分", "December 31 2018 23:50",
	} {
		if got, want := proposed(t, "id,at\n1,"+spelling+"\n", "at > '2018-06-01'"), "[1 2018-12-31 23:50:00]"; got != want {
			t.Errorf("%s gave %s, want %s", spelling, got, want)
		}
	}
	for file, want := range map[string]string{
		"at,kw\n31 12 2018 23:50,2\n01 02 2018 00:00,1\n": "[2018-02-01 00:00:00 1][2018-12-31 23:50:00 2]",
		"at,kw\n1-12-2018,1\n13-12-2018,2\n":              "[2018-12-01 1][2018-12-13 2]",
	} {
		if got := proposed(t, file, ""); got != want {
			t.Errorf("%q gave %s, want %s", file, got, want)
		}
	}
}

func TestProposedKeysSuitTheirValues(t *testing.T) {
	for file, want := range map[string]string{
		"id,n\n10.0,1.0\n2.0,2.0\n": "[2 2.0][10 1.0]",
		"id,n\n10.25,1\n-2.5,2\n":   "[-2.50 2][10.25 1]",
		"id,n\n1,1\n−2,2\n":         "[-2 2][1 1]",
		"word\nword\nother\n":       "[other][word]",
	} {
		if got := proposed(t, file, ""); got != want {
			t.Errorf("%q gave %s, want %s", file, got, want)
		}
	}
}

func TestProposalSaysWhyFiguresAreText(t *testing.T) {
	schema := string(must(transfer.ProposeSchema(t.Context(), "t", strings.NewReader("id,kw,name\n1,n/a,a\n2,5,b\n3,6,7\n"), transfer.FileOptions{})))
	if !strings.Contains(schema, `kw is text, and will compare as text, because of line 2: "n/a"`) || strings.Contains(schema, "name is text") {
		t.Errorf("the proposal is\n%s", schema)
	}
}

func cellsOf(t *testing.T, s store.Store, table string, keys ...string) (got string) {
	for _, key := range keys {
		row := must(s.Get(t.Context(), table, store.Get{Row: []byte(key), Select: store.Select{Versions: store.AllVersions}}))
		for _, c := range row.Cells {
			got += fmt.Sprintf("[%s %s:%s=%s]", key, c.Family, c.Qualifier, c.Value)
		}
	}
	return got
}

func TestImportTsvColumnsNeedNoSchema(t *testing.T) {
	s := emptyStore(t)
	ok(t, s.CreateTable(t.Context(), store.Table{Name: "emp"}.WithFamily(store.Family{Name: "cf"}.WithVersions(3))))
	columns := func(names string) transfer.FileOptions {
		return transfer.FileOptions{Columns: strings.Split(names, ",")}
	}

	rejects := must(importInto(t, s, "emp", "", "1,Ann,\n007,'=1,x\n,nobody,y\n1,again,z\n", columns("HBASE_ROW_KEY,cf:name,cf")))
	if got, want := cellsOf(t, s, "emp", "1", "007")+rejects, "[1 cf:=][1 cf:name=Ann][007 cf:=x][007 cf:name='=1]3|…\n4|…same key as line 1\n"; !matches(got, want) {
		t.Errorf("imported %q, want %q", got, want)
	}
	rejects = must(importInto(t, s, "emp", "", "2\t5\told\n2\t10\tnew\n2\tsoon\tbad\n", columns("HBASE_ROW_KEY,HBASE_TS_KEY,cf:name")))
	if got, want := cellsOf(t, s, "emp", "2")+rejects, "[2 cf:name=new][2 cf:name=old]3|…milliseconds…"; !matches(got, want) {
		t.Errorf("imported %q, want %q", got, want)
	}
	must(importInto(t, s, "fresh", "", "a:x,HBASE_ROW_KEY,b:y:z\n1,k,2\n", transfer.FileOptions{}))
	if got, want := cellsOf(t, s, "fresh", "k"), "[k a:x=1][k b:y:z=2]"; got != want {
		t.Errorf("a header gave %s, want %s", got, want)
	}

	must(importInto(t, s, "orders", ordersSchema, cleanOrders, transfer.FileOptions{}))
	for _, test := range [][3]string{
		{"emp", "HBASE_ROW_KEY,info:name", `"info" in table "emp"`},
		{"emp", "HBASE_ROW_KEY,HBASE_CELL_TTL", "HBASE_CELL_TTL is not supported"},
		{"orders", "HBASE_ROW_KEY,d:item_name", "has a schema"},
	} {
		if _, err := importInto(t, s, test[0], "", "3,Bo\n", columns(test[1])); err == nil || !strings.Contains(err.Error(), test[2]) {
			t.Errorf("%s gave %v, want %s", test[1], err, test[2])
		}
	}
}

func FuzzProposalIsASchema(f *testing.F) {
	for _, seed := range []string{cleanOrders, "id\n1.0\n2.5\n", "a,b\n,1\n2,\n", `{"a": [1], "b": 1e3}`, "at\n2018年12月31日 下午11时\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, file string) {
		schema, err := transfer.ProposeSchema(t.Context(), "t", strings.NewReader(file), transfer.FileOptions{})
		if err == nil {
			_, err = layout.Parse(schema)
			ok(t, err)
		} else if strings.Contains(err.Error(), `table "t"`) {
			t.Errorf("the error is about our own schema: %v", err)
		}
	})
}
