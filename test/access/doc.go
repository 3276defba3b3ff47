// Package access tests who can reach the real binary, and how: TLS, web pages on
// other sites, other networks, and installation.
package access
