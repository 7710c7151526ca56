package dev

import (
	"context"
	"net"

	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// newConsole comes before the proxy takes calls, as the providers show it what they are given.
func (s *stack) newConsole(p *proxy.Proxy) (err error) {
	if s.console, err = console.New(s.Config, console.Options{Proxy: p, Hosts: s.ConsoleHosts, Lab: s.lab}); err != nil {
		return err
	}
	s.parts.finally(s.console.Close)
	s.observer.show = s.console.Observe
	return nil
}

// connectConsole lets it reach the bridge's dead letters, which the front door does not serve.
func (s *stack) connectConsole() error {
	address, err := s.parts.serve(func(ctx context.Context, l net.Listener) error { return listen.Serve(ctx, l, s.bridge.Handler()) })
	if err != nil {
		return err
	}
	c := s.Config
	c.Bridge.URL = "http://" + address
	return s.console.Reload(c)
}
