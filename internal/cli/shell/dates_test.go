package shell

import (
	"strings"
	"testing"
)

// The script in test/shell holds these classes to HBase's shell.
func TestSimpleDateFormat(t *testing.T) {
	f := newFixture(t)
	for _, tc := range []struct{ pattern, zone, text, millis, formatted string }{
		{"yyyy-MM-dd", "UTC", "2020-01-01", "1577836800000", "2020-01-01"},
		{"yyyy-MM-dd", "UTC", "2019-13-1 and more", "1577836800000", "2020-01-01"},
		{"yyyyMMddHHmmssSSS", "GMT+8", "20200101080001002", "1577836801002", "20200101080001002"},
		{"yyyy年M月d日", "Asia/Shanghai", "2020年1月1日", "1577808000000", "2020年1月1日"},
		{"yy/MM/dd HH:mm:ss", "UTC", "08/08/16 20:56:29", "1218920189000", "08/08/16 20:56:29"},
		{"yyyy-MM-dd'T'HH:mmXXX", "UTC", "2020-01-01T05:30+05:30", "1577836800000", "2020-01-01T00:00Z"},
		{"yyyy-MM-dd hh 'o''clock'", "UTC", "2020-01-01 12 o'clock", "1577836800000", "2020-01-01 12 o'clock"},
		{"yyyy-MM-dd HH:mm", "America/New_York", "2020-11-01 01:30", "1604212200000", "2020-11-01 01:30"},
		{"yyyy-MM-dd HH:mm", "America/New_York", "2020-03-08 02:30", "1583652600000", "2020-03-08 03:30"},
	} {
		got := f.mustRun(t, `f = java.text.SimpleDateFormat.new("`+tc.pattern+`"); f.setTimeZone(TimeZone.getTimeZone('`+tc.zone+`'))
			d = f.parse("`+tc.text+`", ParsePosition.new(0)); puts d.getTime(), f.format(Date.new(d.getTime))`)
		if want := tc.millis + "\n" + tc.formatted + "\n"; !strings.HasSuffix(got, want) {
			t.Errorf("%s as %s: got\n%swant\n%s", tc.text, tc.pattern, got, want)
		}
	}
	for script, want := range map[string]string{
		`SimpleDateFormat.new('yyyy-MM-dd').parse('2020/01/01')`: `expected "-" at "/01/01"`,
		`SimpleDateFormat.new('yyyy-MM-dd').parse('20-01-01')`:   "the year must be from 1901",
		`SimpleDateFormat.new('YYYY-MM-dd')`:                     `"Y" in the pattern`,
		`SimpleDateFormat.new("yyyy'T")`:                         "unclosed quote",
		`TimeZone.getTimeZone('Beijing')`:                        "unknown time zone",
	} {
		if err := f.run(t.Context(), script); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}
