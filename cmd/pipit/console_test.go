package main

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestTheProxyServesItsConsoleAndReloadsIt(t *testing.T) {
	t.Parallel()
	dir, provider := t.TempDir(), "providers: [{name: hall, kind: http, url: 'http://"+testkit.FreeAddress(t)+"'}]\n"
	testkit.Write(t, dir, "pipit.yaml", provider)
	proxy := func(args ...string) *command {
		return start(t, append([]string{"proxy", "--listen", "127.0.0.1:0", "--config", filepath.Join(dir, "pipit.yaml")}, args...)...)
	}
	proxy("--console", "192.0.2.1:8090").wait(1).stderr.Await(t, "set a token")
	proxy("--console-host", "pipit.example").wait(1).stderr.Await(t, "give its address in --console")

	layout := "http://" + proxy("--console", "127.0.0.1:0").address("serving the console") + "/console/api/layout"
	if got := request(t, "GET", layout, "", ""); !strings.Contains(got, `"dev":false,"guarded":false,"broker":false`) {
		t.Error(got)
	}
	testkit.Write(t, dir, "pipit.yaml", provider+"token: a-new-token\nbroker: {url: 'http://"+testkit.FreeAddress(t)+"'}")
	testkit.Await(t, "the reload", func() bool { return strings.HasPrefix(request(t, "GET", layout, "", ""), "401 ") })
	if got := request(t, "GET", layout, "a-new-token", ""); !strings.Contains(got, `"broker":true`) {
		t.Error(got)
	}
}

func TestABusyConsolePortNamesItsOwnFlag(t *testing.T) {
	t.Parallel()
	busy := httptest.NewServer(http.NotFoundHandler())
	defer busy.Close()
	config := file(t, "pipit.yaml", "providers: [{name: hall, kind: http, url: '"+busy.URL+"'}]\n")
	start(t, "proxy", "--listen", "127.0.0.1:0", "--config", config, "--console", busy.Listener.Addr().String()).
		wait(1).stderr.Await(t, "choose another with --console")
}
