package dev

import (
	"context"
	"net"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// newGateway opens the gateway and serves its routes. It reads no machine until it is run.
func (s *stack) newGateway(client *ngsild.Client, listener net.Listener) (err error) {
	settings := s.Config.GatewayConfig(client, "", s.data, s.Logger)
	settings.Tracer = s.tracer.Named("pipit-gateway")
	if s.gateway, err = gateway.New(settings); err != nil {
		return err
	}
	if err := s.gateway.Open(); err != nil {
		return err
	}
	s.parts.finally(func() { _ = s.gateway.Close() }) // its folder is temporary
	s.parts.run(func(ctx context.Context) error { return listen.Serve(ctx, listener, s.gateway.Handler()) })
	s.observer.follow(s.gateway.Machines())
	return nil
}
