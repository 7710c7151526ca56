package main

import (
	"context"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
)

// serviceFlags are those of every command that listens.
type serviceFlags struct {
	config, listen string
	insecure       bool
}

func addServiceFlags(cmd *cobra.Command, address string) *serviceFlags {
	f := new(serviceFlags)
	addConfigFlag(cmd, &f.config)
	cmd.Flags().StringVar(&f.listen, "listen", address, "the `address` to listen on; beyond loopback it needs a token")
	cmd.Flags().BoolVar(&f.insecure, "insecure", false, "listen beyond loopback without a token")
	return f
}

func (f *serviceFlags) listenOptions(c config.Config) listen.Options {
	return listen.Options{Address: f.listen, Token: c.Token, Insecure: f.insecure, CertFile: c.TLS.CertFile, KeyFile: c.TLS.KeyFile}
}

// follow returns a function that passes apply each new configuration, until ctx ends. It takes
// over SIGHUP, which otherwise stops a command, as a request to reload.
func (f *serviceFlags) follow(watcher *config.Watcher, logger *slog.Logger) func(ctx context.Context, apply func(config.Config) error) {
	hangups := make(chan os.Signal, 1)
	signal.Ignore(syscall.SIGHUP)
	signal.Notify(hangups, syscall.SIGHUP)
	return func(ctx context.Context, apply func(config.Config) error) {
		watcher.Follow(ctx, 500*time.Millisecond, hangups, logger, func(c config.Config) error {
			if err := f.listenOptions(c).Check(); err != nil { // the token must not be lost
				return err
			}
			return apply(c)
		})
	}
}

// runBeside runs work and an HTTP server, until ctx or either of them ends.
func runBeside(ctx context.Context, work func(context.Context) error, listener net.Listener, handler http.Handler) error {
	both, ctx := errgroup.WithContext(ctx)
	both.Go(func() error { return work(ctx) })
	both.Go(func() error { return listen.Serve(ctx, listener, handler) })
	return both.Wait()
}
