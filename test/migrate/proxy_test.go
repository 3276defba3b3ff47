package migrate_test

import (
	"bytes"
	"crypto/tls"
	"encoding/pem"
	"io"
	"net"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/widerow/widerow/internal/testing/peers"
	"github.com/widerow/widerow/migrate"
)

// proxy stands in front of MariaDB servers whose user has no password.
type proxy struct {
	primary string
	// replica, unless empty, takes over a connection when it begins a read-only transaction.
	replica string
	// tls, unless nil, is offered to clients, and ends here.
	tls              *tls.Config
	plain, encrypted atomic.Int32
}

const (
	packetHeader = 4
	sequenceByte = 3
	// tlsFlag is in the second byte of the capabilities.
	tlsFlag = 0x08
)

func (p *proxy) listen(t *testing.T) string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))(t)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go p.serve(client)
		}
	}()
	return listener.Addr().String()
}

// readPacket returns nil at the end of the connection.
func readPacket(r io.Reader) []byte {
	packet := make([]byte, packetHeader)
	if _, err := io.ReadFull(r, packet); err != nil {
		return nil
	}
	packet = append(packet, make([]byte, int(packet[0])|int(packet[1])<<8|int(packet[2])<<16)...)
	if _, err := io.ReadFull(r, packet[packetHeader:]); err != nil {
		return nil
	}
	return packet
}

func (p *proxy) serve(client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", p.primary)
	if err != nil {
		return
	}
	defer func() { _ = server.Close() }()
	client, login := p.logIn(client, server)
	if login == nil {
		return
	}
	answer := func(from net.Conn) { _, _ = io.Copy(client, from) }
	go answer(server)
	for packet := readPacket(client); packet != nil; packet = readPacket(client) {
		if p.replica != "" && bytes.HasSuffix(packet, []byte("READ ONLY")) {
			replica, err := net.Dial("tcp", p.replica)
			if err != nil {
				return
			}
			_, server = server.Close(), replica
			readPacket(server)
			_, _ = server.Write(login)
			readPacket(server)
			go answer(server)
		}
		_, _ = server.Write(packet)
	}
}

// logIn passes on the handshake. It returns the client's side, and its login as a server takes it.
func (p *proxy) logIn(client, server net.Conn) (net.Conn, []byte) {
	greeting := readPacket(server)
	if p.tls != nil && greeting != nil {
		const idAndSalt = 4 + 8 + 1
		afterVersion := packetHeader + bytes.IndexByte(greeting[packetHeader:], 0) + 1
		greeting[afterVersion+idAndSalt+1] |= tlsFlag
	}
	_, _ = client.Write(greeting)
	login := readPacket(client)
	if login != nil && login[packetHeader+1]&tlsFlag != 0 {
		p.encrypted.Add(1)
		client = tls.Server(client, p.tls)
		login = readPacket(client)
	} else if login != nil {
		p.plain.Add(1)
	}
	if login == nil {
		return nil, nil
	}
	next := login[sequenceByte] + 1
	login[sequenceByte], login[packetHeader+1] = 1, login[packetHeader+1]&^tlsFlag
	_, _ = server.Write(login)
	if reply := readPacket(server); reply != nil {
		reply[sequenceByte] = next
		_, _ = client.Write(reply)
	}
	return client, login
}

func TestEveryConnectionUsesTLSBehindAProxyThatEndsIt(t *testing.T) {
	certified := httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	certified.Close()
	authority := filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certified.Certificate().Raw}), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, options := range []string{"ssl-mode=verify-identity&ssl-ca=" + authority, "ssl-mode=required", "ssl-mode=preferred"} {
		w := newWorld(t, peers.MySQL(t, peers.MariaDB), embeddedStore)
		p := &proxy{primary: w.server.Addr(), tls: &tls.Config{Certificates: certified.TLS.Certificates}}
		if options == "ssl-mode=preferred" { // all that Go shares with MySQL 5.7
			p.tls.MaxVersion, p.tls.CipherSuites = tls.VersionTLS12, []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256}
		}
		w.Source.URL = "mysql://root@" + p.listen(t) + "/" + w.database + "?" + options
		w.begin()
		w.sql("UPDATE t SET v = 2")
		w.run()
		if w.holds("t", "1 d:v=2"); p.plain.Load() > 0 || p.encrypted.Load() == 0 {
			t.Errorf("%s: %d connections were plain text, and %d encrypted", options, p.plain.Load(), p.encrypted.Load())
		}
	}
}

func TestAServerWithOnlyOldTLSIsRefusedWithTheRemedy(t *testing.T) {
	certified := httptest.NewTLSServer(nil)
	certified.Close()
	p := &proxy{primary: peers.MySQL(t, peers.MariaDB).Addr()}
	p.tls = &tls.Config{Certificates: certified.TLS.Certificates, MinVersion: tls.VersionTLS10, MaxVersion: tls.VersionTLS11}
	_, err := migrate.Plan(t.Context(), migrate.Source{URL: "mysql://root@" + p.listen(t) + "/mysql"}, migrate.PlanOptions{})
	(&world{T: t}).refused(err, nil, "TLS 1.2", "ssl-mode=disabled")
}
