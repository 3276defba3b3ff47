package main

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"

	"github.com/widerow/widerow/internal/base/tlsdir"
)

// accessFlags say who may reach the command that embeds them.
type accessFlags struct {
	Listen   listenHost `help:"Address to listen on. Beyond loopback it needs --tls or --insecure." default:"127.0.0.1"`
	TLS      string     `help:"Folder with ca.crt, tls.crt and tls.key. Every port then needs TLS: the console with its password, the others with a client certificate." placeholder:"DIR"`
	Insecure bool       `help:"Allow --listen beyond loopback, although anyone who can connect can read and change everything."`

	// secure sets these, if there is a folder.
	forClients, forBrowsers *tls.Config
}

// secure loads the certificates. It refuses to let other machines in without
// them, or into a console on webPort without a password, unless the user accepts that.
func (f *accessFlags) secure(ctx context.Context, webPort port, log *slog.Logger) (err error) {
	if f.TLS != "" {
		if f.forClients, err = tlsdir.Server(f.TLS); err != nil {
			return fmt.Errorf("--tls: %w", err)
		}
		f.forBrowsers = &tls.Config{Certificates: f.forClients.Certificates}
	}
	exposed, err := f.Listen.exposed(ctx)
	if err != nil {
		return fmt.Errorf("--listen %s: %w", f.Listen, err)
	}
	openConsole := webPort != portOff && os.Getenv(webPasswordVariable) == ""
	switch {
	case f.TLS == "" && !exposed, f.TLS != "" && !openConsole:
		return nil
	case f.Insecure:
		log.Warn("anyone who can connect can read and change everything", "address", f.Listen, "tls", f.TLS != "")
		return nil
	case f.TLS != "":
		return fmt.Errorf("with --tls the console needs a password, since browsers are not asked for a certificate; set %s, or pass --web-port off",
			webPasswordVariable)
	}
	return fmt.Errorf("--listen %s lets other machines read and change everything; "+
		"add --tls with a folder of certificates, or --insecure if that network is trusted", f.Listen)
}

// overTLS is an HTTP server whose listeners speak TLS.
type overTLS struct {
	protocolServer
	config *tls.Config
}

func (s overTLS) Serve(listener net.Listener) error {
	return s.protocolServer.Serve(httpsListener{listener, s.config})
}

type httpsListener struct {
	net.Listener
	config *tls.Config
}

func (l httpsListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return httpsConn{tls.Server(conn, l.config)}, nil
}

// httpsConn tells a browser that came by http:// what is wrong. net/http would, but
// the server's own limit on connections hides from it that they are TLS.
type httpsConn struct{ *tls.Conn }

func (c httpsConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if plain, ok := errors.AsType[tls.RecordHeaderError](err); ok && plain.Conn != nil {
		_, _ = io.WriteString(plain.Conn, "HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks TLS; use https://\n")
		return 0, io.EOF
	}
	return n, err
}
