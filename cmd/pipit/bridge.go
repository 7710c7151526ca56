package main

import (
	"cmp"
	"context"
	"errors"
	"net"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/config"
)

func openBridge(c config.Config, at place) (server, error) {
	if c.Bridge.URL == "" && at.self == "" {
		return nil, errors.New("the bridge listens on every interface, so set bridge.url to where the broker reaches it")
	}
	broker, err := c.Broker.Client()
	if err != nil {
		return nil, err
	}
	b, err := bridge.New(bridge.Config{
		Triggers: c.Triggers, Broker: broker, Token: c.Token, Logger: at.logger,
		URL: cmp.Or(c.Bridge.URL, at.self), ProxyURL: c.Proxy.URL,
	})
	return func(ctx context.Context, listener net.Listener) error {
		defer broker.Close()
		return runBeside(ctx, b.Run, listener, b.Handler())
	}, err
}
