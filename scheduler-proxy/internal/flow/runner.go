package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/skylark"
)

// State says where runs are recorded, and how their state is reached to clean it up.
type State struct {
	// Redis is the URL of the one that all replicas of the proxy share.
	Redis string `yaml:"redis"`
	// Elect is the URL of an Elect service. Without one, functions are placed without regard to their state.
	Elect string `yaml:"elect"`
	// Node is the proxy's name in the topology. The default is that of Elect's own.
	Node string `yaml:"node"`
	// Address is Redis's name in keys, if functions store state there and know it by another.
	Address string `yaml:"address"`
	// Nodes are storage nodes, each a URL or ADDRESS=URL. Those that Elect lists need be here only for a login of their own.
	Nodes []string    `yaml:"nodes"`
	TLS   skylark.TLS `yaml:"tls"`
}

// Skylark returns how a client reaches the nodes.
func (s State) Skylark(token string) skylark.Config {
	return skylark.Config{Local: s.Redis, Address: s.Address, Nodes: s.Nodes, TLS: s.TLS, Elect: s.Elect, Token: token, Head: s.Node}
}

// Config is what a [Runner] needs.
type Config struct {
	State State
	// Token is sent to Elect.
	Token     string
	Scheduler Scheduler
	Logger    *slog.Logger
	Tracer    *trace.Tracer
	Metrics   *Metrics
	// Lease is how long a run waits for a proxy that has died. The default is 4 seconds.
	Lease time.Duration
}

// Runner runs workflows. It is safe for concurrent use.
type Runner struct {
	scheduler Scheduler
	ledger    ledger
	state     *skylark.Client
	atlas     *atlas
	lease     time.Duration
	logger    *slog.Logger
	tracer    *trace.Tracer
	metrics   *Metrics
	busy      sync.WaitGroup

	mu        sync.Mutex
	workflows map[string]*definition
	limit     int
	underWay  int
	closed    bool
}

// Open checks the configuration, and connects to nothing.
func Open(config Config) (*Runner, error) {
	if config.State.Redis == "" {
		return nil, errors.New("workflows need a Redis to record their runs; set state.redis")
	}
	options, err := skylark.RedisOptions(config.State.Redis, config.State.TLS)
	if err != nil {
		return nil, err
	}
	atlas, err := newAtlas(config)
	if err != nil {
		return nil, err
	}
	state, err := skylark.Open(config.State.Skylark(config.Token))
	if err != nil {
		return nil, err
	}
	return &Runner{
		scheduler: config.Scheduler, ledger: ledger{redis.NewClient(options)}, state: state, atlas: atlas,
		lease: cmp.Or(config.Lease, 4*time.Second), logger: config.Logger, tracer: config.Tracer, metrics: config.Metrics,
	}, nil
}

// Configure replaces the workflows, which must be valid, and the limit on runs at once. Runs under way finish as they began.
func (r *Runner) Configure(workflows []Workflow, limit int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	next := map[string]*definition{}
	for _, w := range workflows {
		next[w.Name] = define(w, r.workflows[w.Name])
	}
	r.metrics.configure(r.workflows, next)
	r.workflows, r.limit = next, limit
}

// Close waits for the runs under way and their clean-up, and closes the connections.
func (r *Runner) Close() {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.busy.Wait()
	r.state.Close()
	r.atlas.close()
	_ = r.ledger.redis.Close() // fails only if already closed
}

func (r *Runner) definition(workflow string) *definition {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.workflows[workflow]
}

// enter makes room for a run. leave must follow.
func (r *Runner) enter() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return &Error{http.StatusServiceUnavailable, true, errors.New("the proxy is stopping, or changing its Redis")}
	} else if r.underWay >= r.limit {
		return &Error{http.StatusTooManyRequests, true, fmt.Errorf("the proxy is serving its limit of %d runs (proxy.maxInFlight)", r.limit)}
	}
	r.underWay++
	r.metrics.underWay.Inc()
	r.busy.Add(1)
	return nil
}

func (r *Runner) leave() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.underWay--
	r.metrics.underWay.Dec()
	r.busy.Done()
}

// Execute takes a run to its end: from the start, from where it stopped, or by waiting for the
// proxy that has it. A failure is an [*Error], and comes with as much of the run as is known.
func (r *Runner) Execute(ctx context.Context, request Request) (Run, error) {
	w := r.definition(request.Workflow)
	if w == nil {
		return Run{}, &Error{http.StatusNotFound, true, fmt.Errorf("no workflow is named %q; add it under workflows", request.Workflow)}
	} else if err := request.check(); err != nil {
		return Run{}, &Error{http.StatusBadRequest, true, err}
	} else if err := r.enter(); err != nil {
		return Run{}, err
	}
	defer r.leave()
	ctx, cancel := context.WithTimeout(ctx, w.Timeout)
	defer cancel()
	id, holder, notRun := request.id(), rand.Text(), true
	for pause := 10 * time.Millisecond; ; pause = min(2*pause, r.lease/8) {
		if stored, err := r.ledger.read(ctx, id); err == nil && len(stored) == 1 && stored[0].Status.succeeded() {
			stored[0].Replayed = true
			return stored[0], nil
		}
		rec, claimed, err := r.ledger.claim(ctx, id, holder, r.lease)
		if err != nil {
			return Run{ID: id}, &Error{http.StatusServiceUnavailable, notRun, err}
		}
		if notRun = false; claimed {
			run, err := r.take(ctx, w, r.hold(id, holder), rec, &request)
			if !errors.Is(err, errTakenOver) {
				return run, err
			}
			holder = rand.Text()
		}
		if !backoff.Sleep(ctx, pause) {
			return Run{ID: id}, &Error{http.StatusGatewayTimeout, false, fmt.Errorf("the run is still under way elsewhere: %w", ctx.Err())}
		}
	}
}

// Run reads one back.
func (r *Runner) Run(ctx context.Context, id string) (_ Run, found bool, _ error) {
	runs, err := r.ledger.read(ctx, id)
	if len(runs) == 0 {
		return Run{}, false, err
	}
	return runs[0], true, nil
}

// Runs reads a workflow's latest back, the newest first and without their outputs.
func (r *Runner) Runs(ctx context.Context, workflow string) ([]Run, error) {
	runs, err := r.ledger.latest(ctx, workflow)
	for i := range runs {
		runs[i].Output = nil
	}
	return runs, err
}
