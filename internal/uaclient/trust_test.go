package uaclient_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

func TestWhichCertificatesAreTrusted(t *testing.T) {
	t.Parallel()
	// issue signs by parent, or else by the certificate itself. The keys are short for speed.
	keys := map[*x509.Certificate]*rsa.PrivateKey{}
	issue := func(name string, parent *x509.Certificate, authority bool, validFor time.Duration) *x509.Certificate {
		key, err := rsa.GenerateKey(rand.Reader, 1024)
		check(t, err)
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, DNSNames: []string{name}, IsCA: authority, BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(validFor),
		}
		if keys[template] = key; parent == nil {
			parent = template
		}
		der, err := x509.CreateCertificate(rand.Reader, template, parent, &key.PublicKey, keys[parent])
		check(t, err)
		c, err := x509.ParseCertificate(der)
		check(t, err)
		keys[c] = key
		return c
	}
	plant, stranger := issue("plant", nil, true, time.Hour), issue("plant", nil, true, time.Hour)
	hall, listed := issue("hall", plant, true, time.Hour), issue("other", nil, false, -time.Hour)
	dir := t.TempDir()
	encode := func(c *x509.Certificate) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw}))
	}
	testkit.Write(t, dir, "trust.pem", "\uFEFF"+encode(plant)+encode(listed))
	server := uaclient.Server{Endpoint: "opc.tcp://plc.invalid", Security: security{Trust: filepath.Join(dir, "trust.pem")}}

	check(t, server.Trusted(listed.Raw)) // though it has expired, and names another host
	check(t, server.Trusted(issue("plc.invalid", plant, false, time.Hour).Raw))
	check(t, server.Trusted(slices.Concat(issue("plc.invalid", hall, false, time.Hour).Raw, hall.Raw)))
	for cause, chain := range map[string][]byte{
		"not plc.invalid":     issue("robot.invalid", plant, false, time.Hour).Raw,
		"expired":             issue("plc.invalid", plant, false, -time.Hour).Raw,
		"unknown authority":   slices.Concat(issue("plc.invalid", stranger, false, time.Hour).Raw, stranger.Raw),
		"nor vouched for":     slices.Concat(issue("plc.invalid", listed, false, time.Hour).Raw, listed.Raw),
		"not an X.509 certif": nil,
	} {
		testkit.WantError(t, server.Trusted(chain), cause)
	}
}

func TestTheClientCertificateIsMadeOnceAndNothingIsDowngraded(t *testing.T) {
	t.Parallel()
	server, log := simulate(t).server, new(testkit.Buffer)
	server.Data, server.Logger, server.Security.Mode = t.TempDir(), log.Logger(), "signAndEncrypt"
	for range 2 {
		_, err := uaclient.Dial(t.Context(), server)
		testkit.WantError(t, err, "does not offer the mode signAndEncrypt")
	}
	key, err := os.Stat(filepath.Join(server.Data, "opcua", "key.pem"))
	if check(t, err); key.Mode().Perm() != 0o600 || strings.Count(log.String(), "made a client certificate") != 1 {
		t.Errorf("the key is %s, and the log: %s", key.Mode(), log)
	}
}

func TestSecurityThatOnlySeemsToProtectIsRefused(t *testing.T) {
	for cause, s := range map[string]security{
		"not none, sign or":           {Mode: "encrypt"},
		"is not one of":               {Policy: "Basic512"},
		"does not go with the mode":   {Mode: "sign", Policy: "None"},
		"none checks no certificate":  {Mode: "none", Trust: "plc.der"},
		"certificate and key go":      {Certificate: "client.pem"},
		"username goes with":          {Password: "secret"},
		"password or passwordFile, n": {Username: "a", Password: "b", PasswordFile: "c"},
		"SHA-256 or SHA-1":            {ServerFingerprint: "abcd"},
	} {
		testkit.WantError(t, s.Validate(), cause)
	}
}
