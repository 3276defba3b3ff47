package rowkey

import (
	"fmt"
	"strconv"
)

// The step "signed N" writes a number from zero up as "pad N" does. A negative one is
// a minus sign, which sorts before the digits, and its distance from -10^(N-1).

func (p *part) lowest() uint64 {
	distance := uint64(1)
	for range p.width - 1 {
		distance *= 10
	}
	return distance
}

func (p *part) appendSigned(dst []byte, n int64) ([]byte, error) {
	if n >= 0 {
		return p.appendDigits(dst, uint64(n))
	}
	if -uint64(n) > p.lowest() {
		return nil, fmt.Errorf("%d does not fit %d characters, and would sort wrongly; the key needs a wider step", n, p.width)
	}
	start := len(dst)
	dst, err := p.appendDigits(dst, p.lowest()+uint64(n))
	if err == nil {
		dst[start] = '-'
	}
	return dst, err
}

func (p *part) decodeSigned(b []byte) (any, error) {
	if b[0] != '-' {
		return p.typ.ParseStored(string(b))
	}
	distance, err := strconv.ParseUint("0"+string(b[1:]), 10, 64)
	if err != nil {
		return nil, fmt.Errorf("%q is not a number", b)
	}
	return p.typ.ParseStored("-" + strconv.FormatUint(p.lowest()-distance, 10))
}
