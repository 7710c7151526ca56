package main

import (
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// localURL is that of a service at an address on this host, if it has the same configuration.
func localURL(c config.Config, address string) string {
	if c.TLS.CertFile != "" {
		return "https://" + address
	}
	return "http://" + address
}

// newClient makes a command's requests. It trusts the site's CA, and follows no redirect.
func newClient(c config.Config, timeout time.Duration) (*http.Client, error) {
	trust, err := secure.Trust(c.TLS.CAFile)
	return &http.Client{
		Timeout:       timeout,
		Transport:     &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, DisableKeepAlives: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, err
}
