// Package tlsdir sets up TLS from a folder of three PEM files, named as in a
// Kubernetes secret:
//
//	ca.crt     the authorities whose certificates the other end may have
//	tls.crt    this end's certificate, and then any intermediate ones
//	tls.key    its private key
package tlsdir

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"path/filepath"
)

// HandshakeByte is the first that a TLS client sends.
const HandshakeByte = 0x16

// Server returns a configuration that admits only clients with a certificate.
func Server(dir string) (*tls.Config, error) {
	authorities, err := loadAuthorities(dir)
	if err != nil {
		return nil, err
	}
	own, err := loadOwn(dir)
	if err != nil {
		return nil, err
	}
	return &tls.Config{Certificates: []tls.Certificate{own}, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: authorities}, nil
}

// Client returns a client's configuration. The folder may hold ca.crt alone, for
// an HBase that asks for no certificate.
func Client(dir string) (*tls.Config, error) {
	authorities, err := loadAuthorities(dir)
	if err != nil {
		return nil, err
	}
	config := &tls.Config{RootCAs: authorities}
	if missing(dir, "tls.crt") && missing(dir, "tls.key") {
		return config, nil
	}
	own, err := loadOwn(dir)
	if err != nil {
		return nil, err
	}
	// Left to choose, Go withholds a certificate that the server would refuse, and
	// both ends then report that there was none.
	config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &own, nil }
	return config, nil
}

func missing(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return os.IsNotExist(err)
}

func loadOwn(dir string) (tls.Certificate, error) {
	own, err := tls.LoadX509KeyPair(filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key"))
	if err != nil {
		return own, fmt.Errorf("the TLS folder %s needs a certificate in tls.crt and its unencrypted key in tls.key, as PEM: %w", dir, err)
	}
	return own, nil
}

func loadAuthorities(dir string) (*x509.CertPool, error) {
	path := filepath.Join(dir, "ca.crt")
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("the TLS folder needs the authority's certificate: %w", err)
	}
	authorities := x509.NewCertPool()
	if !authorities.AppendCertsFromPEM(text) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", path)
	}
	return authorities, nil
}
