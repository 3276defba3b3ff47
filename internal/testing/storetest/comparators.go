package storetest

import (
	"fmt"
	"strings"

	"github.com/widerow/widerow/filter"
	"github.com/widerow/widerow/store"
)

// wantPassing expects that just the rows with the listed keys, of those that start with
// group, have a value that passes.
func (f *fixture) wantPassing(group string, op filter.Op, c filter.Comparator, keys string) {
	f.Helper()
	within := *f
	within.prefix += group
	within.run(filter.Format(filter.Value{Op: op, Comparator: c}), func(f *fixture) {
		f.wantKeys(where(filter.Value{Op: op, Comparator: c}), keys)
	})
}

func testComparators(f *fixture) {
	f.batch(f.mutations("s0 a:@1=", "s1 a:@1=ab", "s2 a:@1=abc", "s3 a:@1=ÄBD", `s4 a:@1=\xffb`)...)
	abc := filter.Binary{Value: []byte("abc")}
	for i, keys := range []string{"0 1", "0 1 2", "2", "0 1 3 4", "2 3 4", "3 4"} {
		f.wantPassing("s", orderedOps[i], abc, keys)
	}
	f.wantPassing("s", filter.NoOp, abc, "")
	f.wantPassing("s", filter.Equal, filter.BinaryPrefix{Value: []byte("ab")}, "1 2")
	f.wantPassing("s", filter.Less, filter.BinaryPrefix{Value: []byte("abc")}, "0 1")
	f.wantPassing("s", filter.Equal, filter.Null{}, "")
	f.wantPassing("s", filter.NotEqual, filter.Null{}, "0 1 2 3 4")
	// A comparator that only matches or not takes a mismatch as "less".
	for i, keys := range []string{"0 1 2 4", "0 1 2 3 4", "3", "0 1 2 4", "3", ""} {
		f.wantPassing("s", orderedOps[i], filter.Substring{Text: "äb"}, keys)
	}
	f.wantPassing("s", filter.Equal, filter.Regex{Pattern: `^\xFF`}, "")
	f.wantPassing("s", filter.Equal, filter.Regex{Pattern: `^\xFF`, Charset: "ISO-8859-1"}, "4")

	f.batch(f.mutations(`b0 a:@1=\x00\x00`, `b1 a:@1=\x00\x01`, `b2 a:@1=\x02\x00`, `b3 a:@1=\x00\x01\x00`)...)
	f.wantPassing("b", filter.Equal, filter.Bit{Value: []byte{0, 1}, Op: filter.BitAnd}, "1")
	f.wantPassing("b", filter.Equal, filter.Bit{Value: []byte{0, 0}, Op: filter.BitOr}, "1 2")
	f.wantPassing("b", filter.Equal, filter.Bit{Value: []byte{0, 1}, Op: filter.BitXor}, "0 2")
	f.wantPassing("b", filter.Greater, filter.BinaryComponent{Value: []byte{0}, Offset: 1}, "1 3")

	for i, n := range []int64{-2, 0, 300} {
		f.mutate(store.Put(f.key(fmt.Sprint("l", i))).Set("a", nil, long(n)))
	}
	f.wantPassing("l", filter.Less, filter.Long{Value: 0}, "0")
	f.wantPassing("l", filter.GreaterOrEqual, filter.Long{Value: -1}, "1 2")

	// -0.2, 1.50 and 2E+3, against 1.5.
	f.batch(f.mutations(`d0 a:@1=\x00\x00\x00\x01\xfe`, `d1 a:@1=\x00\x00\x00\x02\x00\x96`, `d2 a:@1=\xff\xff\xff\xfd\x02`)...)
	for op, keys := range map[filter.Op]string{filter.Less: "0", filter.Equal: "1", filter.Greater: "2"} {
		f.wantPassing("d", op, filter.BigDecimal{Value: []byte{0, 0, 0, 1, 15}}, keys)
	}

	f.write(`g0 a:@1=\xb7\xe7\xcb\xd9`, "g1 a:@1=风速")
	f.wantPassing("g", filter.Equal, filter.Regex{Pattern: "^风.$", Charset: "GBK"}, "0")
}

// javaPatterns are the constructs that other dialects read differently. Each lists
// texts in which Java finds it, and texts in which it does not, with "|" between.
var javaPatterns = []struct {
	pattern       string
	flags         filter.RegexFlags
	found, absent string
}{
	{`b`, 0, "abc", "|B"},
	{`a.c`, 0, "a风c|a😀c", "a\nc|a\rc|a\u2028c"},
	{`a.c`, filter.DotAll, "a\nc", "ac"},
	{`a.c`, filter.UnixLines, "a\rc", "a\nc"},
	{`a.c`, filter.Literal, "a.c", "abc"},
	{`^a$`, 0, "a|a\n|a\r\n|a\r", "a\n\n|b\na"},
	{`^a$`, filter.Multiline, "b\na\nc|b\ra\r\nc", "ba"},
	{`^$`, filter.Multiline, "a\n\nb", "|a\n|a\r\nb"},
	{`a\z`, 0, "a", "a\n"},
	{`\Aa\Z`, filter.Multiline, "a\r\n", "a\nb"},
	{`^\d\w\s$`, 0, "1_ ", "１a |1风 |1a\u3000"},
	{`^\h\v\R$`, 0, "\u3000\v\r\n", "\n\n\n"},
	{`\bab\b`, 0, "ab|x ab.", "风ab|ab_"},
	{`a\B`, 0, "ab", "a b"},
	{`äb`, filter.CaseInsensitive, "äB", "Äb"},
	{`ä[b-c]`, filter.CaseInsensitive | filter.UnicodeCase, "ÄC", "ÄD"},
	{`[^a]`, filter.CaseInsensitive, "b", "A"},
	{`(a(?i)b)c`, 0, "aBc", "aBC|Abc"},
	{`(?i:a)b(?s).(?-s).`, 0, "Ab\nx", "AB\nx|Abx\n"},
	{"a b # comment\n [c d]", filter.Comments, "abd", "a b c|ab "},
	{`^[a-z&&[^aeiou]]$`, 0, "b", "a|&|B"},
	{`^[a-c[x-z]]$`, 0, "b|y", "m|[|y]"},
	{`^[^a[b]]$`, 0, "c", "a|b"},
	{`^[]a-]+$`, 0, "]a-", "b"},
	{`^[\w-.]+$`, 0, "a-b.c", "a,b"},
	{`^[[:alpha:]]$`, 0, ":|l", "b"},
	{`^a*+a`, 0, "", "aaa|a"},
	{`^(?>a+)b`, 0, "aab", "aa"},
	{`^a{2,3}?$`, 0, "aa|aaa", "a|aaaa"},
	{`(?<=a)b(?!c)`, 0, "ab", "abc|b"},
	{`^(?<x>a)(b)\2\k<x>\11$`, 0, "abbaa1", "abaaa1"},
	{`\Q1+1\E=\Q(`, 0, "1+1=(", "11=("},
	{`\x41\u0042\0103\x{1F600}\uD83D\uDE00\cA`, 0, "ABC😀😀\x01", "ABC"},
	{`^\p{IsHan}\p{InCJKUnifiedIdeographs}[\u4e00-\u9fa5]$`, 0, "风电场", "风电a"},
	{`^\p{Alpha}\p{Punct}\pL\P{Lu}$`, 0, "a$风b", "é$风b|a$风B"},
}

func testJavaPatterns(f *fixture) {
	for i, test := range javaPatterns {
		group := fmt.Sprintf("%02d", i)
		var puts []store.Mutation
		var want []string
		for text := range strings.SplitSeq(test.absent, "|") {
			puts = append(puts, store.Put(f.key(group+"!"+text)).Set("a", nil, []byte(text)))
		}
		for text := range strings.FieldsFuncSeq(test.found, func(r rune) bool { return r == '|' }) {
			key := fmt.Sprint(len(want))
			puts, want = append(puts, store.Put(f.key(group+key)).Set("a", nil, []byte(text))), append(want, key)
		}
		f.batch(puts...)
		f.wantPassing(group, filter.Equal, filter.Regex{Pattern: test.pattern, Flags: test.flags}, strings.Join(want, " "))
	}
}
