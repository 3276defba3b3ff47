package store

import (
	"strings"
	"unicode"
)

// The two namespaces that always exist.
const (
	DefaultNamespace = "default"
	SystemNamespace  = "hbase"
)

// maxNameLength is the longest name that HBase's file systems can hold.
const maxNameLength = 255

// SplitName returns the namespace of a table and its name within it.
func SplitName(table string) (namespace, qualifier string) {
	if namespace, qualifier, ok := strings.Cut(table, ":"); ok {
		if namespace == "" {
			return DefaultNamespace, qualifier
		}
		return namespace, qualifier
	}
	return DefaultNamespace, table
}

// JoinName returns a table's name as stores report it: with its namespace,
// unless that is the default one.
func JoinName(namespace, qualifier string) string {
	if namespace == DefaultNamespace || namespace == "" {
		return qualifier
	}
	return namespace + ":" + qualifier
}

// CanonicalName returns a table's name as stores report it.
func CanonicalName(table string) string {
	if strings.HasPrefix(table, ":") || strings.HasPrefix(table, DefaultNamespace+":") {
		return JoinName(SplitName(table))
	}
	return table
}

// CheckTableName reports whether HBase allows the name.
func CheckTableName(table string) error {
	namespace, qualifier := SplitName(table)
	if err := CheckNamespaceName(namespace); err != nil {
		return err
	}
	if qualifier == "zookeeper" {
		return Invalidf("table name %q is reserved; choose another", qualifier)
	}
	return checkName("table", qualifier, "_-.")
}

// CheckNamespaceName reports whether HBase allows the name.
func CheckNamespaceName(name string) error { return checkName("namespace", name, "_") }

// CheckSnapshotName reports whether HBase allows the name.
func CheckSnapshotName(name string) error { return checkName("snapshot", name, "_-.") }

func checkName(what, name, punctuation string) error {
	if name == "" || len(name) > maxNameLength {
		return Invalidf("a %s name takes 1 to %d bytes, not %d", what, maxNameLength, len(name))
	}
	if name[0] == '.' || name[0] == '-' {
		return Invalidf("%s name %q cannot start with %q", what, name, name[0])
	}
	for _, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(punctuation, r) {
			return Invalidf("%s name %q holds %q; use letters, digits and %q", what, name, r, punctuation)
		}
	}
	return nil
}

// CheckFamilyName reports whether HBase allows the name.
func CheckFamilyName(name string) error {
	const maxLength = 127
	if name == "" || len(name) > maxLength {
		return Invalidf("a family name takes 1 to %d bytes, not %d", maxLength, len(name))
	}
	if name[0] == '.' || name == "recovered.edits" {
		return Invalidf("family name %q is reserved; choose another", name)
	}
	if strings.ContainsAny(name, `:\/`) || strings.ContainsFunc(name, unicode.IsControl) {
		return Invalidf("family name %q cannot hold a colon, a slash, a backslash or a control character", name)
	}
	return nil
}
