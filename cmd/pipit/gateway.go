package main

import (
	"context"
	"errors"
	"net"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
)

func openGateway(c config.Config, at place) (server, error) {
	broker, err := c.BrokerClient()
	if err != nil {
		return nil, err
	}
	g, err := gateway.New(c.GatewayConfig(broker, at.self, at.data, at.logger))
	return func(ctx context.Context, listener net.Listener) error {
		defer broker.Close()
		if err := g.Open(); err != nil {
			return err
		}
		err := runBeside(ctx, g.Run, listener, g.Handler())
		return errors.Join(err, g.Close())
	}, err
}
