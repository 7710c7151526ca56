package proxy

import (
	"maps"
	"slices"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/learn"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Status is what the proxy knows now.
type Status struct {
	Calls    uint64 `json:"calls"`
	InFlight int    `json:"inFlight"`
	// Functions has the estimates of each that is listed or has been served.
	Functions map[string][]Estimate `json:"functions"`
	// FailuresInARow has, for each provider, the attempts that have failed there since it last served a call.
	FailuresInARow map[string]int64 `json:"failuresInARow"`
	// Learning is nil unless the proxy learns.
	Learning *Learning `json:"learning,omitempty"`
}

// Learning says what the proxy has learnt since it started.
type Learning = learn.Status

// Status returns it.
func (p *Proxy) Status() Status {
	p.mu.Lock()
	t := p.table.Load()
	s := Status{Calls: p.calls, InFlight: p.inFlight, Functions: map[string][]Estimate{}, FailuresInARow: map[string]int64{}}
	routes := slices.Collect(maps.Values(t.routes))
	p.mu.Unlock()
	for i := range t.upstreams {
		s.FailuresInARow[t.upstreams[i].Name] = t.upstreams[i].metrics.failures.Load()
	}
	for _, r := range routes { // calls go on in between
		p.mu.Lock()
		if now := p.now(); r.served > 0 || t.listed[r.Name] {
			for _, o := range r.dispatch.Observe(now) {
				e := t.estimate(&o)
				e.Ejected = r.dispatch.Ejected(now, o.Provider)
				s.Functions[r.Name] = append(s.Functions[r.Name], e.rounded())
			}
		}
		p.mu.Unlock()
	}
	if t.learner != nil {
		s.Learning = new(t.learner.Status())
	}
	return s
}

// Warm returns, for each node, the functions that the proxy takes to need no cold start there.
func (p *Proxy) Warm() map[string][]string {
	p.mu.Lock()
	t := p.table.Load()
	routes := maps.Clone(t.routes)
	p.mu.Unlock()
	warm := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(routes)) { // calls go on in between
		p.mu.Lock()
		for _, o := range routes[name].dispatch.Observe(p.now()) {
			if node := t.upstreams[o.Provider].node(); isWarm(&o) && !slices.Contains(warm[node], name) {
				warm[node] = append(warm[node], name)
			}
		}
		p.mu.Unlock()
	}
	return warm
}

func isWarm(o *policy.Option) bool { return o.Cold < 0.5 && o.Failure < 0.5 }
