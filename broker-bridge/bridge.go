// Package bridge turns an NGSI-LD broker's notifications into function calls.
//
// It keeps a subscription for each trigger, stores each notification's events before it
// answers, and calls the trigger's function through the proxy: in order for each entity,
// at least once, and with an Idempotency-Key that gives a repeat no second effect. What the
// broker does not notify, it fetches from the gateway that wrote it.
//
// A [route] is a trigger at work, and a [source] one entity of it. A source has two streams
// in the spool: the events that are in order, which its [lane] delivers, and those that came
// early, which wait while [Bridge.fill] deals with the gap before them.
package bridge

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/internal/telemetry"
	"github.com/pipit-fn/pipit/runtime/host/secure"
)

// lastCalls is how long a stopped bridge waits for the calls under way.
const lastCalls = 5 * time.Second

// Bridge serves a fixed set of triggers.
type Bridge struct {
	config   Config
	secret   string
	routes   map[string]*route // by subscription id
	gateways *gateways
	crew     crew
	metrics  prometheus.Gatherer
	ready    telemetry.Readiness
	// subscribed is closed when unsubscribed reaches zero.
	subscribed   chan struct{}
	unsubscribed atomic.Int64
	// hangUp ends the calls that outlast a stop.
	hangUp context.CancelFunc
	// earlyBytes is the size of all the events that wait behind a gap.
	earlyBytes atomic.Int64
	// unread and stray count the notifications that were refused before they had a trigger. Anyone can send the former.
	unread, stray atomic.Int64

	// Open sets these.
	opened   time.Time
	spool    *spool.Spool
	letters  *letterbox
	manifest *manifest

	mu      sync.Mutex
	sources map[sourceID]*source
	lanes   map[laneID]*lane
	// parked holds the streams in which events wait for a trigger that is no longer configured.
	parked map[string][]string
}

// New checks the configuration. It reads the CA, and touches nothing else on disk or the network.
func New(config Config) (*Bridge, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	trust, err := secure.Trust(config.CAFile)
	if err != nil {
		return nil, err
	}
	config.trust = trust
	config.Logger, config.Triggers = cmp.Or(config.Logger, slog.Default()), slices.Clone(config.Triggers)
	config.URL, config.ProxyURL = strings.TrimRight(config.URL, "/"), strings.TrimRight(config.ProxyURL, "/")
	config.Spool.Size = cmp.Or(config.Spool.Size, spool.DefaultSize)
	calls, hangUp := context.WithCancel(context.Background())
	b := &Bridge{
		config: config, secret: subscriber.Secret(config.Token), gateways: newGateways(config),
		subscribed: make(chan struct{}), hangUp: hangUp,
		routes: map[string]*route{}, sources: map[sourceID]*source{}, lanes: map[laneID]*lane{}, parked: map[string][]string{},
	}
	for _, t := range config.Triggers {
		b.routes[subscriptionID(t.Name)] = newRoute(calls, t, config)
	}
	b.unsubscribed.Store(int64(len(b.routes)))
	b.metrics = b.newMetrics()
	return b, nil
}

// Open locks the bridge's folder, and takes up what is stored there. Every method but
// Handler and Subscribed needs it to have succeeded, as does any request but a probe.
func (b *Bridge) Open() (err error) {
	dir := filepath.Join(b.config.Data, "bridge")
	b.opened = time.Now()
	if b.spool, err = spool.Open(filepath.Join(dir, "spool"), spool.Options{Limits: b.config.Spool, Logger: b.config.Logger}); err != nil {
		return err
	}
	if b.letters, err = openLetterbox(filepath.Join(dir, "letters"), b.config.Logger); err != nil {
		return errors.Join(err, b.spool.Close())
	}
	if err := b.restore(); err != nil {
		return errors.Join(err, b.Close())
	}
	return nil
}

// Close releases the folder, once Run has returned and the handler is no longer served.
func (b *Bridge) Close() error {
	b.hangUp()
	return errors.Join(b.spool.Close(), b.letters.spool.Close())
}

// Handler serves POST /notify, /healthz and /readyz, and to callers with the token /status, /metrics, /letters and /removed.
func (b *Bridge) Handler() http.Handler {
	mux := listen.Routes(b.config.Token, b.Status)
	telemetry.AddRoutes(mux, b.metrics, b.ready.Check)
	mux.Open("POST /notify", http.HandlerFunc(b.notify))
	b.addOperatorRoutes(mux)
	return mux
}

// Subscribed is closed once every trigger has had its subscription in force.
func (b *Bridge) Subscribed() <-chan struct{} { return b.subscribed }

// Run delivers events and keeps the subscriptions until ctx ends, waiting out whatever is down.
// It then gives the calls under way a few seconds; the rest stay in the spool. Call it once.
func (b *Bridge) Run(ctx context.Context) error {
	b.crew.begin(ctx)
	b.ready.Until(ctx)
	for _, s := range b.allSources() {
		s.mu.Lock()
		b.wake(s)
		s.mu.Unlock()
	}
	for _, g := range b.gateways.all {
		b.crew.run(func(ctx context.Context) { b.gateways.poll(ctx, g) })
		b.crew.run(func(ctx context.Context) { b.sweep(ctx, g) })
	}
	for _, r := range b.routes {
		b.crew.run(func(ctx context.Context) { b.keepSubscription(ctx, r) })
		b.crew.run(func(ctx context.Context) { b.keepUp(ctx, r) })
		if r.RemindAfter > 0 {
			b.crew.run(func(ctx context.Context) { b.remind(ctx, r) })
		}
	}
	b.crew.run(b.prune)
	b.crew.run(b.warnOfParked)

	<-ctx.Done()
	grace, cancel := backoff.Linger(ctx, lastCalls)
	defer cancel()
	context.AfterFunc(grace, b.hangUp)
	b.crew.end()
	if queued := b.Status().Queued(); queued > 0 {
		b.config.Logger.Info("events stay in the spool until the next start", "events", queued)
	}
	return nil
}
