package remote

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// TLS says how an https server is checked, and what it is shown.
type TLS struct {
	// CAFile holds the authorities to trust in place of the system's.
	CAFile string `yaml:"caFile"`
	// CertFile and KeyFile are a client certificate. They may rotate.
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
	// ServerName is the name that the server's certificate must have, if not the host's.
	ServerName string `yaml:"serverName"`
}

// validate is told whether any URL is https.
func (t TLS) validate(https bool) error {
	switch {
	case t != TLS{} && !https:
		return errors.New("tls is set, but nothing would be encrypted; use an https URL, or remove tls")
	case (t.CertFile == "") != (t.KeyFile == ""):
		return errors.New("a client certificate needs both tls.certFile and tls.keyFile")
	case t.ServerName != "" && !hostPattern.MatchString(t.ServerName) && net.ParseIP(t.ServerName) == nil:
		return errors.New("tls.serverName must look like functions.example.com")
	}
	return nil
}

func (t TLS) open() (*tls.Config, error) {
	config, err := secure.Trust(t.CAFile)
	if err != nil {
		return nil, fmt.Errorf("tls.caFile: %w", err)
	}
	config.ServerName, config.NextProtos, config.ClientSessionCache = t.ServerName, []string{"http/1.1"}, tls.NewLRUClientSessionCache(0)
	if t.CertFile != "" {
		own, err := secure.KeyPair(t.CertFile, t.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("tls.certFile and tls.keyFile cannot be used: %w", err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return own.Get(), nil }
	}
	return config, nil
}

// refusedCertificate reports whether the server ended the handshake over our
// certificate. In TLS 1.3 a client hears of that only at its first read.
func refusedCertificate(err error) bool {
	alert, ok := errors.AsType[*net.OpError](err)
	return ok && alert.Op == "remote error" && strings.Contains(alert.Err.Error(), "certificate")
}
