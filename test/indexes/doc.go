// Package indexes tests that indexes and mirrors stay right whoever writes: on a
// folder, on "widerow serve", and on Apache HBase through "widerow gateway".
package indexes
