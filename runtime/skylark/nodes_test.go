package skylark_test

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/internal/redistest"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// site is three nodes with one password, and an Elect that lists the first two as its candidates.
type site struct {
	first, second, local *miniredis.Miniredis
	elect                *httptest.Server
	config               skylark.Config

	mu    sync.Mutex
	query url.Values
}

func newSite(t *testing.T) *site {
	s := &site{first: miniredis.RunT(t), second: miniredis.RunT(t), local: miniredis.RunT(t)}
	for _, m := range []*miniredis.Miniredis{s.first, s.second, s.local} {
		m.RequireAuth("secret")
	}
	first, second := s.first.Addr(), s.second.Addr()
	s.elect = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch s.query = r.URL.Query(); {
		case r.Header.Get("Authorization") != "Bearer token":
			http.Error(w, "no token", http.StatusUnauthorized)
		case r.URL.Path == "/storage-node":
			w.Header().Set("X-Pipit-Candidates", first+", "+second)
			w.Header().Set("X-Pipit-Host", "sat+1")
			fmt.Fprint(w, first)
		case s.query.Get("address") == first:
			fmt.Fprintf(w, `{"node_ip": %q}`, first)
		default:
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(s.elect.Close)
	s.config = skylark.Config{Local: "redis://:secret@" + s.local.Addr(), Elect: s.elect.URL, Token: "token", Head: "here"}
	return s
}

func (s *site) want(t *testing.T, placement skylark.Placement, note string, nodes ...*miniredis.Miniredis) skylark.Receipt {
	t.Helper()
	receipt, err := open(t, s.config).Propagate(t.Context(), chain, function, []byte("value"), placement)
	if notes := strings.Join(receipt.Notes, "; "); err != nil || len(receipt.Keys) != len(nodes) || !strings.Contains(notes, note) || note == "" && notes != "" {
		t.Fatalf("got %+v, %v; want %d keys and the note %q", receipt, err, len(nodes), note)
	}
	for i, m := range nodes {
		if value, _ := m.Get(receipt.Keys[i].String()); value != "value" {
			t.Errorf("copy %d is under %s, want it at %s", i+1, receipt.Keys[i], m.Addr())
		}
		m.FlushAll()
	}
	return receipt
}

func TestStateGoesToTheFirstCandidatesThatTakeIt(t *testing.T) {
	s, copied := newSite(t), skylark.Placement{Copy: true}
	receipt := s.want(t, skylark.Placement{
		Policy: "joint", Tail: "the cloud", MaxRTT: 1500 * time.Microsecond, Next: "filter", Last: true, Onward: 0.4, Path: []string{"a", "b"},
		Hosts: []skylark.Host{{Node: "a,b", CostMs: 2.5, Warm: true}, {Node: "c", CostMs: 400}},
	}, "", s.first)
	want, _ := url.ParseQuery("policy=joint&destination=the+cloud&maxRTT=1.5&function=filter&last=true&size=5&onward=2&from=here&path=a&path=b&host=2.5,warm,a,b&host=400,cold,c")
	if diff := cmp.Diff(want, s.query); diff != "" || receipt.Host != "sat 1" {
		t.Errorf("the host is %q, and the query differs by\n%s", receipt.Host, diff)
	}
	s.want(t, copied, "", s.first, s.second)
	s.first.Close()
	if s.want(t, anywhere, "refused", s.second).Strays {
		t.Error("a write may have strayed to a node that refused the connection")
	}
	s.want(t, copied, "refused", s.second, s.local)
	s.second.SetError("OOM command not allowed")
	if !s.want(t, copied, "no other node took a second copy", s.local).Strays {
		t.Error("a write that failed at its node is not reported")
	}
	s.local.Close()
	receipt, err := open(t, s.config).Propagate(t.Context(), chain, function, nil, anywhere)
	if err == nil || receipt.Keys != nil || !strings.Contains(err.Error(), "OOM") || strings.Contains(err.Error(), "secret") {
		t.Errorf("a failed write gives %v, %v; want its causes and no key", receipt, err)
	}
}

func TestWithoutElectStateStaysLocal(t *testing.T) {
	s := newSite(t)
	s.config.Token = "wrong"
	s.want(t, anywhere, "401: no token", s.local)
	s.elect.Close()
	s.want(t, anywhere, "for want of Elect", s.local)
	s.config.Nodes = []string{"spare=redis://:secret@" + s.second.Addr()}
	s.want(t, skylark.Placement{Copy: true}, "for want of Elect", s.local, s.second)
}

func TestAKeyResolvesOnlyToKnownNodes(t *testing.T) {
	s := newSite(t)
	state := open(t, s.config)
	at := func(m *miniredis.Miniredis) skylark.Key {
		return skylark.Key{Chain: chain, Storage: m.Addr(), Function: function}
	}
	listed, unlisted := at(s.first), at(s.second)
	if _, err := state.Fetch(t.Context(), listed); !errors.Is(err, skylark.ErrNotFound) {
		t.Errorf("a node that Elect lists gives %v", err)
	}
	_, fetched := state.Fetch(t.Context(), unlisted)
	_, bundled := state.FetchBundle(t.Context(), unlisted)
	_, alone := open(t, skylark.Config{Local: s.config.Local}).Fetch(t.Context(), unlisted)
	for _, err := range []error{fetched, bundled, alone, state.Delete(t.Context(), unlisted), state.Move(t.Context(), unlisted, chain), state.Purge(t.Context(), unlisted.Storage, chain, nil)} {
		if !errors.Is(err, skylark.ErrBadKey) {
			t.Errorf("an unknown node gives %v, want ErrBadKey", err)
		}
	}
	s.elect.Close()
	if _, err := state.Fetch(t.Context(), listed); !errors.Is(err, skylark.ErrNotFound) {
		t.Errorf("a node is forgotten when Elect goes: %v", err)
	}
	if _, err := state.Fetch(t.Context(), unlisted); err == nil || errors.Is(err, skylark.ErrBadKey) || s.second.TotalConnectionCount() > 0 {
		t.Errorf("without Elect, got %v after %d connections; want an error that may pass, and none", err, s.second.TotalConnectionCount())
	}
}

func TestBadConfigurations(t *testing.T) {
	const good = "rediss://:secret@host"
	for cause, config := range map[string]skylark.Config{
		"must look like redis://": {Local: "host:6379"},
		"storage node 2":          {Local: good, Nodes: []string{good + "2", "a=redis://:secret%@b"}},
		"b is listed twice":       {Local: good, Nodes: []string{"redis://b:6379", "b=redis://c"}},
		"must be a host":          {Local: good, Address: "a,b"},
		"URL of Elect":            {Local: good, Elect: "host:8081"},
		"no certificate in PEM":   {Local: good, TLS: skylark.TLS{CA: "nodes_test.go"}},
		"certificate and key":     {Local: good, TLS: skylark.TLS{Cert: "nodes_test.go"}},
	} {
		if _, err := skylark.Open(config); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "secret") {
			t.Errorf("got %v, want %q and no password", err, cause)
		}
	}
}

func TestPasswordAndTLS(t *testing.T) {
	donor := httptest.NewTLSServer(nil) // its certificate is for 127.0.0.1, and is its own CA
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	cert, keyFile := filepath.Join(t.TempDir(), "cert"), filepath.Join(t.TempDir(), "key")
	if err := errors.Join(err, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600),
		os.WriteFile(cert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw}), 0o600)); err != nil {
		t.Fatal(err)
	}
	address := redistest.Start(t, "--port", "0", "--tls-port", "PORT", "--tls-cert-file", cert, "--tls-key-file", keyFile,
		"--tls-ca-cert-file", cert, "--tls-auth-clients", "no", "--requirepass", "p@ss")
	// The prototype's Elect gives only an address. The node there is reached as the local one is.
	elect := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, address) }))
	defer elect.Close()
	for cause, config := range map[string]skylark.Config{
		"":                  {Local: "rediss://:p%40ss@localhost:1", TLS: skylark.TLS{CA: cert}, Elect: elect.URL},
		"unknown authority": {Local: "rediss://:p%40ss@" + address},
		"WRONGPASS":         {Local: "rediss://:other@" + address, TLS: skylark.TLS{CA: cert}},
	} {
		receipt, err := open(t, config).Propagate(t.Context(), chain, function, make([]byte, 3<<20), anywhere)
		if cause == "" && (err != nil || receipt.Keys[0].Storage != address) || cause != "" && !strings.Contains(fmt.Sprint(err), cause) {
			t.Errorf("got %v, %v; want %q", receipt, err, cause)
		}
	}
}

// throttle relays to a server at about 1.6 MB/s each way, until silent is closed.
func throttle(t *testing.T, target string, silent <-chan struct{}) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		defer func() { _ = to.Close() }()
		for buffer := make([]byte, 16<<10); ; time.Sleep(10 * time.Millisecond) {
			n, err := from.Read(buffer)
			select {
			case <-silent:
				_, _ = io.Copy(io.Discard, from)
				return
			default:
				if _, _ = to.Write(buffer[:n]); err != nil {
					return
				}
			}
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if far, err := net.Dial("tcp", target); err == nil {
				go pass(far, near)
				go pass(near, far)
			}
		}
	}()
	return listener.Addr().String()
}

func TestASlowTransferOutlastsTheTimeoutOfASilentNode(t *testing.T) {
	t.Parallel()
	silent := make(chan struct{})
	state := open(t, skylark.Config{Local: "redis://" + throttle(t, miniredis.RunT(t).Addr(), silent) + "?read_timeout=1s"})
	receipt, err := state.Propagate(t.Context(), chain, function, make([]byte, 2<<20), anywhere)
	if err != nil {
		t.Fatal(err)
	}
	if value, err := state.Fetch(t.Context(), receipt.Keys[0]); err != nil || len(value) != 2<<20 {
		t.Errorf("got %d bytes, %v", len(value), err)
	}
	close(silent)
	if _, err := state.Fetch(t.Context(), receipt.Keys[0]); err == nil || !strings.Contains(err.Error(), "did not answer in time") {
		t.Errorf("a silent node gives %v", err)
	}
}

func TestPurgesDoNotEachWaitForASilentNode(t *testing.T) {
	silent := make(chan struct{})
	close(silent)
	address := throttle(t, miniredis.RunT(t).Addr(), silent)
	state := open(t, skylark.Config{Local: "redis://" + address + "?read_timeout=50ms"})
	for _, want := range []string{"did not answer in time", "a moment ago"} {
		if err := state.Purge(t.Context(), address, chain, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
