package rowkey_test

import (
	"testing"

	"github.com/widerow/widerow/internal/typed/rowkey"
)

func TestGroupCutsAKeyAfterAField(t *testing.T) {
	for _, c := range []struct {
		recipe    string
		field     int
		key, want string // nothing is wanted if the rows do not lie together
	}{
		{"x{a}:{b|pad 2}{c}", 0, `xF\3A1:07z`, `xF\3A1:`},
		{"x{a}:{b|pad 2}{c}", 1, "xF1:07z", "xF1:07"},
		{"{a|md5 4}{a}_{b}", 0, "9f9dbob_1", "9f9dbob_"},
		{"{a}_{b}", 0, "foreign", "foreign"},
		{"{a}_{b}", 1, "", ""},
		{"{a,b|md5 4}{a}_{b}", 0, "", ""},
		{"{a|salt 4}{a}_{b}", 0, "", ""},
	} {
		recipe, err := rowkey.Parse(c.recipe, nil)
		if err != nil {
			t.Fatal(err)
		}
		if cut := recipe.Group(c.field); (cut == nil) != (c.want == "") {
			t.Errorf("%s, field %d: grouped is %v", c.recipe, c.field, cut != nil)
		} else if cut != nil && string(cut([]byte(c.key))) != c.want {
			t.Errorf("%s, field %d: %q is cut to %q, want %q", c.recipe, c.field, c.key, cut([]byte(c.key)), c.want)
		}
	}
}
