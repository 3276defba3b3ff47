package hbaserpc

import (
	"regexp"
	"strings"
)

// ownWords stands between HBase's phrase for a failure and widerow's.
const ownWords = "; widerow: "

// phrases give HBase's words for the failures that share a class, since programs
// tell those apart by the message. The first match wins, and a class, where given,
// must match too. TestFailuresHoldHBasesPhrases provokes each, so it fails when the
// store's wording changes.
var phrases = []struct {
	class string
	ours  *regexp.Regexp
	hbase string
}{
	{DoNotRetry, regexp.MustCompile(`is not a counter: it is (\d+) bytes wide`), "Field is not a long, it's $1 bytes wide"},
	{DoNotRetry, regexp.MustCompile(`an increment is 8 bytes wide, not (\d+)`), "Field is not a long, it's $1 bytes wide"},
	{DoNotRetry, regexp.MustCompile(`a cell of (\d+) bytes exceeds the limit of (\d+)`), "Cell with size $1 exceeds limit of $2 bytes"},
	{DoNotRetry, regexp.MustCompile(`is larger than (\d+) bytes; read it in pieces`), "Max row size allowed: $1, but the row is bigger than that"},
	{DoNotRetry, regexp.MustCompile(`table "\S+" is read-only`), "region is read only"},
	{DoNotRetry, regexp.MustCompile(`a raw scan cannot name columns`), "Cannot specify any column for a raw scan"},
	{DoNotRetry, regexp.MustCompile(`so the scan cannot have a batch size`), "Cannot set batch on a scan using a filter that returns true for filter.hasFilterRow"},
	{DoNotRetry, regexp.MustCompile(`needs at least one column family`), "Table should have at least one column family"},
	{NoSuchFamily, regexp.MustCompile(`table "(\S+)", family "(.*)": `), "Column family $2 does not exist in region $1"},

	{InvalidFamilyOperation, regexp.MustCompile(`table "(\S+)" already has the family "(.*)"`), "Column family '$2' in table '$1' already exists so cannot be added"},
	{InvalidFamilyOperation, regexp.MustCompile(`"(.*)" is the only family`), "Family '$1' is the only column family in the table, so it cannot be deleted"},
	{InvalidFamilyOperation, regexp.MustCompile(`family "(.*)": no such`), "Family '$1' does not exist"},

	{Constraint, regexp.MustCompile(`namespace has tables`), "Only empty namespaces can be removed"},
	{Constraint, regexp.MustCompile(`namespace "(\S+)" is reserved`), "Reserved namespace $1 cannot be removed"},
	{"", regexp.MustCompile(`^namespace "(\S+)": namespace already exists`), "Namespace $1 already exists"},

	{"", regexp.MustCompile(`^snapshot "(\S+)": snapshot already exists`), "Snapshot '$1' already stored on the filesystem"},
	{"", regexp.MustCompile(`^snapshot "(\S+)": no such snapshot`), "Snapshot '$1' doesn't exist on the filesystem"},
	{SnapshotCreation, regexp.MustCompile(`table "(\S+)": no such table`), "Table '$1' doesn't exist, can't take snapshot"},

	{NotServingRegion, regexp.MustCompile(`^region "(.*)": `), "$1 is not online"},
	{"", regexp.MustCompile(`^row ".*" is outside the region`), "Requested row out of range"},
	{UnknownScanner, regexp.MustCompile(`^scanner (\d+) is unknown`), "Unknown scanner '$1'"},
	{OutOfOrderScannerNext, regexp.MustCompile(`expected call number (\d+), not (\d+)`), "Expected nextCallSeq: $1 But the nextCallSeq got from client: $2"},
}

// JavaText returns a failure as a Java exception prints itself: the class, HBase's
// phrase if programs match on one, and widerow's own words.
func JavaText(err error) string {
	e := AsException(err)
	return e.Class + ": " + strings.ToValidUTF8(withPhrase(e.Class, e.Message), "\uFFFD")
}

func withPhrase(class, message string) string {
	for _, p := range phrases {
		if p.class != "" && p.class != class {
			continue
		}
		if match := p.ours.FindStringSubmatchIndex(message); match != nil {
			return string(p.ours.ExpandString(nil, p.hbase, message, match)) + ownWords + message
		}
	}
	return message
}

// withoutPhrase undoes withPhrase, so that widerow's own client says what the store said.
func withoutPhrase(class, text string) string {
	if _, message, ok := strings.Cut(text, ownWords); ok && withPhrase(class, message) == text {
		return message
	}
	return text
}
