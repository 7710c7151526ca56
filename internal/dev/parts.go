package dev

import (
	"context"
	"errors"
	"net"
	"slices"
	"sync"

	"github.com/pipit-fn/pipit/internal/listen"
)

// parts runs services and stops them in reverse order, so that each outlives those that use it.
type parts struct {
	// failed is called when a service ends of its own accord.
	failed func()
	stops  []func() error
}

// run starts a service, and returns a function that stops it early.
func (p *parts) run(service func(context.Context) error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() {
		done <- service(ctx)
		if ctx.Err() == nil {
			p.failed()
		}
	}()
	result := sync.OnceValue(func() error {
		cancel()
		return <-done
	})
	p.stops = append(p.stops, result)
	return func() { _ = result() } // stop reports the error
}

// serve starts a server on a free loopback port, and returns its host:port.
func (p *parts) serve(server func(context.Context, net.Listener) error) (string, error) {
	listener, err := listen.Loopback()
	if err != nil {
		return "", err
	}
	p.run(func(ctx context.Context) error { return server(ctx, listener) })
	return listener.Addr().String(), nil
}

// finally adds a clean-up.
func (p *parts) finally(cleanUp func()) {
	p.stops = append(p.stops, func() error { cleanUp(); return nil })
}

func (p *parts) stop() error {
	var errs []error
	for _, stop := range slices.Backward(p.stops) {
		errs = append(errs, stop())
	}
	return errors.Join(errs...)
}
