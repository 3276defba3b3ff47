// Package version says which release this is.
package version

import "runtime/debug"

// HBase is the release whose behaviour widerow follows.
const HBase = "2.6.4"

// release is set by the linker when an archive is built.
var release string

// String returns widerow's version, or "devel" in a build that has none.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}
