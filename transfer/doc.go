// Package transfer moves whole tables: between stores, to and from backup files,
// and in from users' files. Everything streams, in bounded memory.
package transfer
