package java

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"time"
	_ "time/tzdata" // a container may have no zone files

	"github.com/widerow/widerow/internal/cli/shell/ruby"
)

// dateClasses are those with which scripts turn dates into timestamps, and back.
var dateClasses = map[string]map[string]method{
	"SimpleDateFormat": {"new": newDateFormat},
	"Date":             {"new": newDate},
	"ParsePosition":    {"new": newParsePosition},
	"TimeZone":         {"getTimeZone": timeZone},
}

// date is a java.util.Date: milliseconds since 1970.
type date int64

func newDate(args ruby.Args) (ruby.Value, error) {
	millis := time.Now().UnixMilli()
	err := args.Scan(0, &millis)
	return date(millis), err
}

func (d date) String() string { return time.UnixMilli(int64(d)).Format("Mon Jan 02 15:04:05 MST 2006") }

func (d date) Call(_ context.Context, call ruby.Call) (ruby.Value, error) {
	switch call.Name {
	case "getTime", "get_time", "time":
		return int64(d), call.Args.Scan(0)
	case "toString":
		return d.String(), call.Args.Scan(0)
	}
	return nil, ruby.NoMethod(d, call.Name)
}

type parsePosition int

func newParsePosition(args ruby.Args) (ruby.Value, error) {
	var index int
	err := args.Scan(1, &index)
	return named[parsePosition]{"ParsePosition", parsePosition(index)}, err
}

var fixedZone = regexp.MustCompile(`^GMT([+-])(\d\d?)(?::?([0-5]\d))?$`)

// timeZone refuses an unknown name, which Java would take for GMT.
func timeZone(args ruby.Args) (ruby.Value, error) {
	var id string
	if err := args.Scan(1, &id); err != nil {
		return nil, err
	}
	if parts := fixedZone.FindStringSubmatch(id); parts != nil {
		return named[*time.Location]{id, time.FixedZone(id, offsetSeconds(parts[1], parts[2], parts[3]))}, nil
	}
	zone, err := time.LoadLocation(id)
	if err != nil {
		return nil, fmt.Errorf("unknown time zone %q; write it like Asia/Shanghai, GMT+8 or UTC", id)
	}
	return named[*time.Location]{id, zone}, nil
}

func offsetSeconds(sign, hours, minutes string) int {
	h, _ := strconv.Atoi(sign + hours)
	m, _ := strconv.Atoi(sign + minutes) // zero if there are none
	return h*3600 + m*60
}

func newDateFormat(args ruby.Args) (ruby.Value, error) {
	var text string
	if err := args.Scan(1, &text); err != nil {
		return nil, err
	}
	pattern, err := compileDatePattern(text)
	zone := time.Local
	return &object{"SimpleDateFormat", map[string]method{
		"setTimeZone": func(args ruby.Args) (ruby.Value, error) {
			chosen := zone
			err := args.Scan(1, unwrap(&chosen, "a TimeZone"))
			if err == nil {
				zone = chosen
			}
			return nil, err
		},
		"parse": func(args ruby.Args) (ruby.Value, error) {
			var text string
			var from parsePosition
			if err := args.Scan(1, &text, unwrap(&from, "a ParsePosition")); err != nil {
				return nil, err
			}
			characters := []rune(text)
			if from < 0 || int(from) > len(characters) {
				return nil, errors.New("the ParsePosition is outside the text")
			}
			t, err := pattern.parse(string(characters[from:]), zone)
			return date(t.UnixMilli()), err
		},
		"format": func(args ruby.Args) (ruby.Value, error) {
			var d date
			target := any((*int64)(&d))
			if _, isNumber := args.At(0).(int64); !isNumber {
				target = ruby.Into(&d, "a Date or milliseconds")
			}
			if err := args.Scan(1, target); err != nil {
				return nil, err
			}
			return pattern.format(time.UnixMilli(int64(d)).In(zone))
		},
	}}, err
}
