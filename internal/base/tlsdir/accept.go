package tlsdir

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
)

// Accept answers a client's handshake, within the socket's deadlines. The client's
// bytes come from in, which may have looked ahead in the socket.
func Accept(socket net.Conn, in io.Reader, config *tls.Config) (*tls.Conn, error) {
	secure := tls.Server(peeked{socket, in}, config)
	if err := secure.Handshake(); err != nil {
		return nil, fmt.Errorf("TLS handshake: %w; each end needs a certificate from an authority in the other's ca.crt or trust store", err)
	}
	return secure, nil
}

type peeked struct {
	net.Conn
	in io.Reader
}

func (p peeked) Read(b []byte) (int, error) { return p.in.Read(b) }
