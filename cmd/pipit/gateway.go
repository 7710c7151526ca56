package main

import (
	"context"
	"net"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
)

func openGateway(c config.Config, at place) (server, error) {
	broker, err := c.BrokerClient()
	if err != nil {
		return nil, err
	}
	settings := c.GatewayConfig(broker, at.self, at.data, at.logger)
	settings.Tracer = at.tracer
	g, err := gateway.New(settings)
	return func(ctx context.Context, listener net.Listener) error {
		defer broker.Close()
		return serveStored(ctx, listener, g)
	}, err
}
