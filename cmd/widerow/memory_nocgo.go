//go:build !cgo

package main

// outsideGo is how much of the cache Go's memory limit does not see.
func outsideGo(byteSize) byteSize { return 0 }
