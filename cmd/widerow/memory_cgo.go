//go:build cgo

package main

/*
#include <stdlib.h>

#ifdef __GLIBC__
#include <malloc.h>
static void tune_malloc(void) {
	mallopt(M_MMAP_THRESHOLD, 256 << 10);
	mallopt(M_ARENA_MAX, 2);
}
#else
static void tune_malloc(void) {}
#endif
*/
import "C"

// Left to itself, glibc keeps freed blocks of up to 32 MiB in a pool for each thread,
// so a burst of reads of large cells would stay in memory many times over.
func init() { C.tune_malloc() }

// outsideGo is how much of the cache Go's memory limit does not see. With cgo, Pebble
// takes its three quarters from the C library.
func outsideGo(cache byteSize) byteSize { return cache / 4 * 3 }
