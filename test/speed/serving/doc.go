// Package serving compares widerow with standalone HBase, through HBase's own Java
// client. docs/performance.md gives the method and the figures.
//
//	go test -run '^$' -bench . -benchtime 1x -timeout 0 ./test/speed/serving
package serving
