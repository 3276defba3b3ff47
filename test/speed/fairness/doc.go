// Package fairness measures gets beside heavy scans, through each protocol of
// "widerow serve". docs/performance.md gives the figures.
//
//	go test -run '^$' -bench . -benchtime 1x -timeout 0 ./test/speed/fairness
package fairness
