package layout

import (
	"reflect"
	"testing"
)

func TestLeftOutIsKeptInTheFileButNotInAStoredSchema(t *testing.T) {
	const table = `tables: {t: {key: "{id}", families: {d: {from: t, columns: {v: int32}}}}}` + "\n"
	want := LeftOut{Tables: []string{"日志", "a, b", "null"}, Columns: map[string][]string{"t": {"x: y", "1"}}}
	lines, err := want.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	read := func(text string) (file *File, stored string) {
		file, err := Parse([]byte(text))
		if err == nil {
			stored, err = file.Tables[0].Stored()
		}
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		return file, stored
	}
	_, plain := read(table)
	file, _ := read(table + string(lines))
	text, err := file.Marshal()
	if err != nil {
		t.Fatal(err)
	}
	if file, stored := read(string(text)); !reflect.DeepEqual(file.LeftOut, want) || stored != plain {
		t.Errorf("got %q and the stored schema %s, want %q and %s", file.LeftOut, stored, want, plain)
	}
}
