package uaclient

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha1"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/folder"
)

const (
	applicationName = "Pipit"
	// The folder under Server.Data, and its files.
	ownFolder, ownCertificate, ownKey = "opcua", "certificate.der", "key.pem"
)

// identity is a certificate with its key.
type identity struct {
	path string // of the certificate
	der  []byte
	key  *rsa.PrivateKey
}

// readBlocks returns a PEM file's blocks of a kind, or all of any other file.
func readBlocks(path, kind string) ([][]byte, error) {
	data, err := os.ReadFile(path)
	if err != nil || !bytes.Contains(data, []byte("-----BEGIN ")) {
		return [][]byte{data}, err
	}
	var blocks [][]byte
	for block, rest := pem.Decode(bytes.TrimPrefix(data, []byte("\uFEFF"))); block != nil; block, rest = pem.Decode(rest) {
		if strings.HasSuffix(block.Type, kind) {
			blocks = append(blocks, block.Bytes)
		}
	}
	if len(blocks) == 0 {
		return nil, fmt.Errorf("%s holds no %s", path, strings.ToLower(kind))
	}
	return blocks, nil
}

func readCertificates(path string) ([][]byte, error) { return readBlocks(path, "CERTIFICATE") }

func readKey(path string) (*rsa.PrivateKey, error) {
	blocks, err := readBlocks(path, "PRIVATE KEY")
	if err != nil {
		return nil, err
	}
	if key, err := x509.ParsePKCS1PrivateKey(blocks[0]); err == nil {
		return key, nil
	}
	key, _ := x509.ParsePKCS8PrivateKey(blocks[0]) // a failure shows below
	if key, ok := key.(*rsa.PrivateKey); ok {
		return key, nil
	}
	return nil, fmt.Errorf("%s is not an RSA key in PKCS#1 or PKCS#8 without a passphrase; openssl pkey converts one", path)
}

func readIdentity(certificatePath, keyPath string) (identity, error) {
	chain, err := readCertificates(certificatePath)
	if err != nil {
		return identity{}, err
	}
	c, err := readCertificate(chain[0])
	if err != nil {
		return identity{}, fmt.Errorf("%s: %w", certificatePath, err)
	}
	key, err := readKey(keyPath)
	if err == nil && !c.key.Equal(&key.PublicKey) {
		err = fmt.Errorf("%s is not the key of %s", keyPath, certificatePath)
	}
	return identity{certificatePath, c.der, key}, err
}

// uri names the application. Servers want it to be the one in its certificate.
func (i identity) uri() string {
	if c, err := x509.ParseCertificate(i.der); err == nil && len(c.URIs) > 0 {
		return c.URIs[0].String()
	}
	return "urn:pipit:client"
}

// making spares machines that start together a key each.
var making sync.Mutex

// identity returns the client's own.
func (s Server) identity() (identity, error) {
	if s.Security.Certificate != "" {
		return readIdentity(s.Security.Certificate, s.Security.Key)
	} else if s.Data == "" {
		return identity{}, errors.New("there is no folder for a client certificate; give certificate and key")
	}
	dir := filepath.Join(s.Data, ownFolder)
	path := filepath.Join(dir, ownCertificate)
	making.Lock()
	defer making.Unlock()
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := makeIdentity(dir); err != nil {
			return identity{}, fmt.Errorf("making a client certificate in %s: %w", dir, err)
		}
		if s.Logger != nil {
			s.Logger.Info("made a client certificate; put it in the machine's trust list", "file", path)
		}
	}
	return readIdentity(path, filepath.Join(dir, ownKey))
}

// makeIdentity fills a draft folder and renames it, so that two processes end up with the same pair.
func makeIdentity(dir string) error {
	der, key, err := newCertificate()
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(dir), 0o700)); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(dir), ownFolder+".*")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(draft) }()
	pair := folder.Files{ownKey: {Data: key, Private: true}, ownCertificate: {Data: der}}
	if err := cmp.Or(pair.Write(draft), folder.SyncEntries(draft)); err != nil {
		return err
	}
	if err := os.Rename(draft, dir); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return folder.SyncEntries(filepath.Dir(dir)) // a machine is about to be told to trust it
}

func newCertificate() (der, keyPEM []byte, err error) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return nil, nil, err
	}
	host, _ := os.Hostname()
	if host == "" || url.QueryEscape(host) != host {
		host = "localhost"
	}
	keyID := sha1.Sum(x509.MarshalPKCS1PublicKey(&key.PublicKey))
	template := &x509.Certificate{
		Subject:  pkix.Name{CommonName: applicationName + "@" + host, Organization: []string{applicationName}},
		URIs:     []*url.URL{{Scheme: "urn", Opaque: host + ":pipit"}},
		DNSNames: []string{host},
		// A PLC's clock, or a new edge box's, may be decades off.
		NotBefore: time.Date(1970, 1, 2, 0, 0, 0, 0, time.UTC), NotAfter: time.Date(2049, 12, 31, 0, 0, 0, 0, time.UTC),
		KeyUsage: x509.KeyUsageDigitalSignature | x509.KeyUsageContentCommitment | x509.KeyUsageKeyEncipherment |
			x509.KeyUsageDataEncipherment | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth, x509.ExtKeyUsageServerAuth},
		BasicConstraintsValid: true, SubjectKeyId: keyID[:], AuthorityKeyId: keyID[:],
	}
	der, err = x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	return der, pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)}), err
}
