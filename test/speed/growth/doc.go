// Package growth measures how the embedded store's reads change with a table's size
// and history. docs/performance.md gives the figures.
//
//	go test -run '^$' -bench . -benchtime 1x -timeout 0 ./test/speed/growth
package growth
