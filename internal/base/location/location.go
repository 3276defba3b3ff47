// Package location tells a data folder from a cluster, in what a user typed.
package location

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/widerow/widerow/store"
)

const forms = "give a folder, or hbase://host[:port][,host...][/znode]"

// address matches what was more likely meant as a server than as a new folder.
var address = regexp.MustCompile(`(?i)^(hbase:|[a-z][a-z0-9+.-]+://|[a-z0-9_.,:\[\]-]+:[0-9]+(/|$))`)

// Folder returns the folder that a location names, or nothing if it is a cluster's.
func Folder(location string) (string, error) {
	trimmed := strings.TrimSpace(location)
	switch {
	case trimmed == "":
		return "", store.Invalidf("the store's location is empty; %s", forms)
	case strings.HasPrefix(strings.ToLower(trimmed), "hbase://"):
		return "", nil
	case address.MatchString(trimmed):
		if scheme, _, ok := strings.Cut(trimmed, "://"); ok {
			return "", store.Invalidf("a store cannot be at a %s:// address; %s", scheme, forms) // the rest may hold a password
		}
		return "", store.Invalidf("%q looks like an address; %s, or start with ./ for a folder of that name", location, forms)
	}
	return ExpandHome(location)
}

// ExpandHome replaces the tilde that a shell leaves in --store=~/data.
func ExpandHome(path string) (string, error) {
	if rest, ok := strings.CutPrefix(filepath.ToSlash(path), "~/"); ok {
		home, err := os.UserHomeDir()
		return filepath.Join(home, rest), err
	}
	return path, nil
}
