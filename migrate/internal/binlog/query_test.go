package binlog

import "testing"

// gbkSettings has flags, sql_mode, the catalog "std", and then the character sets.
const gbkSettings = "\x00\x00\x00\x00\x00" + "\x01\x20\x00\xa0\x45\x00\x00\x00\x00" + "\x06\x03std" + "\x04\x1c\x00\x1c\x00\xff\x00"

func TestClientCollation(t *testing.T) {
	for settings, want := range map[string]uint16{gbkSettings: 28, gbkSettings[:17]: 0, "\x63" + gbkSettings: 0} {
		if got := clientCollation([]byte(settings)); got != want {
			t.Errorf("clientCollation(%q) = %d, want %d", settings, got, want)
		}
	}
}

func FuzzClientCollation(f *testing.F) {
	f.Add([]byte(gbkSettings))
	f.Fuzz(func(_ *testing.T, settings []byte) { clientCollation(settings) })
}
