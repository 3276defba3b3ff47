// Package limits tests the real binary against its limits, on every protocol.
package limits
