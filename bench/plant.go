package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/process"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/listen"
)

// plant is the processes and servers of a site, which last as long as the context that they are started with.
type plant struct {
	bench
	data    string
	parts   map[string]*process.Running
	running sync.WaitGroup
}

func (b bench) newPlant(name string) plant {
	return plant{bench: b, data: filepath.Join(b.dir, name), parts: map[string]*process.Running{}}
}

// startServices adds each one's URL to the configuration of the next.
func (p *plant) startServices(ctx context.Context, config string) error {
	pipit, err := p.pipitBinary(ctx)
	if err != nil {
		return err
	}
	for _, service := range []string{"proxy", "gateway", "bridge"} {
		path := p.data + "-" + service + ".yaml"
		own := config
		if service == "gateway" {
			own += fmt.Sprintf("gateway: {keep: %s}\n", p.keep)
		}
		if err := os.WriteFile(path, []byte(own), 0o600); err != nil {
			return err
		}
		r, err := p.launch(ctx, process.Server{Name: service, Ready: "/healthz", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
			cmd := exec.CommandContext(ctx, pipit, service, "--config", path, "--listen", address, "--data", p.data)
			cmd.Env = []string{} // no token, and no HTTP proxy
			return cmd, nil
		}})
		if err != nil {
			return err
		}
		config += fmt.Sprintf("%s: {url: %q}\n", service, r.URL)
	}
	backoff.Sleep(ctx, time.Second) // for the subscriptions
	return ctx.Err()
}

// startRedis syncs each write, as the deployment files have it do.
func (p *plant) startRedis(ctx context.Context) (address string, _ error) {
	r, err := p.launch(ctx, process.Server{Name: "redis", Command: func(ctx context.Context, address string) (*exec.Cmd, error) {
		host, port, _ := net.SplitHostPort(address)
		return exec.CommandContext(ctx, "redis-server", "--bind", host, "--port", port, "--dir", p.data,
			"--appendonly", "yes", "--appendfsync", "always", "--save", ""), os.MkdirAll(p.data, 0o700)
	}})
	if err != nil {
		return "", err
	}
	return r.Address, nil
}

func (p *plant) launch(ctx context.Context, s process.Server) (*process.Running, error) {
	r, err := s.Start(ctx)
	if err == nil {
		p.parts[s.Name] = r
		p.running.Go(func() { <-ctx.Done(); r.Stop() })
	}
	return r, err
}

// failure says which processes have ended.
func (p *plant) failure() (err error) {
	for _, r := range p.parts {
		err = errors.Join(err, r.Err())
	}
	return err
}

func (p *plant) serve(ctx context.Context, server func(context.Context, net.Listener) error) (address string, _ error) {
	listener, err := listen.Loopback()
	if err != nil {
		return "", err
	}
	p.running.Go(func() { _ = server(ctx, listener) }) // a failure shows as missing commands
	return listener.Addr().String(), nil
}
