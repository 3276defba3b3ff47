package sqltext

import (
	"reflect"
	"slices"
	"testing"
)

const child = "CREATE TABLE `c` (`foreign` int COMMENT 'FOREIGN KEY (x)',\n" +
	"CONSTRAINT `k` FOREIGN KEY (`a`, `b`) REFERENCES `p` (`x`, `y`) ON DELETE SET NULL ON UPDATE CASCADE,\n" +
	"CONSTRAINT `l` FOREIGN KEY (`a`) REFERENCES `far`.`q` (`id`) ON DELETE NO ACTION)"

func TestForeignKeys(t *testing.T) {
	want := []ForeignKey{
		{Name: "k", Columns: []string{"a", "b"}, Parent: "p", ParentColumns: []string{"x", "y"}, OnDelete: SetNull, OnUpdate: Cascade},
		{Name: "l", Columns: []string{"a"}, Database: "far", Parent: "q", ParentColumns: []string{"id"}},
	}
	if got := ForeignKeys(child); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestLabels(t *testing.T) {
	want := []string{"2", "it's", "a,b", `\`, "", ")"}
	if got := Labels(`enum('2','it''s','a,b','\\','',')')`); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
