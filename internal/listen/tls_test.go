package listen_test

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestACertificateIsRenewedWithoutARestart(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := testkit.Certify(t, dir)
	options := listen.Options{Address: "127.0.0.1:0", CertFile: first.CertFile, KeyFile: first.KeyFile}
	listener, err := listen.Open(options)
	if err != nil {
		t.Fatal(err)
	}
	testkit.Run(t, func(ctx context.Context) error { return listen.Serve(ctx, listener, http.NotFoundHandler()) })
	shows := func(c testkit.Certificate) bool {
		conn, err := tls.Dial("tcp", strings.TrimPrefix(listen.URL(listener), "https://"), &tls.Config{InsecureSkipVerify: true}) // so that waiting fills no log
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		_, err = conn.ConnectionState().PeerCertificates[0].Verify(x509.VerifyOptions{Roots: c.Trust.RootCAs})
		return err == nil
	}
	if !shows(first) {
		t.Error("it does not show its certificate")
	}
	second := testkit.Certify(t, dir)
	testkit.Await(t, "the new certificate", func() bool { time.Sleep(100 * time.Millisecond); return shows(second) })

	options.KeyFile = testkit.Certify(t, t.TempDir()).KeyFile
	testkit.WantError(t, options.Check(), "tls.certFile and tls.keyFile cannot be used")
}
