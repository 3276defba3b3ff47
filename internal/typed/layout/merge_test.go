package layout

import "testing"

func TestMergeKeepsBothSidesChangesAndLetsTheEditWin(t *testing.T) {
	file := func(columns, rest string) *File {
		f, err := Parse([]byte(`{tables: {t: {key: "{id}", families: {d: {columns: {` + columns + `}}}}}, ` + rest + `}`))
		if err != nil {
			t.Fatal(err)
		}
		return f
	}
	base := file("a: int32, b: int32, c: int32, d: int32, e: int32", "left_out: {tables: [x, y]}")
	edited := file("a: {type: int32, required: true}, b: string, c: int32, e: int32, ours: bool", "left_out: {tables: [x, z]}, take_new: tables")
	evolved := file("a: {type: int64, from: n}, b: int64, d: int64, e: int32, theirs: date", "left_out: {tables: [x, y, renamed]}")
	want := file("a: {type: int64, from: n, required: true}, b: string, e: int32, ours: bool, theirs: date", "left_out: {tables: [x, renamed, z]}, take_new: tables")
	merged, err := Merge(base, edited, evolved)
	if err != nil {
		t.Fatal(err)
	}
	if !sameNode(merged.node(), want.node()) {
		text, _ := merged.Marshal()
		t.Errorf("merged into:\n%s", text)
	}
}
