package uapeer

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/folder"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

func uri(role string) string { return "urn:pipit:" + role }

// keys are made once, as they are slow to make.
var keys = sync.OnceValue(func() map[string]*rsa.PrivateKey {
	made := map[string]*rsa.PrivateKey{}
	for _, role := range []string{"server", "client", "user"} {
		made[role], _ = rsa.GenerateKey(rand.Reader, 2048) // it fails only for a wrong size
	}
	return made
})

func writeCertificates(dir string, host netip.Addr) error {
	if _, err := os.Stat(filepath.Join(dir, "server.der")); err == nil {
		return nil
	}
	content := folder.Files{}
	for role, key := range keys() {
		name, err := url.Parse(uri(role))
		if err != nil {
			return err
		}
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: role}, URIs: []*url.URL{name}, IPAddresses: []net.IP{host.AsSlice()},
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(1, 0, 0), SubjectKeyId: []byte(role), AuthorityKeyId: []byte(role),
			KeyUsage:    x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment | x509.KeyUsageKeyEncipherment | x509.KeyUsageDataEncipherment | x509.KeyUsageCertSign,
			ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth}, BasicConstraintsValid: true,
		}
		der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
		if err != nil {
			return err
		}
		private, err := x509.MarshalPKCS8PrivateKey(key)
		if err != nil {
			return err
		}
		content[role+".der"] = folder.File{Data: der}
		content[role+".pem"] = folder.File{Data: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})}
		content[role+".key"] = folder.File{Data: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private})}
	}
	return content.Write(dir)
}

// File returns the path of one in Dir.
func (p *Peer) File(name string) string { return filepath.Join(p.Dir, name) }

// Server returns an anonymous client's settings for a mode. Their time-out suits a busy test machine.
func (p *Peer) Server(mode string) uaclient.Server {
	security := uaclient.Security{Mode: mode, Timeout: 30 * time.Second}
	if mode != "none" {
		security.Trust, security.Certificate, security.Key = p.File("server.pem"), p.File("client.pem"), p.File("client.key")
	}
	return uaclient.Server{Endpoint: "opc.tcp://" + p.Address, Security: security}
}
