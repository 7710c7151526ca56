package proxy

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/common/expfmt"
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/telemetry"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// metrics have labels only from the configuration, so callers cannot add to them.
type metrics struct {
	registry                 *prometheus.Registry
	calls, attempts          *prometheus.CounterVec
	callSeconds, tookSeconds *prometheus.HistogramVec
	unlisted                 *functionMetrics
	// providers outlast a reload. The proxy's lock guards the map.
	providers map[string]*providerMetrics
	runs      *flow.Metrics
}

func newMetrics(p *Proxy) *metrics {
	m := &metrics{registry: telemetry.NewRegistry(p.tracer, p.measure), providers: map[string]*providerMetrics{}}
	with := promauto.With(m.registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	m.calls = counter("pipit_proxy_calls_total", "Calls, by how they ended.", "function", "outcome")
	m.attempts = counter("pipit_proxy_attempts_total", "Attempts, by why they were made and how they ended.", "provider", "reason", "outcome")
	m.callSeconds = telemetry.Seconds("pipit_proxy_call_seconds", "The time until a call's answer.", "function")
	m.tookSeconds = telemetry.Seconds("pipit_proxy_attempt_seconds", "The time of an attempt that succeeded.", "provider")
	m.registry.MustRegister(m.callSeconds, m.tookSeconds)
	m.runs = flow.NewMetrics(m.registry)
	m.unlisted = m.function("(unlisted)")
	return m
}

// measure adds what is known of the providers now.
func (p *Proxy) measure(s telemetry.Scrape) {
	p.mu.Lock()
	t, inFlight, now := p.table.Load(), p.inFlight, p.now()
	ejected := make([]float64, len(t.upstreams))
	for _, r := range t.routes {
		for i := range ejected {
			if (r.served > 0 || t.listed[r.Name]) && r.dispatch.Ejected(now, i) {
				ejected[i]++
			}
		}
	}
	p.mu.Unlock()
	s.Gauge("pipit_proxy_calls_in_flight", "Calls that have no answer yet.", float64(inFlight))
	for i, functions := range ejected {
		u := &t.upstreams[i]
		s := s.With("provider", u.Name)
		s.Gauge("pipit_proxy_ejected", "Functions for which the provider is ejected.", functions)
		s.Gauge("pipit_proxy_failures_in_a_row", "Attempts that have failed there since it last served a call.", float64(u.metrics.failures.Load()))
	}
}

// forget drops the series of the functions and providers that a new table lacks.
func (m *metrics) forget(old, t *table) {
	for name := range old.listed {
		if labels := (prometheus.Labels{"function": name}); !t.listed[name] {
			m.calls.DeletePartialMatch(labels)
			m.callSeconds.Delete(labels)
		}
	}
	for _, p := range old.Providers {
		if labels := (prometheus.Labels{"provider": p.Name}); !slices.ContainsFunc(t.Providers, func(kept provider.Config) bool { return kept.Name == p.Name }) {
			m.attempts.DeletePartialMatch(labels)
			m.tookSeconds.Delete(labels)
			delete(m.providers, p.Name)
		}
	}
}

// Metrics returns the proxy's, for a program that serves them with its own.
func (p *Proxy) Metrics() prometheus.Gatherer { return p.metrics.registry }

func (m *metrics) handle(rc *fasthttp.RequestCtx) {
	families, err := m.registry.Gather()
	format := expfmt.NewFormat(expfmt.TypeTextPlain)
	rc.SetContentType(string(format))
	encoder := expfmt.NewEncoder(rc, format)
	for i := 0; i < len(families) && err == nil; i++ {
		err = encoder.Encode(families[i])
	}
	if err != nil {
		workload.Fail(rc, fasthttp.StatusInternalServerError, err.Error())
	}
}

type functionMetrics struct {
	calls   [len(outcomeNames)]prometheus.Counter
	seconds prometheus.Observer
}

func (m *metrics) function(name string) *functionMetrics {
	f := &functionMetrics{seconds: m.callSeconds.WithLabelValues(name)}
	for kind, outcome := range outcomeNames {
		f.calls[kind] = m.calls.WithLabelValues(name, outcome)
	}
	return f
}

func (f *functionMetrics) observe(kind outcomeKind, took time.Duration) {
	f.calls[kind].Inc()
	f.seconds.Observe(took.Seconds())
}

type providerMetrics struct {
	attempts [dispatch.WarmUp + 1][outcomeRefused]prometheus.Counter
	seconds  prometheus.Observer
	loggedAt atomic.Int64
	// failures counts those in a row, of any function. Unlike an estimate, it does not fade while the provider is passed over.
	failures atomic.Int64
}

func (m *metrics) provider(name string) *providerMetrics {
	if p := m.providers[name]; p != nil {
		return p
	}
	p := &providerMetrics{seconds: m.tookSeconds.WithLabelValues(name)}
	m.providers[name] = p
	for reason := dispatch.First; reason <= dispatch.WarmUp; reason++ {
		for kind := range outcomeRefused {
			p.attempts[reason][kind] = m.attempts.WithLabelValues(name, reason.String(), outcomeNames[kind])
		}
	}
	return p
}

func (p *providerMetrics) observe(reason dispatch.Reason, kind outcomeKind, took time.Duration) {
	switch p.attempts[reason][kind].Inc(); {
	case kind == outcomeFailed || kind == outcomeNotRun:
		p.failures.Add(1)
	case reason == dispatch.WarmUp: // no handler has run
	case kind == outcomeOK:
		p.seconds.Observe(took.Seconds())
		p.failures.Store(0)
	case kind == outcomeRejected:
		p.failures.Store(0)
	}
}

// mayLog allows a line a second about the provider's failures, however many functions they strike.
func (p *providerMetrics) mayLog(now time.Duration) bool {
	last := p.loggedAt.Load()
	return (last == 0 || now-time.Duration(last) >= time.Second) && p.loggedAt.CompareAndSwap(last, int64(now))
}
