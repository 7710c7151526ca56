package config

import (
	"fmt"
	"strings"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Broker is the NGSI-LD broker.
type Broker struct {
	URL    string `yaml:"url"`
	Tenant string `yaml:"tenant"`
}

// Client returns a client of the broker, or nil if there is none.
func (b Broker) Client() (*ngsild.Client, error) {
	if b.URL == "" {
		return nil, nil
	}
	client, err := ngsild.NewClient(b.URL, nil)
	return client.WithTenant(b.Tenant), err
}

// Validate checks the URL and the tenant.
func (b Broker) Validate() error {
	if strings.ContainsFunc(b.Tenant, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return fmt.Errorf("the tenant %q must be ASCII without spaces", b.Tenant)
	}
	_, err := b.Client()
	return err
}
