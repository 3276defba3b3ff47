package plural

import "testing"

func TestOnlyOneIsSingular(t *testing.T) {
	for want, got := range map[string]string{
		"0 rows": Of(0, "row"), "1 row": Of(1, "row"), "1200 days": Of(int64(1200), "day"),
		"1 index entry": Of(1, "index entry"), "2 index entries": Of(2, "index entry"),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
