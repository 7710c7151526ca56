package main

import (
	"github.com/pipit-fn/pipit/internal/config"
)

// localURL is that of a service at an address on this host, if it has the same configuration.
func localURL(c config.Config, address string) string {
	if c.TLS.CertFile != "" {
		return "https://" + address
	}
	return "http://" + address
}
