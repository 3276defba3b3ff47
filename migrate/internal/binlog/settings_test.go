package binlog

import (
	"slices"
	"testing"
)

// gbkSettings has flags, sql_mode, the catalog "std", the character sets, and then two databases.
const gbkSettings = "\x00\x00\x00\x00\x00" + "\x01\x20\x00\xa0\x45\x00\x00\x00\x00" + "\x06\x03std" + "\x04\x1c\x00\x1c\x00\xff\x00" + "\x0c\x02a\x00bc\x00"

func TestSettingsAreReadAsFarAsTheyAreKnown(t *testing.T) {
	for raw, want := range map[string]uint16{gbkSettings: 28, gbkSettings[:17]: 0, "\x63" + gbkSettings: 0} {
		if got := readSettings([]byte(raw)).collation; got != want {
			t.Errorf("the collation in %q is %d, want %d", raw, got, want)
		}
	}
	if got := readSettings([]byte(gbkSettings)); got.mode != 0x45a00020 || !slices.Equal(got.databases, []string{"a", "bc"}) {
		t.Errorf("got %+v", got)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add([]byte(gbkSettings))
	f.Fuzz(func(_ *testing.T, raw []byte) {
		readSettings(raw)
		loadQuery(raw)
	})
}
