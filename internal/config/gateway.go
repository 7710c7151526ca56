package config

import (
	"cmp"
	"log/slog"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// GatewayConfig is the gateway's part. self is its URL, unless the file gives one.
func (c Config) GatewayConfig(broker *ngsild.Client, self, data string, logger *slog.Logger) gateway.Config {
	c.Gateway.URL = cmp.Or(c.Gateway.URL, self)
	return gateway.Config{Settings: c.Gateway, Machines: c.Machines, Broker: broker, Data: data, Token: c.Token, Logger: logger}
}
