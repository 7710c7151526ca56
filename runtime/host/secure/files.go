// Package secure reads secrets and certificates from files. Hosts and services use it; handlers have faas.Secret.
package secure

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
)

const maxSecret = 64 << 10

// ReadSecret returns the one line of a file, without the space around it. Its errors show none of it.
func ReadSecret(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer func() { _ = file.Close() }()
	text, err := io.ReadAll(io.LimitReader(file, maxSecret))
	if err != nil {
		return "", err
	}
	value := strings.TrimSpace(strings.TrimPrefix(string(text), "\uFEFF"))
	if value == "" || len(text) == maxSecret || strings.ContainsFunc(value, unicode.IsControl) {
		return "", fmt.Errorf("%s must hold one line of UTF-8 text, under %d KiB", path, maxSecret>>10)
	}
	return value, nil
}

// Trust returns a client's configuration that trusts the authorities in a PEM file, in place of
// the system's. Without a file it trusts the system's.
func Trust(caFile string) (*tls.Config, error) {
	config := new(tls.Config)
	if caFile == "" {
		return config, nil
	}
	authorities, err := os.ReadFile(caFile)
	if err != nil {
		return nil, fmt.Errorf("the CA cannot be read: %w", err)
	}
	if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
		return nil, fmt.Errorf("%s holds no certificate in PEM form", caFile)
	}
	return config, nil
}

// KeyPair reads a certificate and its key, which may be renewed.
func KeyPair(certFile, keyFile string) (*Rotating[tls.Certificate], error) {
	return NewRotating(func() (*tls.Certificate, error) {
		pair, err := tls.LoadX509KeyPair(certFile, keyFile)
		return &pair, err
	})
}
