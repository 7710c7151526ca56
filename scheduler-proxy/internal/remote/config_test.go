package remote

import (
	"math"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestBadConfigurations(t *testing.T) {
	dir := t.TempDir()
	testkit.Write(t, dir, "lines", "hush\nhush")
	lines, missing := filepath.Join(dir, "lines"), filepath.Join(dir, "missing")
	type texts = map[string]string
	for _, c := range []struct {
		cause string
		spoil func(*Config)
	}{
		{"needs a name", func(c *Config) { c.Name = "a\nb" }},
		{"want openfaas", func(c *Config) { c.Kind = "" }},
		{"keepWarm", func(c *Config) { c.KeepWarm = -1 }},
		{"price", func(c *Config) { c.Price = -1 }},
		{"price", func(c *Config) { c.Price = math.NaN() }},
		{"price", func(c *Config) { c.Price = math.Inf(1) }},
		{"maxInFlight", func(c *Config) { c.MaxInFlight = -1 }},
		{"warmPath", func(c *Config) { c.WarmPath = "/../system" }},
		{"namespace is", func(c *Config) { c.Namespace = "a/b" }},
		{"no namespaces", func(c *Config) { c.Kind, c.Namespace = HTTP, "a" }},
		{"needs a url", func(c *Config) { c.URL = "" }},
		{"url must", func(c *Config) { c.URL = "a:hush@127.0.0.1" }},
		{"url must", func(c *Config) { c.URL = "http://a:hush%@127.0.0.1" }},
		{"url must", func(c *Config) { c.URL += "?key=hush" }},
		{"port", func(c *Config) { c.URL = "http://127.0.0.1:65536" }},
		{"placeholder", func(c *Config) { c.URL += "/{name}" }},
		{"cannot name a function", func(c *Config) { c.URLs = texts{"F": refusing} }},
		{"urls.f must", func(c *Config) { c.URLs = texts{"f": "hush"} }},
		{"host must", func(c *Config) { c.Host = "a\r\nB: b" }},
		{"only to url", func(c *Config) { c.URL, c.URLs, c.Host = "", texts{"f": refusing}, "a" }},
		{"one Authorization", func(c *Config) { c.URL, c.Auth.Token = "http://a:hush@127.0.0.1", "hush" }},
		{"one Authorization", func(c *Config) { c.Auth = Auth{User: "a", Headers: texts{"authorization": "hush"}} }},
		{"keep one", func(c *Config) { c.Auth = Auth{Token: "hush", TokenFile: lines} }},
		{"one line", func(c *Config) { c.Auth.Token = "hush\r\nA: b" }},
		{"one line", func(c *Config) { c.Auth.TokenFile = lines }},
		{"cannot be read", func(c *Config) { c.Auth.HeaderFiles = texts{"A": missing} }},
		{"needs auth.user", func(c *Config) { c.Auth.Password = "hush" }},
		{"colon", func(c *Config) { c.Auth.User = "a:hush" }},
		{"cannot name a header", func(c *Config) { c.Auth.Headers = texts{"A: hush": ""} }},
		{"cannot set Host", func(c *Config) { c.Auth.Headers = texts{"Host": "a"} }},
		{"twice", func(c *Config) { c.Auth.Headers = texts{"A": "hush", "a": "hush"} }},
		{"is empty", func(c *Config) { c.Auth.Headers = texts{"A": ""} }},
		{"set kind to lambda", func(c *Config) { c.Auth.AWS.Sign = true }},
		{"needs both", func(c *Config) { c.Kind, c.Auth.AWS.SecretAccessKey = Lambda, "hush" }},
		{"region must", func(c *Config) { c.Kind, c.Auth.AWS.Region = Lambda, "a/b" }},
		{"use an https URL", func(c *Config) { c.URL, c.TLS.CAFile = refusing, lines }},
		{"both tls.certFile", func(c *Config) { c.TLS.KeyFile = lines }},
		{"serverName", func(c *Config) { c.TLS.ServerName = "https://a" }},
		{"no certificate", func(c *Config) { c.TLS.CAFile = lines }},
		{"cannot be used", func(c *Config) { c.TLS = TLS{CertFile: lines, KeyFile: lines} }},
		{"status: the kind lambda", func(c *Config) { c.Kind, c.Status.URL = Lambda, refusing }},
		{"status: url is missing", func(c *Config) { c.Status.Auth.Token = "hush" }},
		{"status: url cannot hold", func(c *Config) { c.Status.URL = refusing + "/{function}" }},
		{"status: every", func(c *Config) { c.Status = Status{URL: refusing, Every: time.Millisecond} }},
		{"status: auth.aws", func(c *Config) { c.Status = Status{URL: refusing, Auth: Auth{AWS: AWS{Sign: true}}} }},
		{"status: tls.caFile", func(c *Config) { c.Status = Status{URL: c.URL, TLS: TLS{CAFile: missing}} }},
		{"load: header", func(c *Config) { c.Load.Header = "a b" }},
		{"load: prometheus and query", func(c *Config) { c.Load.Query = "up" }},
	} {
		config := Config{Name: "p", Kind: OpenFaaS, URL: "https://127.0.0.1:0"}
		c.spoil(&config)
		if _, err := Open(config); err == nil || !strings.Contains(err.Error(), c.cause) || strings.Contains(err.Error(), "hush") {
			t.Errorf("got %v, want %q and no secret", err, c.cause)
		}
	}
}

func TestAddresses(t *testing.T) {
	for url, want := range map[string]string{
		"http://{function}.example": "f.example:80 ", "https://nuclio-{function}/": "nuclio-f:443 nuclio-f", "https://[::1]:8443": "[::1]:8443 ::1",
	} {
		if got := string(open(t, Config{URL: url}).endpoints.of("f").appendKey(nil, "f")); got != want {
			t.Errorf("%s: got %q, want %q", url, got, want)
		}
	}
}

func TestWarmPaths(t *testing.T) {
	for want, config := range map[string]Config{
		"/_/health": {Kind: OpenFaaS}, "/__internal/health": {Kind: Nuclio}, "": {Kind: Knative}, "/ping": {Kind: OpenFaaS, WarmPath: "/ping"},
	} {
		config.URL = refusing
		if got := open(t, config).WarmPath(); got != want {
			t.Errorf("%s: got %q, want %q", config.Kind, got, want)
		}
	}
}
