// Package migrate moves a live MySQL or MariaDB database into wide tables, and
// proves the result.
//
// A migration copies the tables as of one position of the binary log, and then
// applies the log from there. Its state is in the target, so it resumes after any
// interruption, and [Statuses] reports on it from anywhere.
package migrate
