package config

import (
	"cmp"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Broker is the NGSI-LD broker.
type Broker struct {
	URL    string `yaml:"url"`
	Tenant string `yaml:"tenant"`
	// Context is the URL of the JSON-LD @context that every request names.
	Context string `yaml:"context"`
}

// Client returns a client of the broker, or nil if there is none.
func (b Broker) Client() (*ngsild.Client, error) {
	if b.URL == "" {
		return nil, nil
	}
	client, err := ngsild.NewClient(b.URL, nil)
	if err != nil {
		return nil, err
	}
	return client.WithTenant(b.Tenant).WithLDContext(b.Context)
}

// Validate checks the URLs and the tenant.
func (b Broker) Validate() error {
	_, err := b.Client()
	return cmp.Or(ngsild.CheckTenant(b.Tenant), err)
}
