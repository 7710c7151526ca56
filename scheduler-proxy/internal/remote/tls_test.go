package remote

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

// identity is a self-signed certificate, and so its own authority.
type identity struct {
	pair              tls.Certificate
	certFile, keyFile string
}

func newIdentity(t *testing.T, name string) identity {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, NotAfter: time.Now().Add(time.Hour),
		DNSNames: []string{"*.functions.example"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
	}
	cert, certErr := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	dir := t.TempDir()
	testkit.Write(t, dir,
		"cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		"key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	id := identity{certFile: filepath.Join(dir, "cert"), keyFile: filepath.Join(dir, "key")}
	var err error
	if id.pair, err = tls.LoadX509KeyPair(id.certFile, id.keyFile); err != nil {
		t.Fatal(errors.Join(certErr, keyErr, err))
	}
	return id
}

func serveTLS(t *testing.T, config *tls.Config, handler http.HandlerFunc) (server *httptest.Server, caFile string) {
	id := newIdentity(t, "server")
	server = unstarted(t, handler)
	server.TLS, config.Certificates = config, []tls.Certificate{id.pair}
	server.StartTLS()
	return server, id.certFile
}

func serverName(w http.ResponseWriter, r *http.Request) {
	_, _ = io.Copy(io.Discard, r.Body)
	fmt.Fprint(w, r.TLS.ServerName)
}

func TestTheServerIsChecked(t *testing.T) {
	server, ca := serveTLS(t, new(tls.Config), serverName)
	byHost := open(t, Config{Kind: Knative, URL: server.URL, Host: "{function}.functions.example", TLS: TLS{CAFile: ca}})
	for _, function := range []string{"f", "g", "f"} {
		if got := body(t, byHost, request(t, "GET "+function, "")); got != function+".functions.example" {
			t.Errorf("%s was called on a connection to %s", function, got)
		}
	}
	named := open(t, Config{URL: server.URL, Host: "other.example", TLS: TLS{CAFile: ca, ServerName: "a.functions.example"}})
	if got := body(t, named, hugeRequest(t)); got != "a.functions.example" {
		t.Errorf("got %s", got)
	}
	for _, c := range []struct {
		config Config
		want   string
	}{
		{Config{TLS: TLS{CAFile: newIdentity(t, "other").certFile}}, "err failed notRun unreachable"},
		{Config{TLS: TLS{CAFile: ca, ServerName: "other.example"}}, "err failed notRun unreachable"},
		{Config{TLS: TLS{CAFile: ca}, Host: "{function}.other.example"}, "err failed notRun"},
	} {
		c.config.URL = server.URL
		result, _ := call(open(t, c.config), request(t, "POST f", ""))
		wantFlags(t, result, c.want)
		testkit.WantError(t, result.Err, "certificate")
	}
}

func TestMutualTLS(t *testing.T) {
	known, stranger := newIdentity(t, "proxy"), newIdentity(t, "stranger")
	trusted := x509.NewCertPool()
	trusted.AddCert(known.pair.Leaf)
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		server, ca := serveTLS(t, &tls.Config{MaxVersion: version, ClientAuth: tls.RequireAndVerifyClientCert, ClientCAs: trusted},
			func(w http.ResponseWriter, r *http.Request) {
				fmt.Fprint(w, r.TLS.PeerCertificates[0].Subject.CommonName)
			})
		as := func(id identity) *Client {
			return open(t, Config{URL: server.URL, TLS: TLS{CAFile: ca, CertFile: id.certFile, KeyFile: id.keyFile}})
		}
		if got := body(t, as(known), request(t, "POST f", "")); got != "proxy" {
			t.Errorf("got %s", got)
		}
		for _, id := range []identity{stranger, {}} {
			result, _ := call(as(id), request(t, "POST f", ""))
			wantFlags(t, result, "err failed notRun unreachable")
			testkit.WantError(t, result.Err, "TLS handshake")
		}
	}
}

func TestOverTLSAWaitCanEndAndAStaleConnectionIsReplaced(t *testing.T) {
	proceed := make(chan struct{})
	server, ca := serveTLS(t, new(tls.Config), func(w http.ResponseWriter, r *http.Request) {
		<-proceed
		fmt.Fprint(w, r.RemoteAddr)
	})
	c := open(t, Config{URL: server.URL, TLS: TLS{CAFile: ca}})
	from := func() string {
		x := c.Start(t.Context(), request(t, "POST f", ""), far())
		for range 5 { // session tickets arrive meanwhile, and are no answer
			if x.Wait(time.Now().Add(2 * time.Millisecond)) {
				t.Error("Wait saw an answer before there was one")
			}
		}
		proceed <- struct{}{}
		result, resp := finish(x)
		wantFlags(t, result, "")
		return string(resp.Body())
	}
	if first, second := from(), from(); first != second {
		t.Errorf("called from %s, then from %s", first, second)
	}
	server.CloseClientConnections()
	if awaitStale(t, c); !strings.HasPrefix(from(), "127.0.0.1:") {
		t.Error("no answer on a new connection")
	}
}
