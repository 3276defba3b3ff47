package shell

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/typed"
	"github.com/widerow/widerow/internal/typed/alter"
	"github.com/widerow/widerow/internal/typed/audit"
	"github.com/widerow/widerow/internal/typed/layout"
	"github.com/widerow/widerow/store"
)

const peopleSchema = `
tables:
  people:
    key: "{id|md5 4}{id}:{born|date yyyyMMdd}"
    fields: {id: int32, born: date}
    encoding: java
    families:
      info:
        versions: 2
        columns:
          name: string
          age: int32
          height: float
          worth: decimal
          member: bool
          serial: uint64
          seen: {type: "datetime(3)", encoding: millis}
          visits: int64
    indexes:
      by_name: {fields: [name], unique: true}
      by_age: [age]
`

func newTypedFixture(t *testing.T, schema string) *fixture {
	t.Helper()
	f := newFixture(t)
	file, err := layout.Parse([]byte(schema))
	if err == nil {
		err = alter.Apply(t.Context(), f.store, file)
	}
	if err != nil {
		t.Fatal(err)
	}
	return f
}

func newPeople(t *testing.T) *fixture {
	t.Helper()
	f := newTypedFixture(t, peopleSchema)
	f.mustRun(t, `t = get_table 'people'; li = key('people', 7, '2001/2/3'); t.put li, 'info:name', '李雷'; t.put li, 'info:age', int32(20)`)
	return f
}

// indexed reports whether queries may use the indexes, and checks that they are
// right if so.
func (f *fixture) indexed(t *testing.T, name string) bool {
	t.Helper()
	table, err := typed.Open(t.Context(), f.store, name)
	if err != nil {
		t.Fatal(err)
	}
	ready, err := table.Ready(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	if ready["by_age"] {
		report := func(fault audit.Fault) { t.Errorf("a ready index has the fault %+v", fault) }
		if _, err := audit.Verify(t.Context(), f.store, name, audit.Observer{Fault: report}); err != nil {
			t.Fatal(err)
		}
	}
	return ready["by_age"]
}

func TestTypedValuesAndKeysCanBePastedBack(t *testing.T) {
	f := newPeople(t)
	f.mustRun(t, `{height: float(1.7), worth: decimal('-0.50'), member: bool(true), serial: uint64('18446744073709551615'),
		seen: datetime('2015-03-01 10:00:00.5')}.each { |q, v| t.put li, "info:#{q}", v }`)
	shown := f.mustRun(t, "t.scan")
	for _, want := range []string{"7:20010203 key('people', id: 7, born: '2001-02-03')\n", "value=李雷\n", "value=int32(20)\n",
		"value=float(1.7)\n", "value=decimal('-0.50')\n", "value=datetime('2015-03-01 10:00:00.500')\n"} {
		if !strings.Contains(shown, want) {
			t.Errorf("%q is not in\n%s", want, shown)
		}
	}
	const stored = "1.times { display 'bytes'; t.get li, 'info'; display 'typed' }"
	timestamps := regexp.MustCompile(`timestamp=\S+`)
	before := timestamps.ReplaceAllString(f.mustRun(t, stored), "")
	if !strings.Contains(before, `value=\x00\x00\x00\x14`) || strings.Contains(before, "key(") {
		t.Errorf("display 'bytes' shows\n%s", before)
	}
	key := regexp.MustCompile(`key\(.*`).FindString(shown)
	f.mustRun(t, "t.deleteall li; t.put li, 'info:name', '李雷'")
	for _, m := range regexp.MustCompile(`column=(info:\w+), .* value=(\w+\(.*)`).FindAllStringSubmatch(shown, -1) {
		f.mustRun(t, "t.put "+key+", '"+m[1]+"', "+m[2])
	}
	if after := timestamps.ReplaceAllString(f.mustRun(t, stored), ""); after != before {
		t.Errorf("pasting back\n%sturned\n%sinto\n%s", shown, before, after)
	}
}

func TestEveryChangeKeepsTheIndexes(t *testing.T) {
	for _, script := range []string{
		`t.put li, 'info:age', int32(21)`,
		`t.put key('people', 8, 20010203), 'info:name', 'Han'`,
		`t.deleteall li, 'info:age'`,
		`t.deleteall li`,
		`t.deleteall ROWPREFIXFILTER => ''`,
		`t.alter NAME => 'info', BLOOMFILTER => 'NONE'`,
		`t.put li, 'info:age', int32(21), Long::MAX_VALUE / 2`,
		`t.delete li, 'info:age'`,
		`t.incr li, 'info:visits'`,
		`t.append li, 'info:name', '!'`,
		`t.truncate`,
		`t.snapshot 's'; t.put li, 'info:age', int32(21); t.disable; restore_snapshot 's'; t.enable`,
		`t.snapshot 's'; t.disable; t.drop; clone_snapshot 's', 'people'`,
	} {
		f := newPeople(t)
		if f.mustRun(t, script); !f.indexed(t, "people") {
			t.Errorf("after %s the indexes are stale; the shell said: %s", script, &f.stderr)
		}
	}
	f := newPeople(t)
	if f.mustRun(t, `t.alter 'delete' => 'info'`); f.indexed(t, "people") {
		t.Error("the indexes are ready although their family is gone")
	}
}

func TestRefusedWritesLeaveIndexesReady(t *testing.T) {
	f := newPeople(t)
	for script, want := range map[string]error{
		`t.put key('people', 8, 20010203), 'info:name', '李雷'`: store.ErrDuplicate,
		`t.put li, 'info:age', 21`:                            store.ErrInvalid,
		`t.put 'no such key', 'info:name', 'Han'`:             store.ErrInvalid,
		`t.put li, 'info:age', int32(21), TTL => 100000`:      store.ErrInvalid,
		`t.put li, 'typo:age', 1`:                             store.ErrNoFamily,
		`t.incr li, 'typo:n'`:                                 store.ErrNoFamily,
		`t.drop`:                                              store.ErrTableEnabled,
		`key('users', 1)`:                                     layout.ErrNoSchema,
	} {
		if err := f.run(t.Context(), script); !errors.Is(err, want) || !f.indexed(t, "people") {
			t.Errorf("%s ends with %v, want %v and ready indexes", script, err, want)
		}
	}
}

func TestTextInABinaryColumnGetsAWarning(t *testing.T) {
	f := newPeople(t)
	for value, want := range map[string]bool{"1234": true, "'x'": true, "int32(1234)": false, "Bytes.toBytes(7.to_java(:int))": false} {
		_ = f.run(t.Context(), "t.put li, 'info:age', "+value) // the schema refuses all text but that of four bytes
		if got := strings.Contains(f.stderr.String(), "put int32(...) there"); got != want {
			t.Errorf("for %s the shell said: %s", value, &f.stderr)
		}
	}
}

func TestDropTakesTheIndexTableAlong(t *testing.T) {
	f := newPeople(t)
	f.mustRun(t, "t.disable; t.drop")
	if _, err := f.store.Table(t.Context(), layout.IndexTable("people")); !errors.Is(err, store.ErrNoTable) {
		t.Errorf("looking for the index table gave %v", err)
	}
}

func TestWritesKeepAMirror(t *testing.T) {
	f := newTypedFixture(t, `
tables:
  course:
    key: "{c}"
    fields: {c: string}
    families:
      by: {qualifier: "{s}", fields: {s: string}, value: string, mirror: student.takes}
  student:
    key: "{s}"
    fields: {s: string}
    families:
      takes: {qualifier: "{c}", fields: {c: string}, value: string}
`)
	for _, step := range []struct {
		script, want string
	}{
		{`put 'course', 'math', 'by:li', 'A'`, "A"},
		{`deleteall 'course', 'math', 'by:li'`, ""},
		{`put 'course', 'math', 'by:li', 'B'`, "B"},
		{`deleteall 'course', 'math'`, ""},
		{`put 'course', 'math', 'by:li', 'C'`, "C"},
		{`deleteall 'course', 'math', 'by'`, ""},
		{`append 'course', 'math', 'by:li', 'D'`, "D"},
	} {
		f.mustRun(t, step.script)
		row, err := f.store.Get(t.Context(), "student", store.Get{Row: []byte("li")})
		got := string(row.Value("takes", []byte("math")))
		if err != nil || got != step.want {
			t.Errorf("after %s the mirror holds %q (%v), want %q; the shell said: %s", step.script, got, err, step.want, &f.stderr)
		}
	}
}
