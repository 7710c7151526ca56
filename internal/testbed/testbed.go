// Package testbed is Skylark's published testbed on loopback, and the experiments on it: seven
// satellites in a line and a cloud node, whose one link moves along them. Each node has
// its own Redis, Elect service and functions, and reaches the others over emulated links.
package testbed

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/netem"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/skylark"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// The nodes, by number. Each input begins at the head.
const (
	head       = 0
	satellites = 7
	cloud      = satellites
)

// names are also the nodes' addresses in keys.
var names = []string{"sat-1", "sat-2", "sat-3", "sat-4", "sat-5", "sat-6", "sat-7", "cloud"}

// Options adjust a [Testbed].
type Options struct {
	// Speed multiplies the links' bandwidth, and divides their delays, their lifetimes and the round-trip limit.
	Speed float64
	// RedisServer is the path of that program. Without one, each node's Redis is embedded.
	RedisServer string
	// ColdStart is how long a function's first call on a node waits.
	ColdStart time.Duration
	// Progress, if set, is told what is being measured.
	Progress func(what string)
	Logger   *slog.Logger
}

// Testbed is the nodes, running. It serves one experiment at a time.
type Testbed struct {
	Options
	network *netem.Network
	nodes   []*node
	// home keeps the entities' state, in the cloud. It also records the runs, as if beside each proxy.
	home *store

	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	closers []func()
}

type node struct {
	store    *store
	elect    *elect.Service
	electURL string
	// reach is how it reaches every node's Redis, and env what its functions are given.
	reach []string
	env   host.Env
}

// Start brings the nodes up. Close the testbed after use.
func Start(options Options) (_ *Testbed, err error) {
	t := &Testbed{Options: options, network: netem.New(len(names))}
	t.ctx, t.stop = context.WithCancel(context.Background())
	defer func() {
		if err != nil {
			t.Close()
		}
	}()
	t.running.Go(func() { t.network.Run(t.ctx) })
	if t.home, err = t.startStore(); err != nil {
		return nil, err
	}
	brokerAddress, err := t.serve(func(l net.Listener) { _ = listen.Serve(t.ctx, l, broker.New(broker.Options{})) })
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		n := &node{elect: elect.NewService(name, t.topology(t.links(0), time.Time{}), slog.New(slog.DiscardHandler))}
		address, err := t.serve(func(l net.Listener) { _ = listen.Serve(t.ctx, l, n.elect.Handler("")) })
		if n.electURL = "http://" + address; err != nil {
			return nil, err
		} else if n.store, err = t.startStore(); err != nil {
			return nil, err
		}
		t.nodes = append(t.nodes, n)
	}
	for i := range t.nodes {
		if err := t.connect(i, brokerAddress); err != nil {
			return nil, err
		}
	}
	t.setMoment(0)
	return t, nil
}

// connect gives a node its ways to the others' Redis, and to the home Redis and the broker in the cloud.
func (t *Testbed) connect(from int, brokerAddress string) error {
	n := t.nodes[from]
	for to, other := range t.nodes {
		address, err := t.relay(t.network, from, to, other.store.address)
		if err != nil {
			return err
		}
		n.reach = append(n.reach, names[to]+"="+other.store.url(address))
	}
	home, err := t.relay(t.network, from, cloud, t.home.address)
	if err != nil {
		return err
	}
	if brokerAddress, err = t.relay(t.network, from, cloud, brokerAddress); err != nil {
		return err
	}
	n.env, err = t.open(faasenv.Config{
		BrokerURL: "http://" + brokerAddress, RedisURL: t.home.url(home),
		Skylark: skylark.Config{Local: n.store.url(n.store.address), Address: names[from], Nodes: n.reach, Elect: n.electURL},
	})
	return err
}

func (t *Testbed) open(config faasenv.Config) (host.Env, error) {
	config.Timeout, config.Logger = callTimeout, t.Logger
	env, closeEnv, err := config.Open()
	if err == nil {
		t.closers = append(t.closers, closeEnv)
	}
	return env, err
}

// Close stops everything.
func (t *Testbed) Close() {
	for _, closer := range slices.Backward(t.closers) {
		closer()
	}
	t.stop()
	t.running.Wait()
}

// serve runs a server on a free port until the testbed closes, and returns its address.
func (t *Testbed) serve(server func(net.Listener)) (string, error) {
	listener, err := listen.Loopback()
	if err != nil {
		return "", fmt.Errorf("starting the testbed: %w", err)
	}
	t.running.Go(func() { server(listener) })
	return listener.Addr().String(), nil
}

// relay returns the address at which one node reaches a server on another.
func (t *Testbed) relay(network *netem.Network, from, to int, target string) (string, error) {
	if from == to {
		return target, nil
	}
	return t.serve(func(l net.Listener) { network.Relay(t.ctx, l, from, to, target) })
}

// repeat does something after each interval, until it is stopped.
func (t *Testbed) repeat(interval time.Duration, do func()) (stop func()) {
	ctx, cancel := context.WithCancel(t.ctx)
	var repeating sync.WaitGroup
	repeating.Go(func() {
		for backoff.Sleep(ctx, interval) {
			do()
		}
	})
	return func() {
		cancel()
		repeating.Wait()
	}
}

func (t *Testbed) progress(format string, args ...any) {
	if t.Progress != nil {
		t.Progress(fmt.Sprintf(format, args...))
	}
}
