// Package gateway carries machines' samples from OPC UA to an NGSI-LD broker, and commands back.
//
// It subscribes to each machine's sensors, cuts their changes into aligned windows
// (see [ngsild.Window]), and stores each set of windows in a spool before it acknowledges
// them. From there they are upserted in order, as one write of the machine's entity,
// and stay for a while for a bridge that missed them. It must be that entity's only writer.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/telemetry"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// lastWrites is how long a stopped gateway goes on writing to a broker that answers.
const lastWrites = 3 * time.Second

// Gateway serves a fixed set of machines.
type Gateway struct {
	config Config
	// commands is nil unless a machine lists some.
	commands *command.Service

	spool     *spool.Spool
	forwarder *forwarder
	// damaged is set if numbers in the spool may have been given out and lost.
	damaged bool
	ready   telemetry.Readiness

	// changing is held throughout a change of the subscriptions.
	changing sync.Mutex
	mu       sync.Mutex
	jobs     []*job
	added    []subscription
	// running is nil before and after Run.
	running context.Context
}

// job is a feed, and its goroutine once that is started.
type job struct {
	*feed
	stop func() error
}

// Folder is the gateway's own, under the folder of --data.
func Folder(data string) string { return filepath.Join(data, "gateway") }

// New checks the configuration. It touches neither the disk nor the network.
func New(config Config) (*Gateway, error) {
	switch {
	case len(config.Machines) == 0:
		return nil, errors.New("no machine is configured; add one under machines")
	case config.Broker == nil:
		return nil, ngsild.ErrNoBroker
	case config.Data == "":
		return nil, errors.New("the gateway needs a folder for its data")
	}
	if err := config.Validate(); err != nil {
		return nil, fmt.Errorf("gateway: %w", err)
	}
	config.Logger, config.Data = cmp.Or(config.Logger, slog.Default()), Folder(config.Data)
	commands := command.Config{Broker: config.Broker, URL: config.URL, Token: config.Token, Data: filepath.Join(config.Data, "commands"), Logger: config.Logger, Tracer: config.Tracer}
	seen := map[string]bool{}
	for _, m := range config.Machines {
		err := m.Validate()
		if err == nil {
			err = config.admit(m)
		}
		if err != nil {
			return nil, fmt.Errorf("machine %s: %w", m.Entity, err)
		}
		if seen[m.Entity] {
			return nil, fmt.Errorf("two machines have the entity %s, and would overwrite each other", m.Entity)
		}
		if seen[m.Entity] = true; len(m.Commands) > 0 {
			commands.Machines = append(commands.Machines, command.Machine{Entity: m.Entity, Server: m.server(config.Data, config.Logger), Commands: m.Commands})
		}
	}
	g := &Gateway{config: config}
	if len(commands.Machines) == 0 {
		return g, nil
	}
	var err error
	g.commands, err = command.New(commands)
	return g, err
}

// Open reads what an earlier gateway has stored, and locks its folder until [Gateway.Close].
// It must come before all other methods but Handler, and before any request but a probe.
func (g *Gateway) Open() (err error) {
	c := g.config
	g.spool, err = spool.Open(filepath.Join(c.Data, "spool"), spool.Options{Limits: c.Spool, Keep: cmp.Or(c.Keep, defaultKeep), Logger: c.Logger})
	if err != nil {
		return err
	}
	g.damaged = g.spool.Status().Damage != ""
	g.forwarder = &forwarder{
		spool: g.spool, broker: c.Broker, limit: int(c.maxRequest()), logger: c.Logger, tracer: c.Tracer,
		outlets: map[string]*outlet{}, signal: make(chan struct{}, 1),
	}
	if err = g.openFeeds(); err == nil && g.commands != nil {
		err = g.commands.Open()
	}
	if err != nil {
		return errors.Join(err, g.spool.Close())
	}
	return nil
}

func (g *Gateway) openFeeds() (err error) {
	if err := g.forwarder.load(); err != nil {
		return err
	}
	if g.damaged {
		g.forwarder.renew()
	}
	if g.added, err = loadSubscriptions(g.config.Data); err != nil {
		return err
	}
	machines := slices.Clone(g.config.Machines)
	for _, s := range g.added {
		if m, err := g.machineOf(s); err == nil {
			machines = append(machines, m)
		} else {
			g.config.Logger.Warn("a subscription is kept, but cannot run", "subscription", s.Name, "error", err)
		}
	}
	for _, m := range machines {
		f, err := g.openFeed(m)
		if err != nil {
			return fmt.Errorf("machine %s: %w", m.Entity, err)
		}
		g.jobs = append(g.jobs, &job{feed: f})
	}
	return nil
}

func (g *Gateway) openFeed(m Machine) (*feed, error) {
	o, e := g.forwarder.attach(m)
	f := newFeed(m, g.config, g.spool, o, e, g.config.Logger.With("machine", m.Entity))
	switch stream := g.spool.Stream(e.stream); {
	case stream.State != nil:
		return f, f.restore(stream.State)
	case g.damaged:
		f.cause = causeDamage
	case e.generation > 1:
		f.cause = causeChange
	}
	return f, nil
}

// Close unlocks the folder. It comes after Run, and after the handler's last request.
func (g *Gateway) Close() error {
	err := g.spool.Close()
	if g.commands != nil {
		err = errors.Join(err, g.commands.Close())
	}
	return err
}

// Run serves the machines until ctx ends, waiting out any that is off and a broker that is
// down. It then stores a last, short window. What the broker has not taken stays in the spool. Call it once.
func (g *Gateway) Run(ctx context.Context) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	g.ready.Until(ctx)
	forwarding, stopForwarding := context.WithCancel(context.WithoutCancel(ctx))
	var beside sync.WaitGroup
	var commandsErr error
	beside.Go(func() { g.forwarder.run(forwarding) })
	if g.commands != nil {
		beside.Go(func() { commandsErr = g.commands.Run(ctx); fail() })
	}
	err := g.runFeeds(ctx)
	for limit := time.Now().Add(lastWrites); !g.forwarder.idle() && g.forwarder.failures.Load() == 0 && time.Now().Before(limit); {
		backoff.Sleep(forwarding, 2*time.Millisecond)
	}
	stopForwarding()
	beside.Wait()
	if left := g.spool.Status().Waiting; left > 0 {
		g.config.Logger.Info("windows wait in the spool for the next start", "windows", left)
	}
	return errors.Join(err, commandsErr)
}

func (g *Gateway) runFeeds(ctx context.Context) error {
	g.changing.Lock()
	g.running = ctx
	for _, j := range g.jobs {
		j.start(ctx)
	}
	g.changing.Unlock()
	<-ctx.Done()
	g.changing.Lock()
	defer g.changing.Unlock()
	var errs []error
	for _, j := range g.jobs {
		errs = append(errs, j.stop())
	}
	g.running = nil
	return errors.Join(errs...)
}

func (j *job) start(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan error, 1)
	go func() { done <- j.run(ctx) }()
	j.stop = sync.OnceValue(func() error { cancel(); return <-done })
}
