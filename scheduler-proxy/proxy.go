// Package proxy sends each call of a function to the provider that a policy, by default
// the DQN, expects to serve it best. [Proxy.Serve] takes calls over HTTP, and [Proxy.Invoke]
// from within a program. [Proxy.Execute] runs a workflow, whose steps are placed together with their state.
//
// When a provider fails, the call goes to another: always if the handler cannot
// have run, and otherwise only if the function is idempotent.
package proxy

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/learn"
)

// Proxy routes calls. It is safe for concurrent use.
type Proxy struct {
	logger  *slog.Logger
	tracer  *trace.Tracer
	metrics *metrics
	began   time.Time
	// table changes only under mu.
	table atomic.Pointer[table]
	// reloading puts reloads in order, and reloaded wakes Run after one.
	reloading sync.Mutex
	reloaded  chan struct{}
	// stopping is set once Serve's context has ended.
	stopping atomic.Bool

	// mu guards all that is learnt of providers. A decision holds it for about a microsecond.
	mu       sync.Mutex
	inFlight int
	calls    uint64
	journal  journal
}

// New checks the configuration and reads the files that it names. It connects to nothing.
func New(config Config) (*Proxy, error) {
	p := &Proxy{logger: cmp.Or(config.Logger, slog.Default()), tracer: config.Tracer, began: time.Now(), reloaded: make(chan struct{}, 1)}
	p.metrics = newMetrics(p)
	if err := p.Reload(config); err != nil {
		return nil, err
	}
	return p, nil
}

// Reload replaces the configuration, unless the new one is wrong. Calls under way finish as
// they began, and what is known of the providers and functions that remain is kept.
func (p *Proxy) Reload(config Config) error {
	p.reloading.Lock()
	defer p.reloading.Unlock()
	old := p.table.Load()
	t, err := openTable(config)
	if err == nil && config.Learn {
		var previous *learn.Learner
		if old != nil {
			previous = old.learner
		}
		t.learner, err = learn.Open(learn.Config{Base: t.Policy, Dir: config.Data, Logger: p.logger}, previous)
	}
	if err == nil {
		err = p.openRunner(t, old)
	}
	if err != nil {
		return err
	}
	if t.runner != nil {
		t.runner.Configure(t.Workflows, t.MaxInFlight)
	}
	p.mu.Lock()
	t.succeed(old, p.metrics)
	p.table.Store(t)
	p.mu.Unlock()
	if old != nil {
		if old.close(); old.runner != nil && old.runner != t.runner {
			go old.runner.Close()
		}
		select {
		case p.reloaded <- struct{}{}:
		default:
		}
	}
	return nil
}

// Run does the proxy's own work until ctx ends: it asks the platforms for warmth and load, takes
// up runs that have stopped, and learns if it is to. Then it waits for the runs under way, and closes
// the idle connections. [Proxy.Serve] does this itself.
func (p *Proxy) Run(ctx context.Context) {
	var learner *learn.Learner
	var runner *flow.Runner
	stopLearning, stopAdopting := func() {}, func() {}
	for ctx.Err() == nil {
		t := p.table.Load()
		if t.learner != learner { // a round outlasts a reload
			stopLearning()
			if learner = t.learner; learner != nil {
				stopLearning = beside(ctx, learner.Run)
			}
		}
		if t.runner != runner { // and so does a run
			stopAdopting()
			if runner = t.runner; runner != nil {
				stopAdopting = beside(ctx, runner.Adopt)
			}
		}
		var watchers []func(context.Context)
		for i := range t.upstreams {
			watchers = append(watchers, func(ctx context.Context) { p.watch(ctx, t, i) })
		}
		stopWatching := beside(ctx, watchers...)
		select {
		case <-p.reloaded:
		case <-ctx.Done():
		}
		stopWatching()
	}
	stopLearning()
	stopAdopting()
	t := p.table.Load()
	if t.runner != nil {
		t.runner.Close()
	}
	t.close()
}

// beside starts some work, and returns a function that stops it and waits for that.
func beside(ctx context.Context, work ...func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, w := range work {
		running.Go(func() { w(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// now is the time that package dispatch is given.
func (p *Proxy) now() time.Duration { return time.Since(p.began) }
