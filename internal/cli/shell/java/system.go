package java

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/widerow/widerow/internal/cli/shell/ruby"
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

// instant is a Ruby Time.
type instant time.Time

func (i instant) String() string { return time.Time(i).Format(TimeLayout) }

func (i instant) Call(_ context.Context, call ruby.Call) (ruby.Value, error) {
	t := time.Time(i)
	switch call.Name {
	case "to_i":
		return t.Unix(), call.Args.Scan(0)
	case "to_f":
		return float64(t.UnixMicro()) / 1e6, call.Args.Scan(0)
	case "+", "-":
		if earlier, ok := call.Args.At(0).(instant); ok && call.Name == "-" {
			return t.Sub(time.Time(earlier)).Seconds(), nil
		}
		var seconds float64
		err := call.Args.Scan(1, &seconds)
		if call.Name == "-" {
			seconds = -seconds
		}
		return instant(t.Add(time.Duration(seconds * float64(time.Second)))), err
	}
	return nil, ruby.NoMethod(i, call.Name)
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
		// Go would carry a thirteenth month into the next year. Ruby only lets a short month run over.
		if err == nil && (month < 1 || month > 12 || day < 1 || day > 31 || min(hour, minute, second) < 0 || hour > 24 || minute > 59 || second > 60) {
			err = errors.New("out of range; the order is year, month, day, hour, minute, second")
		}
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
