package main

import (
	"context"
	"errors"

	"github.com/pipit-fn/pipit/bench/internal/balancer"
)

// threeProviders is a site whose providers are all the one server, so that it costs
// the machine the same however the calls are shared out.
func threeProviders(address, function string, idempotent bool) balancer.Site {
	site := balancer.Site{Functions: []string{function}, Idempotent: idempotent}
	for _, name := range []string{"edge", "private", "public"} {
		site.Providers = append(site.Providers, balancer.Provider{Name: name, Address: address})
	}
	return site
}

// proxy compares the proxy's throughput with that of one nginx worker.
func (b bench) proxy(ctx context.Context) error {
	nginx, err := balancer.PlainNginx.Find(ctx)
	if err != nil {
		return skipError(err.Error())
	}
	binary, pipitErr := b.pipitBinary(ctx)
	bare, bareErr := b.bare(ctx)
	if err := errors.Join(pipitErr, bareErr); err != nil {
		return err
	}
	upstream, err := bare.Start(ctx)
	if err != nil {
		return err
	}
	defer upstream.Stop()
	for _, function := range []string{"idempotent", "plain"} {
		site := threeProviders(upstream.Address, function, function == "idempotent")
		ours := balancer.Pipit(binary).Server(b.dir, site)
		ours.Name = "proxy, " + function + " function"
		if err := b.throughput(ctx, ours, nginx.Server(b.dir, site), "/function/"+function); err != nil {
			return err
		}
	}
	return nil
}
