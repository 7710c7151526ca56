package main

import (
	"context"
	"net"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
)

func openGateway(c config.Config, at place) (server, error) {
	broker, err := c.Broker.Client()
	if err != nil {
		return nil, err
	}
	g, err := gateway.New(gateway.Config{Machines: c.Machines, Broker: broker, Logger: at.logger})
	return func(ctx context.Context, listener net.Listener) error {
		defer broker.Close()
		return runBeside(ctx, g.Run, listener, listen.Routes(c.Token, g.Status))
	}, err
}
