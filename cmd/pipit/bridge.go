package main

import (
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
	broker, err := c.BrokerClient()
	if err != nil {
		return nil, err
	}
	b, err := bridge.New(c.BridgeConfig(broker, at.self, at.data, at.logger))
	return func(ctx context.Context, listener net.Listener) error {
		defer broker.Close()
		if err := b.Open(); err != nil {
			return err
		}
		err := runBeside(ctx, b.Run, listener, b.Handler())
		return errors.Join(err, b.Close())
	}, err
}
