package main

import (
	"context"
	"errors"
	"fmt"
	"net"

	"golang.org/x/sync/errgroup"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

func openProxy(c config.Config, at place) (server, error) {
	settings, err := c.ProxyConfig(at.data, at.logger)
	if err != nil {
		return nil, err
	}
	settings.Tracer = at.tracer
	p, err := proxy.New(settings)
	return func(ctx context.Context, listener net.Listener) error { return serveProxy(ctx, listener, p, c, at) }, err
}

// serveProxy serves a proxy, and its console if that is wanted, and reloads both.
func serveProxy(ctx context.Context, listener net.Listener, p *proxy.Proxy, c config.Config, at place) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	both, ctx := errgroup.WithContext(ctx)
	reload := func(c config.Config) error { return c.ReloadProxy(p, at.data) }
	if f := at.console; f.address != "" {
		page, err := console.New(c, console.Options{Proxy: p, Hosts: f.hosts})
		if err != nil {
			return err
		}
		defer page.Close()
		port, err := listen.Open(f.listenOptions(c))
		if err != nil {
			return fmt.Errorf("--console: %w", err)
		}
		at.logger.Info("serving the console", "url", listen.URL(port)+console.Path)
		both.Go(func() error { return listen.Serve(ctx, port, page) })
		reload = func(c config.Config) error {
			if err := f.listenOptions(c).Check(); err != nil { // the token must not be lost
				return err
			} else if err := c.ReloadProxy(p, at.data); err != nil {
				return err
			}
			return page.Reload(c)
		}
	} else if len(f.hosts) > 0 {
		return errors.New("--console-host is for the console; give its address in --console")
	}
	go at.follow(ctx, reload)
	both.Go(func() error { return p.Serve(ctx, listener) })
	return both.Wait()
}
