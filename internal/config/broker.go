package config

import (
	"cmp"
	"log/slog"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// Broker is the NGSI-LD broker.
type Broker struct {
	URL    string `yaml:"url"`
	Tenant string `yaml:"tenant"`
	// Context is the URL of the JSON-LD @context that every request names.
	Context string             `yaml:"context"`
	Auth    faasenv.BrokerAuth `yaml:"auth"`
}

// Validate checks the URLs and the tenant.
func (b Broker) Validate() error {
	_, err := faasenv.Config{BrokerURL: b.URL, BrokerContext: b.Context}.Broker()
	return cmp.Or(host.CheckTenant(b.Tenant), err)
}

// FunctionConfig is how a function reaches the broker and the home Redis.
func (c Config) FunctionConfig(logger *slog.Logger) faasenv.Config {
	return faasenv.Config{
		BrokerURL: c.Broker.URL, BrokerContext: c.Broker.Context, BrokerAuth: c.Broker.Auth, CAFile: c.TLS.CAFile,
		RedisURL: c.State.Redis, Skylark: skylark.Config{TLS: c.State.TLS}, Logger: logger,
	}
}

// BrokerClient returns a client of the broker, or nil if there is none.
func (c Config) BrokerClient() (*ngsild.Client, error) {
	client, err := c.FunctionConfig(nil).Broker()
	return client.WithTenant(c.Broker.Tenant), err
}
