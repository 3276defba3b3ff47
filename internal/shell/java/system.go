package java

import (
	"fmt"
	"io"
	"os"
	"time"

	"github.com/widerow/widerow/internal/shell/ruby"
)

var systemClasses = map[string]map[string]method{
	"System": {"currentTimeMillis": func(args ruby.Args) (ruby.Value, error) { return time.Now().UnixMilli(), args.Scan(0) }},
	"Time": {
		"now":   func(args ruby.Args) (ruby.Value, error) { return instant(time.Now()), args.Scan(0) },
		"at":    timeAt,
		"utc":   timeIn(time.UTC),
		"local": timeIn(time.Local),
	},
	"File": {"read": readFile, "binread": readFile},
	"ENV": {"[]": func(args ruby.Args) (ruby.Value, error) {
		if value, ok := os.LookupEnv(ruby.Text(args.At(0))); ok {
			return value, nil
		}
		return nil, nil
	}},
}

// TimeLayout is how Ruby prints a time.
const TimeLayout = "2006-01-02 15:04:05 -0700"

func instant(t time.Time) *object {
	shifted := func(sign float64) method {
		return func(args ruby.Args) (ruby.Value, error) {
			var seconds float64
			err := args.Scan(1, &seconds)
			return instant(t.Add(time.Duration(sign * seconds * float64(time.Second)))), err
		}
	}
	return &object{t.Format(TimeLayout), map[string]method{
		"to_i": constant(t.Unix()), "to_f": constant(float64(t.UnixMicro()) / 1e6), "+": shifted(1), "-": shifted(-1),
	}}
}

func timeAt(args ruby.Args) (ruby.Value, error) {
	var seconds float64
	err := args.Scan(1, &seconds)
	return instant(time.UnixMilli(int64(seconds * 1000))), err
}

func timeIn(zone *time.Location) method {
	return func(args ruby.Args) (ruby.Value, error) {
		var year, hour, minute, second int
		month, day := 1, 1
		err := args.Scan(1, &year, &month, &day, &hour, &minute, &second)
		return instant(time.Date(year, time.Month(month), day, hour, minute, second, 0, zone)), err
	}
}

func readFile(args ruby.Args) (ruby.Value, error) {
	var path string
	if err := args.Scan(1, &path); err != nil {
		return nil, err
	}
	return ReadFile(path)
}

// ReadFile returns the bytes of a file that fits in a string.
func ReadFile(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, ruby.MaxString+1))
	if len(content) > ruby.MaxString {
		return "", fmt.Errorf("%s is larger than the %d MiB that a string holds", path, ruby.MaxString>>20)
	}
	return string(content), err
}
