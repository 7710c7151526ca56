package uaclient

import (
	"bytes"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/x509"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// certificate is the first of a chain.
type certificate struct {
	der     []byte
	key     *rsa.PublicKey
	issuers []byte // the rest of the chain
}

// readCertificate takes only the key. crypto/x509 refuses what many PLCs make, such as negative serial numbers.
func readCertificate(chain []byte) (certificate, error) {
	var parsed struct {
		Raw    asn1.RawContent
		Signed struct {
			Version                                           int `asn1:"optional,explicit,default:0,tag:0"`
			Serial, Algorithm, Issuer, Validity, Subject, Key asn1.RawValue
		}
	}
	issuers, err := asn1.Unmarshal(chain, &parsed)
	if err != nil {
		return certificate{}, errors.New("it is not an X.509 certificate")
	}
	key, _ := x509.ParsePKIXPublicKey(parsed.Signed.Key.FullBytes) // a failure shows below
	if key, ok := key.(*rsa.PublicKey); ok {
		return certificate{parsed.Raw, key, issuers}, nil
	}
	return certificate{}, errors.New("its key is not an RSA key")
}

// UntrustedError is the error for a server whose certificate is neither pinned nor trusted.
type UntrustedError struct {
	// Fingerprint is the certificate's SHA-256, and Thumbprint the SHA-1 that most PLCs' tools show.
	Fingerprint, Thumbprint string
	Cause                   string
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("the server's certificate is not trusted: %s. If the machine's own tool shows the thumbprint %s, or this SHA-256, put under security: serverFingerprint: %q",
		e.Cause, e.Thumbprint, e.Fingerprint)
}

func (s Security) verifies() bool { return s.ServerFingerprint != "" || s.Trust != "" }

// pin returns the fingerprint's bytes, or nil.
func (s Security) pin() []byte {
	pin, err := hex.DecodeString(strings.NewReplacer(":", "", " ", "").Replace(s.ServerFingerprint))
	if err != nil || len(pin) != sha256.Size && len(pin) != sha1.Size {
		return nil
	}
	return pin
}

// trusted returns the server's certificate, if the user vouches for it.
func (s Server) trusted(chain []byte) (certificate, error) {
	c, err := readCertificate(chain)
	if err != nil {
		return c, fmt.Errorf("the server's certificate: %w", err)
	}
	long, short := sha256.Sum256(c.der), sha1.Sum(c.der)
	untrusted := &UntrustedError{hex.EncodeToString(long[:]), fmt.Sprintf("%X", short), "none is pinned"}
	if pin := s.Security.pin(); bytes.Equal(pin, long[:]) || bytes.Equal(pin, short[:]) {
		return c, nil
	} else if pin != nil {
		untrusted.Cause = "it is not the pinned one, so it has been renewed, or something else answers in the machine's place"
	}
	if s.Security.Trust == "" {
		return c, untrusted
	}
	vouched, err := readCertificates(s.Security.Trust)
	if err != nil {
		return c, err
	}
	if err := s.issued(c, vouched); err != nil {
		untrusted.Cause = fmt.Sprintf("it is not in %s, nor vouched for by an authority there (%v)", s.Security.Trust, err)
		return c, untrusted
	}
	return c, nil
}

// issued accepts a listed certificate as it is. One from an authority must be in date
// and name the endpoint's host, or any other device of the plant could pose as this one.
func (s Server) issued(c certificate, vouched [][]byte) error {
	endpoint, err := url.Parse(s.Endpoint)
	if err != nil {
		return err
	}
	options := x509.VerifyOptions{
		DNSName: endpoint.Hostname(), Roots: x509.NewCertPool(), Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageAny},
	}
	for _, der := range vouched {
		if bytes.Equal(der, c.der) {
			return nil
		}
		if authority, err := x509.ParseCertificate(der); err == nil && authority.IsCA {
			options.Roots.AddCert(authority)
		}
	}
	issuers, _ := x509.ParseCertificates(c.issuers) // without them, verifying fails
	for _, issuer := range issuers {
		options.Intermediates.AddCert(issuer)
	}
	leaf, err := x509.ParseCertificate(c.der)
	if err == nil {
		_, err = leaf.Verify(options)
	}
	return err
}
