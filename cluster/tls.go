package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"

	"github.com/widerow/widerow/store"
)

// startTLS secures a connection to a server, or closes it.
func startTLS(ctx context.Context, socket net.Conn, address string, config *tls.Config) (net.Conn, error) {
	if config.ServerName == "" {
		config = config.Clone()
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	secure := tls.Client(socket, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = socket.Close()
		if refusal := explainTLS(address, err); refusal != nil {
			return nil, refusal
		}
		return nil, &linkError{address: address, cause: fmt.Errorf("TLS handshake: %s", dialCause(err))}
	}
	return secure, nil
}

// explainTLS returns an error that is not retried, if err is a refusal by either
// end. In TLS 1.3 a server's comes only with the first read.
func explainTLS(address string, err error) error {
	var remedy string
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		remedy = "its certificate must be from an authority in this client's ca.crt, and be for the name or address that the server advertises"
	} else if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && header.Conn != nil {
		remedy = "it does not speak TLS; turn that on there, or leave ?tls= out of the location"
	} else if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		remedy = "it refused this client, which needs a tls.crt and tls.key from an authority that the server trusts"
	} else {
		return nil
	}
	return fmt.Errorf("%w: server %s: %w; %s", store.ErrUnreachable, address, err, remedy)
}
