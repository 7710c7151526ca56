package uaclient_test

import (
	"cmp"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/internal/uapeer"
)

type security = uaclient.Security

func tryLogin(t *testing.T, server uaclient.Server, change func(*security)) error {
	change(&server.Security)
	session, err := uaclient.Dial(t.Context(), server)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Ping(t.Context())
}

func testLogins(t *testing.T, peer *uapeer.Peer) {
	dir := t.TempDir()
	testkit.Write(t, dir, "password", uapeer.Password+"\r\n")
	logins := map[string]func(*security){
		"anonymous": func(*security) {},
		"password": func(s *security) {
			s.Username, s.PasswordFile, s.Trust = uapeer.Username, filepath.Join(dir, "password"), peer.File("server.der")
		},
		"certificate": func(s *security) { s.UserCertificate, s.UserKey = peer.File("user.der"), peer.File("user.key") },
	}
	for _, mode := range []string{"none", "sign", "signAndEncrypt"} {
		for name, login := range logins {
			if err := tryLogin(t, peer.Server(mode), login); err != nil {
				t.Errorf("%s, %s: %v", mode, name, err)
			}
		}
	}
	for _, policy := range []string{"Basic256Sha256", "Aes128_Sha256_RsaOaep", "aes256sha256rsapss"} {
		if err := tryLogin(t, peer.Server("signAndEncrypt"), func(s *security) { s.Policy = policy }); err != nil {
			t.Errorf("%s: %v", policy, err)
		}
	}
}

func testRefusals(t *testing.T, peer *uapeer.Peer) {
	server := peer.Server("signAndEncrypt")
	server.Data = t.TempDir()
	own := filepath.Join(server.Data, "opcua")
	for _, c := range []struct {
		want   string
		change func(*security)
	}{
		{"check the username and password", func(s *security) { s.Username, s.Password = uapeer.Username, "wrong secret" }},
		{"trust list holds the client certificate " + own, func(s *security) { s.Certificate, s.Key = "", "" }},
		{"a user with this certificate", func(s *security) {
			s.UserCertificate, s.UserKey = filepath.Join(own, "certificate.der"), filepath.Join(own, "key.pem")
		}},
		{"it is not in", func(s *security) { s.Trust = peer.File("user.pem") }},
		{"not the pinned one", func(s *security) { s.Trust, s.ServerFingerprint = "", strings.Repeat("ab", 32) }},
		{"{mode: sign, policy: Basic256Sha256}", func(s *security) { s.Policy = "Basic128Rsa15" }},
		{"none is pinned", func(s *security) {
			*s = security{Mode: "none", Username: uapeer.Username, Password: "secret", Timeout: patient}
		}},
	} {
		err := tryLogin(t, server, c.change)
		if testkit.WantError(t, err, c.want); err != nil && strings.Contains(err.Error(), "secret") {
			t.Errorf("the password is in %q", err)
		}
	}

	err := tryLogin(t, server, func(s *security) { s.Trust = "" })
	untrusted, ok := errors.AsType[*uaclient.UntrustedError](err)
	if !ok || !strings.Contains(err.Error(), `serverFingerprint: "`+untrusted.Fingerprint) {
		t.Fatalf("got %v", err)
	}
	check(t, cmp.Or(
		tryLogin(t, server, func(s *security) { s.Trust, s.ServerFingerprint = "", untrusted.Fingerprint }),
		tryLogin(t, server, func(s *security) { s.Trust, s.ServerFingerprint = "", untrusted.Thumbprint }),
	))

	check(t, peer.Trust(filepath.Join(own, "certificate.der")))
	check(t, tryLogin(t, server, func(s *security) { s.Certificate, s.Key = "", "" }))
}
