package main

import (
	"fmt"
	"runtime"

	"github.com/widerow/widerow/internal/base/version"
)

type versionCmd struct{}

func (versionCmd) Run(std *stdio) error {
	_, err := fmt.Fprintf(std.Out, "widerow %s (%s, %s/%s), compatible with HBase %s\n",
		version.String(), runtime.Version(), runtime.GOOS, runtime.GOARCH, version.HBase)
	return err
}
