package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"net/http"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// serviceFlags are those of every command that listens.
type serviceFlags struct {
	config, listen string
	insecure       bool
}

func addServiceFlags(cmd *cobra.Command, address string) *serviceFlags {
	f := new(serviceFlags)
	cmd.Flags().StringVar(&f.config, "config", "pipit.yaml", "the configuration `file`")
	cmd.Flags().StringVar(&f.listen, "listen", address, "the `address` to listen on; beyond loopback it needs a token")
	cmd.Flags().BoolVar(&f.insecure, "insecure", false, "listen beyond loopback without a token")
	return f
}

func (f *serviceFlags) listenOptions(c config.Config) listen.Options {
	return listen.Options{Address: f.listen, Token: c.Token, Insecure: f.insecure}
}

// service runs until ctx ends.
type service func(ctx context.Context, c config.Config, listener net.Listener, logger *slog.Logger) error

func serviceCommand(name, short, address string, run service, sections ...string) *cobra.Command {
	cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs}
	flags := addServiceFlags(cmd, address)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		c, err := config.Load(flags.config, sections...)
		if err != nil {
			return err
		}
		listener, err := listen.Open(flags.listenOptions(c))
		if err != nil {
			return err
		}
		defer func() { _ = listener.Close() }() // in case it is never served
		logger := newLogger(cmd, slog.LevelInfo)
		logger.Info("starting the "+name, "address", listener.Addr().String())
		return run(cmd.Context(), c, listener, logger)
	}
	return cmd
}

// runBeside runs work and an HTTP server, until ctx or either of them ends.
func runBeside(ctx context.Context, work func(context.Context) error, listener net.Listener, handler http.Handler) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return work(ctx) })
	both.Go(func() error { return listen.Serve(ctx, listener, handler) })
	return both.Wait()
}

func gatewayCommand() *cobra.Command {
	return serviceCommand("gateway", "Carry machines' samples from OPC UA to the broker", "127.0.0.1:8082", runGateway, "broker", "machines")
}

func runGateway(ctx context.Context, c config.Config, listener net.Listener, logger *slog.Logger) error {
	broker, err := c.Broker.Client()
	if err != nil {
		return err
	}
	defer broker.Close()
	g, err := gateway.New(gateway.Config{Machines: c.Machines, Broker: broker, Logger: logger})
	if err != nil {
		return err
	}
	return runBeside(ctx, g.Run, listener, listen.Routes(c.Token, g.Status))
}

func bridgeCommand() *cobra.Command {
	return serviceCommand("bridge", "Turn the broker's notifications into function calls", "127.0.0.1:8083", runBridge, "broker", "bridge", "proxy", "triggers")
}

func runBridge(ctx context.Context, c config.Config, listener net.Listener, logger *slog.Logger) error {
	if c.Bridge.URL == "" && listener.Addr().(*net.TCPAddr).IP.IsUnspecified() {
		return errors.New("the bridge listens on every interface, so set bridge.url to where the broker reaches it")
	}
	broker, err := c.Broker.Client()
	if err != nil {
		return err
	}
	defer broker.Close()
	b, err := bridge.New(bridge.Config{
		Triggers: c.Triggers, Broker: broker, Token: c.Token, Logger: logger,
		URL: cmp.Or(c.Bridge.URL, listen.URL(listener)), ProxyURL: c.Proxy.URL,
	})
	if err != nil {
		return err
	}
	return runBeside(ctx, b.Run, listener, b.Handler())
}

func proxyCommand() *cobra.Command {
	return serviceCommand("proxy", "Route function calls among providers", "127.0.0.1:8080", runProxy, "proxy", "providers", "functions")
}

func runProxy(ctx context.Context, c config.Config, listener net.Listener, logger *slog.Logger) error {
	config, err := c.ProxyConfig(logger)
	if err != nil {
		return err
	}
	p, err := proxy.New(config)
	if err != nil {
		return err
	}
	return p.Serve(ctx, listener)
}
