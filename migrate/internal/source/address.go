package source

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"
)

const urlForm = "mysql://user@host:port/database"

// Address says where a database is and how to log in.
type Address struct {
	User, Password string
	Host           string // with the port
	Database       string
	TLS            *tls.Config // nil for none
	// optionalTLS allows plain text if the server has no TLS.
	optionalTLS bool
}

// String names the database, without the user and the password.
func (a Address) String() string { return a.Host + "/" + a.Database }

// ParseAddress reads a mysql:// URL. Its errors never repeat the URL, which may
// hold a password.
func ParseAddress(location string) (Address, error) {
	u, err := url.Parse(strings.TrimPrefix(strings.TrimSpace(location), "jdbc:"))
	if err != nil || u.Scheme != "mysql" && u.Scheme != "mariadb" || u.Hostname() == "" || u.Fragment != "" || strings.Contains(u.RawQuery+u.EscapedPath(), "@") {
		return Address{}, errors.New("the source must have the form " + urlForm + ", with the password in WIDEROW_MYSQL_PASSWORD")
	}
	a := Address{User: u.User.Username(), Host: net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), "3306")), Database: strings.Trim(u.Path, "/")}
	a.Password, _ = u.User.Password()
	if a.User == "" || a.Database == "" {
		return Address{}, errors.New("the source must name a user and a database: " + urlForm)
	}
	options, err := url.ParseQuery(u.RawQuery)
	if err != nil {
		return Address{}, errors.New("the source's options must have the form ?name=value&name=value")
	}
	for name := range options {
		if !slices.Contains([]string{"ssl-mode", "ssl-ca", "ssl-cert", "ssl-key"}, name) {
			return Address{}, fmt.Errorf("the source has no option %q; use ssl-mode, ssl-ca, ssl-cert or ssl-key", name)
		}
	}
	return a, a.configureTLS(u.Hostname(), options)
}

func (a *Address) configureTLS(host string, options url.Values) error {
	config, mode := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}, "preferred"
	// MySQL 5.7 has no key exchange by elliptic curves. Go takes these two last.
	config.CipherSuites = []uint16{tls.TLS_RSA_WITH_AES_128_GCM_SHA256, tls.TLS_RSA_WITH_AES_256_GCM_SHA384}
	for _, suite := range tls.CipherSuites() {
		config.CipherSuites = append(config.CipherSuites, suite.ID)
	}
	if path := options.Get("ssl-ca"); path != "" {
		pem, err := os.ReadFile(path)
		if err != nil {
			return fmt.Errorf("ssl-ca: %w", err)
		}
		config.RootCAs, mode = x509.NewCertPool(), "verify-ca"
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return fmt.Errorf("ssl-ca: %s holds no PEM certificate", path)
		}
	}
	if options.Has("ssl-cert") || options.Has("ssl-key") {
		pair, err := tls.LoadX509KeyPair(options.Get("ssl-cert"), options.Get("ssl-key"))
		if err != nil {
			return fmt.Errorf("ssl-cert and ssl-key: %w", err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	switch mode = strings.ReplaceAll(strings.ToLower(cmp.Or(options.Get("ssl-mode"), mode)), "_", "-"); mode {
	case "disabled":
		return nil
	case "preferred", "required":
		if config.RootCAs != nil {
			return fmt.Errorf("ssl-mode=%s would not check ssl-ca; use verify-ca or verify-identity", mode)
		}
		config.InsecureSkipVerify, a.optionalTLS = true, mode == "preferred"
	case "verify-ca":
		config.InsecureSkipVerify, config.VerifyConnection = true, verifyChain(config.RootCAs)
	case "verify-identity":
	default:
		return fmt.Errorf("ssl-mode is %q; use disabled, preferred, required, verify-ca or verify-identity", mode)
	}
	a.TLS = config
	return nil
}

// verifyChain checks who signed the server's certificate, but not whom it names.
func verifyChain(roots *x509.CertPool) func(tls.ConnectionState) error {
	return func(state tls.ConnectionState) error {
		options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
		for _, certificate := range state.PeerCertificates[1:] {
			options.Intermediates.AddCert(certificate)
		}
		_, err := state.PeerCertificates[0].Verify(options)
		return err
	}
}
