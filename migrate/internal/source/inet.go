package source

import (
	"encoding/binary"
	"fmt"
	"net/netip"
	"strings"
)

// spellAddress prints an INET4 or INET6 value as MariaDB does. Unlike netip, it
// shortens even a single group of zeros, and ends ::192.0.2.1 with dots.
func spellAddress(b []byte) string {
	if len(b) == 4 {
		return netip.AddrFrom4([4]byte(b)).String()
	}
	var groups [8]string
	gap, longest, zeros := 0, 0, 0
	for i := range groups {
		groups[i] = fmt.Sprintf("%x", binary.BigEndian.Uint16(b[2*i:]))
		if zeros++; groups[i] != "0" {
			zeros = 0
		} else if zeros > longest {
			gap, longest = i+1-zeros, zeros
		}
	}
	switch {
	case longest == 0:
		return strings.Join(groups[:], ":")
	case gap == 0 && longest == 6:
		return "::" + spellAddress(b[12:])
	case gap == 0 && longest == 5 && groups[5] == "ffff":
		return "::ffff:" + spellAddress(b[12:])
	}
	return strings.Join(groups[:gap], ":") + "::" + strings.Join(groups[gap+longest:], ":")
}
