//go:build !linux

package peers

import "os/exec"

// dieWithParent does nothing, as only Linux can tie a child to its parent.
func dieWithParent(*exec.Cmd) {}
