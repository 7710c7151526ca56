package config

import (
	"cmp"
	"errors"
	"os"
)

// TLS names the site's PEM files.
type TLS struct {
	// CAFile holds the authorities that clients trust in place of the system's.
	CAFile string `yaml:"caFile"`
	// CertFile and KeyFile have a service serve HTTPS. They may be renewed while it runs.
	CertFile string `yaml:"certFile"`
	KeyFile  string `yaml:"keyFile"`
}

// withEnvironment fills in what t leaves out.
func (t TLS) withEnvironment() (TLS, error) {
	t = TLS{
		CAFile:   cmp.Or(t.CAFile, os.Getenv("PIPIT_TLS_CA")),
		CertFile: cmp.Or(t.CertFile, os.Getenv("PIPIT_TLS_CERT")), KeyFile: cmp.Or(t.KeyFile, os.Getenv("PIPIT_TLS_KEY")),
	}
	if (t.CertFile == "") != (t.KeyFile == "") {
		return t, errors.New("serving TLS needs both tls.certFile and tls.keyFile, or PIPIT_TLS_CERT and PIPIT_TLS_KEY")
	}
	return t, nil
}
