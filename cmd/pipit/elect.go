package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect/source"
)

// electFlags are those of pipit elect, beside a service's.
type electFlags struct {
	*serviceFlags
	sourceFlags
	proxy string
}

func electCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "elect (--topology FILE | --node-info URL | --kubernetes | --orbits FILE) --node NAME",
		Short: "Choose the nodes that store workflows' state", Args: cobra.NoArgs,
	}
	cmd.Flags().SortFlags = false // each source's flags stay together
	f := new(electFlags)
	f.addSourceFlags(cmd)
	cmd.Flags().StringVar(&f.proxy, "proxy", "", "the `URL` of the scheduler-proxy, which says where functions are warm (default: proxy.url, if any)")
	f.serviceFlags = addServiceFlags(cmd, "127.0.0.1:8081")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return f.run(cmd) }
	return cmd
}

func (f *electFlags) run(cmd *cobra.Command) error {
	f.node = strings.TrimSpace(f.node)
	if err := f.readEnvironment(cmd); err != nil {
		return err
	}
	kind, err := f.choose(cmd)
	if err != nil {
		return err
	}
	c, err := f.loadConfig(cmd)
	if err != nil {
		return err
	}
	access := source.Access{Token: c.Token}
	if access.TLS, err = secure.Trust(c.TLS.CAFile); err != nil {
		return err
	}
	var proxy *source.Proxy
	if c.Proxy.URL != "" {
		if proxy, err = source.NewProxy(c.Proxy.URL, access); err != nil {
			return err
		}
	}
	f.cluster.PeerTLS = c.TLS.CertFile != "" // as this one does
	logger := newLogger(cmd, slog.LevelInfo)
	from, err := kind.open(cmd.Context(), &f.sourceFlags, access, logger)
	if err != nil {
		return err
	}
	if f.node == "" {
		return errors.New("give this node's name in the topology with --node")
	}
	topology, err := firstTopology(cmd.Context(), from, kind.remote)
	if err != nil {
		return err
	}
	listener, err := listen.Open(f.listenOptions(c))
	if err != nil {
		return err
	}
	logger.Info("starting the elect service", "address", listener.Addr().String())
	service := elect.NewService(f.node, topology, logger)
	routes := http.NewServeMux()
	routes.Handle("/", service.Handler(c.Token))
	if cluster, ok := from.(*source.Kubernetes); ok {
		routes.Handle("GET "+source.RoundTripsRoute, listen.Guard(c.Token, cluster))
	}
	return runBeside(cmd.Context(), func(ctx context.Context) error {
		var warm sync.WaitGroup
		defer warm.Wait()
		if proxy != nil {
			warm.Go(func() { proxy.FollowWarm(ctx, service, logger) })
		}
		source.Follow(ctx, from, f.interval, service, logger)
		return nil
	}, listener, routes)
}

func (f *electFlags) loadConfig(cmd *cobra.Command) (config.Config, error) {
	if !cmd.Flags().Changed("proxy") {
		return optionalConfig(cmd, f.config, "proxy")
	}
	c, err := optionalConfig(cmd, f.config)
	c.Proxy.URL = f.proxy
	return c, err
}

// firstTopology fails on a bad file. A remote source may come up later, so it is not waited for long.
func firstTopology(ctx context.Context, from source.Source, remote bool) (*elect.Topology, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	switch topology, err := from.Read(ctx); {
	case topology != nil:
		return topology, nil // the follower reports what is wrong with it
	case remote:
		return elect.NewTopology(nil, nil)
	default:
		return nil, fmt.Errorf("reading the topology: %w", err)
	}
}
