package main

import (
	"context"
	"errors"
	"net"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/config"
)

const bridgeAddress = "127.0.0.1:8083"

func openBridge(c config.Config, at place) (server, error) {
	if c.Bridge.URL == "" && at.self == "" {
		return nil, errors.New("the bridge listens on every interface, so set bridge.url to where the broker reaches it")
	}
	broker, err := c.BrokerClient()
	if err != nil {
		return nil, err
	}
	settings := c.BridgeConfig(broker, at.self, at.data, at.logger)
	settings.Tracer = at.tracer
	b, err := bridge.New(settings)
	return func(ctx context.Context, listener net.Listener) error {
		if settings.Gateways == nil {
			at.logger.Warn("no gateway is configured, so a window that the broker does not notify is lost; set gateway.url, or bridge.gateways: [] if there is none")
		}
		defer broker.Close()
		return serveStored(ctx, listener, b)
	}, err
}
