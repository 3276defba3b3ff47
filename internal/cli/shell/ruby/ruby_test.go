package ruby

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/widerow/widerow/internal/base/escape"
)

// echoHost has one command, which returns its arguments.
type echoHost struct{}

func (echoHost) Constant(string) (Value, bool) { return nil, false }

func (echoHost) Call(_ context.Context, call Call) (Value, error) {
	if call.Name != "echo" {
		return nil, fmt.Errorf("unknown command %q", call.Name)
	}
	return arrayOf(call.Args)
}

// run returns the last value of a script.
func run(ctx context.Context, script string) (last Value, _ error) {
	in := New(echoHost{})
	for parser := in.NewParser(Lines(script)); ; {
		statement, err := parser.Next()
		if errors.Is(err, io.EOF) {
			return last, nil
		}
		if err == nil {
			last, err = in.Run(ctx, statement)
		}
		if err != nil {
			return nil, err
		}
	}
}

var values = map[string]string{
	`'a\n\\\'#{b}'`:                   `"a\x5Cn\x5C'\#{b}"`,
	`"\xFF\x0\101\u4e2d\u{6587}\t\q"`: `"\xFF\x00A中文\x09q"`,
	`"a#{1 + 1}b#{"c#{'}'}"}"`:        `"a2bc}"`,
	"'a' \\\n  \"b\" # comment":       `"ab"`,
	"'two\r\nlines'":                  `"two\x0Alines"`,
	"=begin\nnot code\n=end\n1":       `1`,
	"\uFEFFx = 1\r\nx +\r\n 1\r\n":    `2`,
	"# old Mac\r3\r":                  `3`,
	"# \xD6\xD0\n3":                   `3`,
	"echo\u30001,\u00a02":             `[1, 2]`,
	"hbase(main):001:0> echo 1":       `[1]`,
	"hbase> echo 1":                   `[1]`,

	`echo 't', NAME => 'f', VERSIONS => 3`:      `["t", {"NAME"=>"f", "VERSIONS"=>3}]`,
	"echo't',{A=>1},\n\n {\nB: :c,\n}, 'd' =>2": `["t", {"A"=>1}, {"B"=>"c"}, {"d"=>2}]`,
	`echo('t', A => [1, 2,])`:                   `["t", {"A"=>[1, 2]}]`,
	`echo ('t', 'r')`:                           `["t", "r"]`,
	`echo (1..2).to_a, -1`:                      `[[1, 2], -1]`,
	`echo -1`:                                   `[-1]`,
	`x = 3; x -1`:                               `2`,
	`NAME = 'k'; echo NAME => TRUE`:             `[{"k"=>true}]`,

	`[7 / 2, -7 / 2, -7 % 3, 2 ** 3 ** 2, -2 ** 2, 1 + 2 * 3, 1 << 4, 010, 0xff, 1_0]`: `[3, -4, 2, 512, -4, 7, 16, 8, 255, 10]`,
	`[7 / 2.0, 1e16, 2.0, 2.5.round, 2.567.round(2), 1.9.to_i, 1 == 1.0]`:              `[3.5, 1.0e+16, 2.0, 3, 2.57, 1, true]`,
	`-9223372036854775808`: `-9223372036854775808`,
	`['%03d-%s' % [7, 'a'], format('%.1f%%', 2), 7.to_s.rjust(3, '0'), 255.to_s(16)]`: `["007-a", "2.0%", "007", "ff"]`,
	`['中文字'[1], 'abc'[-2..-1], 'abc'[0, 2], 'abc'[5], 'ab'.reverse, 'a b'.split]`:     `["文", "bc", "ab", nil, "ba", ["a", "b"]]`,
	`[[1, 258].pack('n*'), 65.chr, rand(5..5)]`:                                       `["\x00\x01\x01\x02", "A", 5]`,

	`(1..3).map { |i| "user#{i}" }`:                                                        `["user1", "user2", "user3"]`,
	`[(1...7).step(3).to_a, 3.downto(2).to_a, (2..1).to_a]`:                                `[[1, 4], [3, 2], []]`,
	`[('a'..'c').to_a, ('08'...'11').to_a, %w(x y)]`:                                       `[["a", "b", "c"], ["08", "09", "10"], ["x", "y"]]`,
	`(9223372036854775806..9223372036854775807).to_a.size`:                                 `2`,
	"s = ''\nfor i in '0'..'1' do for j in 1..2 do s += \"#{i}#{j} \" end end\ns":          `"01 02 11 12 "`,
	"a = []\n{'x' => 1}.each do |k, v|\n a << k << v\nend\na":                              `["x", 1]`,
	`n = 0; (1..1_000_000_000_000).each { |i| next if i.odd?; break if i > 6; n += i }; n`: `12`,
	`i = 9; 2.times { |i| }; i`:                                                            `9`,
	`i = 0; i += 1 while i < 3; until i == 5 do i += 1 end; i`:                             `5`,
	"if 1 > 2\n 'a'\nelsif not false and 1\n 'b'\nelse\n 'c'\nend":                         `"b"`,
	`x ||= 1; x ||= 2; x == 1 ? 'one' : 'two'`:                                             `"one"`,
	`h = {}; h[LIMIT] = 1; h.merge(A => h[LIMIT] + 1)`:                                     `{"LIMIT"=>1, "A"=>2}`,
	`[1, 2, 3].select { |i| i != 2 }.reject { |i| i == 1 }`:                                `[3]`,
}

func TestValues(t *testing.T) {
	for script, want := range values {
		v, err := run(t.Context(), script)
		if got := Inspect(v, escape.Text); err != nil || got != want {
			t.Errorf("%s\n gives %s, %v\n want  %s", script, got, err, want)
		}
	}
}

var failures = map[string]string{
	"echo 1\necho 'a' 2":      "line 2, column 10: unexpected \"2\"; is a comma missing",
	"echo '中文', ‘a’":          "line 1, column 12: ‘ is a typographic quote",
	"echo 1 // 查看":            "column 8: // does not start a comment here; use #",
	"-- 查看":                   "column 1: -- does not start a comment",
	"echo 'a’, 1":             "line 1, column 6: this string is not closed: ’ is a typographic quote",
	"echo 'a’, 'b'":           "line 1, column 6: this string is not closed: ’ is a typographic quote",
	"echo 'a'，'b'":            "column 9: ， is a full-width character; type , instead",
	"echo（1）":                 "type ( instead",
	"echo '\xD6\xD0'":         "column 7: the byte \\xD6 is not UTF-8",
	"\xFF\xFEe\x00":           "UTF-16",
	"e\x00c\x00":              "UTF-16",
	"echo 'it's'":             "a quote is missing or needs a backslash",
	`"\xZZ"`:                  "column 2: bad escape",
	"echo {A => 1}":           `unexpected "=>"`,
	"echo 't', {NAME = 'f'}":  "an option is written NAME => value",
	"echo 't', {'a', 'b'}":    "a hash holds pairs",
	"echo 1, A => SNAPPY":     "column 14: unknown constant or class SNAPPY",
	"def f\nend":              `Ruby's "def" is not supported`,
	"[/a/]":                   "write a pattern as a string",
	"echo 1, [2,\n3)":         `line 2, column 2: unexpected ")"; expected the "]" that closes the "[" of line 1`,
	"echo 09":                 "a leading 0 means octal",
	"echo 12ab":               "12ab is not a number",
	"'a' + 1":                 "column 5: expected a string (to_s makes one), not 1",
	"1.times do\n 1 / 0\nend": "line 2, column 4: divided by 0",
	"'a'.gsub('a', 'b')":      `"a" has no method "gsub"`,
	"break":                   "only for loops",

	"2 ** 63":                               "64 bits",
	"'x' * 2_000_000_000":                   "at most 128 MiB",
	"'x'.rjust(2 ** 62)":                    "at most 128 MiB",
	"s = 'x' * 2 ** 20; (1..999).map { s }": "at most 128 MiB",
	"a = [1]; 99.times { a = [a, a] }":      "at most 128 MiB",
	"(1..2 ** 62).to_a":                     "at most 1000000 elements",
	"a = []; a << a; a.flatten":             "nested more than",
	strings.Repeat("[", 101):                "nested more than 100 deep",
	strings.Repeat(`"#{`, 101):              "nested more than 100 deep",
	strings.Repeat("!", 101) + "1":          "nested more than 100 deep",
	"1" + strings.Repeat("+1", maxChain):    "operations in one chain",
}

func TestFailuresSayWhereAndWhy(t *testing.T) {
	for script, want := range failures {
		_, err := run(t.Context(), script)
		if _, placed := errors.AsType[*Error](err); !placed || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\n fails with %v\n want %s", script, err, want)
		}
	}
}

func TestIncomplete(t *testing.T) {
	for text, want := range map[string]bool{
		"echo 1,": true, "echo 'a": true, "x = [1,\n2": true, "3.times do": true, "echo \\": true, "if 1\n": true, "1 +": true,
		"echo 1": false, "": false, "echo ]": false, "echo 'a’": false,
	} {
		if got := New(echoHost{}).Incomplete(text); got != want {
			t.Errorf("Incomplete(%q) = %v", text, got)
		}
	}
}

func TestParserReadsNoFurtherThanTheStatement(t *testing.T) {
	lines := Lines("echo 1,\n  2\ny\n")
	if _, err := New(echoHost{}).NewParser(lines).Next(); err != nil {
		t.Fatal(err)
	}
	if line, _ := lines(); line != "y" {
		t.Errorf("the next line is %q, want y", line)
	}
}

// stepBudget is a context that ends after so many checks.
type stepBudget struct {
	context.Context
	left int
}

func (b *stepBudget) Err() error {
	if b.left--; b.left < 0 {
		return context.Canceled
	}
	return nil
}

func TestEndlessLoopsStopWithTheContext(t *testing.T) {
	for _, script := range []string{"while true do end", "(1..2 ** 62).each { }", "for i in 1..2 ** 62 do end"} {
		if _, err := run(&stepBudget{t.Context(), 100}, script); !errors.Is(err, context.Canceled) {
			t.Errorf("%s ends with %v", script, err)
		}
	}
}

// FuzzScript checks that any text gives a value or an error with a position, and
// that a string printed by Inspect reads back as itself.
func FuzzScript(f *testing.F) {
	for script := range values {
		f.Add(script)
	}
	for script, want := range failures {
		if !strings.HasPrefix(want, "at most") && len(script) < 1000 {
			f.Add(script)
		}
	}
	f.Fuzz(func(t *testing.T, script string) {
		if _, err := run(&stepBudget{t.Context(), 200}, script); err != nil {
			placed, ok := errors.AsType[*Error](err)
			if !ok || placed.Line < 1 || placed.Line > 1+strings.Count(script, "\n") || placed.Column < 1 {
				t.Errorf("%v has no position in the script", err)
			}
		}
		if back, err := run(t.Context(), Inspect(script, escape.Text)); back != script {
			t.Errorf("%q reads back as %q, %v", script, back, err)
		}
	})
}
