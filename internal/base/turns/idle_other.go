//go:build !unix

package turns

// awaitIdleCore cannot wait where Go does not watch pipes. Turns are still short, but
// a call may then go unnoticed for 10 ms.
func awaitIdleCore() {}
