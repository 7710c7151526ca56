package config

import (
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// HTTPClient makes requests to Pipit's services. It trusts the site's CA, and follows no redirect.
func (c Config) HTTPClient(timeout time.Duration) (*http.Client, error) {
	trust, err := secure.Trust(c.TLS.CAFile)
	return &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}
