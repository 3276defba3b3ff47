// Package clients tests widerow with other people's HBase clients, unmodified:
// the Java client in three versions, HBase's MapReduce jobs, and gohbase.
//
// The Java programs in the java folder hold the assertions. They also run
// against real HBase, which shows that what they expect is what HBase does.
package clients
