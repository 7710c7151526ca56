package proxy

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/learn"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// maxUnlisted bounds the routes of functions that the configuration does not
// list, since callers can make up names.
const maxUnlisted = 1024

// table is one configuration, ready to route by. A call keeps the one that it began with.
type table struct {
	Config
	budgets   dispatch.Budgets
	upstreams []upstream
	listed    map[string]bool
	learner   *learn.Learner // nil unless it learns
	runner    *flow.Runner   // nil unless there are workflows, or have been

	// The proxy's lock guards these.
	site     *dispatch.Site
	routes   map[string]*route
	unlisted map[string]*route
}

// upstream is a provider in a table.
type upstream struct {
	provider.Config
	client  *remote.Client
	metrics *providerMetrics
}

// openTable does what can fail or take long. It connects to nothing.
func openTable(config Config) (_ *table, err error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	t := &table{Config: config, listed: map[string]bool{}}
	t.MaxInFlight = cmp.Or(t.MaxInFlight, defaultMaxInFlight)
	if t.budgets, err = config.Budgets.resolve(); err != nil {
		return nil, fmt.Errorf("the budget %w", err)
	}
	if t.Policy == nil {
		if t.Policy, err = policy.Shipped(policy.Extended); err != nil {
			return nil, err
		}
	}
	for _, p := range config.Providers {
		client, err := remote.Open(p)
		if err != nil {
			return nil, err
		}
		t.upstreams = append(t.upstreams, upstream{Config: p, client: client})
	}
	for _, f := range config.Functions {
		switch t.listed[f.Name] = true; {
		case t.allowed(f) != 0:
		case f.Label == policy.EdgeOnly:
			return nil, fmt.Errorf("the function %s is edge-only, but no provider that serves it has edge: true", f.Name)
		default:
			return nil, fmt.Errorf("no provider has a URL for the function %s", f.Name)
		}
	}
	return t, nil
}

// allowed returns the only providers that a function's attempts may go to, for whatever reason.
func (t *table) allowed(f Function) (allowed dispatch.Set) {
	for i := range t.upstreams {
		if u := &t.upstreams[i]; u.client.Serves(f.Name) && (u.Edge || f.Label != policy.EdgeOnly) {
			allowed = allowed.With(i)
		}
	}
	return allowed
}

// succeed takes over what an earlier table has learnt, if there is one.
func (t *table) succeed(old *table, m *metrics) {
	var described []dispatch.Provider
	for i := range t.upstreams {
		u := &t.upstreams[i]
		u.metrics = m.provider(u.Name)
		described = append(described, dispatch.Provider{
			Key: u.key(), KeepWarm: u.KeepWarm, Price: u.Price, MaxInFlight: cmp.Or(u.MaxInFlight, remote.DefaultMaxInFlight),
			InstancePerCall: u.Kind == provider.Lambda, Wakeable: u.client.WarmPath() != "",
		})
	}
	if old == nil {
		old = new(table)
	}
	chooser := t.Policy
	if t.learner != nil {
		chooser = t.learner
	}
	t.site = dispatch.NewSite(described, chooser, t.budgets, rand.Uint64(), old.site)
	t.routes, t.unlisted = map[string]*route{}, map[string]*route{}
	for _, f := range t.Functions {
		t.routes[f.Name] = t.newRoute(f, m.function(f.Name), old)
	}
	m.forget(old, t)
	for name := range old.routes {
		if t.routes[name] == nil && len(t.unlisted) < maxUnlisted {
			t.addUnlisted(name, m, old)
		}
	}
}

// bar keeps a call that began under an earlier table at the edge, if this one says so.
func (t *table) bar(c *call) {
	if r := t.routes[c.route.Name]; r == nil || r.Label != policy.EdgeOnly {
		return
	}
	for i := range c.table.upstreams {
		if j := t.site.Place(c.table.site, i); j < 0 || !t.upstreams[j].Edge {
			c.dispatch.Bar(i)
		}
	}
}

func (u *upstream) node() string { return cmp.Or(u.Node, u.Name) }

// key is the same for as long as the provider is the same place.
func (u *upstream) key() string {
	return fmt.Sprintf("%q %q %q %q %q %q", u.Name, u.Kind, u.URL, u.URLs, u.Host, u.Namespace)
}

// route returns a function's, which is new if the name is.
func (t *table) route(name string, m *metrics) *route {
	if r := t.routes[name]; r != nil {
		return r
	}
	if len(t.unlisted) >= maxUnlisted {
		t.evict()
	}
	return t.addUnlisted(name, m, new(table))
}

func (t *table) addUnlisted(name string, m *metrics, old *table) *route {
	r := t.newRoute(Function{Name: name}, m.unlisted, old)
	t.routes[name], t.unlisted[name] = r, r
	return r
}

// evict forgets the least used of a few routes, so that a flood of made-up names spares those in use.
func (t *table) evict() {
	const sample = 8
	worth := func(r *route) time.Duration { return r.usedAt + time.Duration(min(r.served, 600))*time.Second }
	var least *route
	looked := 0
	for _, r := range t.unlisted {
		if least == nil || worth(r) < worth(least) {
			least = r
		}
		if looked++; looked == sample {
			break
		}
	}
	delete(t.unlisted, least.Name)
	delete(t.routes, least.Name)
}

func (t *table) close() {
	for i := range t.upstreams {
		t.upstreams[i].client.Close()
	}
}
