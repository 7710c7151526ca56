package listen

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

func TestBeyondLoopbackNeedsATokenOrInsecure(t *testing.T) {
	for address, local := range map[string]bool{
		"127.0.0.1:80": true, "127.8.0.1:80": true, "[::1]:80": true, "localhost:80": true,
		":80": false, "0.0.0.0:80": false, "[::]:80": false, "192.0.2.1:80": false, "": false,
	} {
		if _, err := (Options{Address: address}).resolve(); (err == nil) != local || err != nil && !strings.Contains(err.Error(), "--insecure") {
			t.Errorf("%q unprotected: %v", address, err)
		}
		for _, o := range []Options{{Address: address, Token: "t"}, {Address: address, Insecure: true}} {
			if _, err := o.resolve(); err != nil {
				t.Errorf("%+v: %v", o, err)
			}
		}
	}
}

func TestBusyPortIsNamed(t *testing.T) {
	first, err := Loopback()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = first.Close() }()
	_, err = Open(Options{Address: first.Addr().String()})
	if want := fmt.Sprintf("port %d is busy", first.Addr().(*net.TCPAddr).Port); err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestRoutesCheckTheToken(t *testing.T) {
	routes := Routes("secret", func() int { return 7 })
	for _, c := range []struct {
		path, header string
		want         int
	}{
		{"/healthz", "", 200}, {"/status", "", 401}, {"/status", "Bearer wrong", 401},
		{"/status", "secret", 401}, {"/status", "bearer secret", 200},
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, c.path, nil)
		r.Header.Set("Authorization", c.header)
		if routes.ServeHTTP(w, r); w.Code != c.want {
			t.Errorf("%+v: got %d", c, w.Code)
		}
	}
}

func TestWithoutATokenOnlyLocalCallersPass(t *testing.T) {
	loopback, plant := &net.TCPAddr{IP: net.IPv6loopback}, &net.TCPAddr{IP: net.IPv4(192, 0, 2, 1)}
	for _, c := range []struct {
		local              net.Addr
		host, origin, site string
		want               error
	}{
		{loopback, "127.0.0.1:80", "", "", nil}, {loopback, "127.8.0.1", "", "", nil}, {loopback, "[::1]", "", "", nil},
		{loopback, "[::1]:80", "", "none", nil}, {loopback, "LocalHost:80", "http://localhost:80", "", nil},
		{loopback, "localhost:80", "http://localhost:80", "same-origin", nil}, {plant, "bridge:8083", "", "", nil},

		{loopback, "page.example:80", "http://page.example:80", "same-origin", errForeignHost},
		{loopback, "localhost.example", "", "", errForeignHost}, {loopback, "127.0.0.1.example:80", "", "", errForeignHost},
		{loopback, "0.0.0.0:80", "", "", errForeignHost}, // to which a browser names no site

		{loopback, "localhost:80", "", "cross-site", errForeignPage}, {loopback, "localhost:80", "", "same-site", errForeignPage},
		{loopback, "localhost:80", "http://localhost:81", "", errForeignPage}, {loopback, "localhost:80", "null", "", errForeignPage},
		{plant, "bridge:8083", "http://page.example", "", errForeignPage},
	} {
		if err := checkLocal(c.local, c.host, c.origin, c.site); !errors.Is(err, c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}

func TestTheProxysGuardAllocatesNothing(t *testing.T) {
	var rc fasthttp.RequestCtx
	rc.Init(new(fasthttp.Request), nil, nil)
	long := strings.Repeat("0123456789abcdef", 4)
	rc.Request.Header.SetHost("127.0.0.1:8080")
	rc.Request.Header.Set("Authorization", "Bearer "+long)
	for _, token := range []string{"", long} {
		if allocations := testing.AllocsPerRun(100, func() { AdmitFast(&rc, token) }); allocations > 0 || !AdmitFast(&rc, token) {
			t.Errorf("with the token %q: %v allocations, and the status %d", token, allocations, rc.Response.StatusCode())
		}
	}
}

func TestCheckURL(t *testing.T) {
	for text, good := range map[string]bool{
		"https://proxy.example/function/proxy/": true, "http://[::1]:8080": true,
		"": false, "proxy:8080": false, "ftp://proxy": false, "http://u:p@proxy": false, "http://proxy?": false, "http://proxy#top": false,
	} {
		if err := CheckURL("url", text); (err == nil) != good {
			t.Errorf("%q: %v", text, err)
		}
	}
}
