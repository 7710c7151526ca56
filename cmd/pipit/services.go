package main

import (
	"context"
	"log/slog"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// service is a part that runs alone, from sections of the configuration.
type service struct {
	name, short, address string
	sections             []string
	// wanted reports whether a configuration has work for it.
	wanted func(config.Config) bool
	// stores says what it keeps in the folder of --data.
	stores           string
	reloads, console bool
	// open checks the configuration, and connects to nothing.
	open func(c config.Config, at place) (server, error)
}

// place is where a service runs.
type place struct {
	// self is its own URL, if that is known.
	self, data string
	logger     *slog.Logger
	tracer     *trace.Tracer
	console    proxyConsole
	// follow is set for a service that reloads.
	follow func(ctx context.Context, apply func(config.Config) error)
}

// server runs until ctx ends.
type server func(ctx context.Context, listener net.Listener) error

var services = []service{{
	name: "gateway", short: "Carry machines' samples from OPC UA to the broker", address: "127.0.0.1:8082",
	sections: []string{"broker", "gateway", "machines"}, open: openGateway, stores: "its spool, certificate and subscriptions",
	wanted: func(c config.Config) bool { return len(c.Machines) > 0 },
}, {
	name: "bridge", short: "Turn the broker's notifications into function calls", address: bridgeAddress,
	sections: []string{"broker", "bridge", "gateway", "proxy", "triggers"}, open: openBridge, stores: "its spool and dead letters",
	wanted: func(c config.Config) bool { return len(c.Triggers) > 0 },
}, {
	name: "proxy", short: "Route function calls among providers", address: "127.0.0.1:8080",
	sections: config.ProxySections, open: openProxy, reloads: true, console: true, stores: "the weights that it learns",
	wanted: func(c config.Config) bool {
		return len(c.Providers)+len(c.Functions)+len(c.Workflows) > 0 || c.Proxy != config.Proxy{URL: c.Proxy.URL}
	},
}}

func (s service) command() *cobra.Command {
	cmd := &cobra.Command{Use: s.name, Short: s.short, Args: cobra.NoArgs}
	flags := addServiceFlags(cmd, s.address)
	var at place
	cmd.Flags().StringVar(&at.data, "data", config.DefaultData, "the `folder` for "+s.stores)
	if s.console {
		at.console.addFlags(cmd, flags)
	}
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, watcher, err := config.Watch(flags.config, slices.Concat(s.sections, at.console.sections())...)
		if err != nil {
			return err
		}
		if at.logger = newLogger(cmd, slog.LevelInfo); s.reloads {
			at.follow = flags.follow(watcher, at.logger)
		}
		listener, err := listen.Open(flags.listenOptions(c))
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }() // in case it is never served
		if !listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
			at.self = listen.URL(listener)
		}
		at.tracer = trace.Open("pipit-"+s.name, os.Getenv, at.logger)
		defer at.tracer.Close()
		serve, err := s.open(c, at)
		if err != nil {
			return err
		}
		at.logger.Info("starting the "+s.name, "address", listener.Addr().String())
		return serve(cmd.Context(), listener)
	}
	return cmd
}
