package proxy

import (
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// maxUnlisted bounds the routes of functions that the configuration does not
// list, since callers can make up names.
const maxUnlisted = 1024

// notDeployed are a platform's answers for a function that it lacks or guards.
var notDeployed = []int{http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound}

// routes holds what is known about each function.
type routes struct {
	config Config
	began  time.Time
	listed map[string]*route

	mu       sync.Mutex
	unlisted map[string]*route
}

// route follows one function on every provider.
type route struct {
	Function
	policy policy.Policy
	began  time.Time

	mu        sync.Mutex
	providers []standing
	ours      bool // the function has answered from Pipit's runtime somewhere
	// The providers that a choice is among: their states and their indices.
	states  []policy.Provider
	indices []int
}

// standing is how one provider has done with one function.
type standing struct {
	policy.Tracker
	failures int  // in a row
	foreign  bool // it last served the function without Pipit's runtime
}

func newRoutes(config Config) *routes {
	rs := &routes{config: config, began: time.Now(), listed: map[string]*route{}, unlisted: map[string]*route{}}
	for _, f := range config.Functions {
		rs.listed[f.Name] = rs.newRoute(f)
	}
	return rs
}

func (rs *routes) newRoute(f Function) *route {
	r := &route{Function: f, policy: rs.config.Policy, began: rs.began}
	for _, p := range rs.config.Providers {
		r.providers = append(r.providers, standing{Tracker: policy.Tracker{KeepWarm: p.KeepWarm}})
	}
	return r
}

func (rs *routes) get(name string) *route {
	if r := rs.listed[name]; r != nil {
		return r
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if r := rs.unlisted[name]; r != nil {
		return r
	}
	for other := range rs.unlisted {
		if len(rs.unlisted) < maxUnlisted {
			break
		}
		delete(rs.unlisted, other)
	}
	rs.unlisted[name] = rs.newRoute(Function{Name: name})
	return rs.unlisted[name]
}

// choose returns the index of a provider that has not been tried.
func (r *route) choose(tried []int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Since(r.began)
	r.states, r.indices = r.states[:0], r.indices[:0]
	for i := range r.providers {
		if !slices.Contains(tried, i) {
			r.states, r.indices = append(r.states, r.providers[i].Observe(now)), append(r.indices, i)
		}
	}
	return r.indices[r.policy(r.states)]
}

// record judges and notes an attempt, and returns how many in a row have failed on that provider.
func (r *route) record(index int, a *attempt) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, p := time.Since(r.began), &r.providers[index]
	r.ours = r.ours || a.reported
	// A platform that lacks the function answers 404 or 401 at once, which must not
	// attract calls. Only a foreign handler's own 4xx looks the same.
	if a.refusal != 0 && !p.foreign {
		a.Failed, a.notRun = true, r.ours && slices.Contains(notDeployed, a.refusal)
	} else if !a.Failed {
		p.foreign = !a.reported
	}
	// A function that does not say whether it started cold is judged by keepWarm.
	a.Untimed = a.Untimed || !a.reported && p.Observe(now-a.Elapsed).Cold
	p.Record(now, a.Outcome)
	if p.failures++; !a.Failed {
		p.failures = 0
	}
	return p.failures
}
