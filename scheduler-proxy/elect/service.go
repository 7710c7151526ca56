package elect

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// ErrUnlisted means that the topology does not list the service's own head. The API answers 503.
var ErrUnlisted = errors.New("the topology does not list this node")

const staleWarning = "the topology is stale; electing on the best that is known"

// Service holds elections on the latest topology. It is safe for concurrent use.
type Service struct {
	head   string
	logger *slog.Logger

	mu   sync.Mutex // held to replace the view
	view atomic.Pointer[view]

	elections, placements tally
}

// view is what a service knows at one moment. It never changes.
type view struct {
	first    *Topology // the first that had nodes
	given    *Topology
	observed map[string][]string
	current  *Topology // given, with observed
	since    time.Time // when it was given
	unlisted error     // nil if it lists the head
	stale    error
}

// Status is what a service knows.
type Status struct {
	// Node is the head.
	Node string `json:"node"`
	// Listed is false while the topology lacks the head, and so its elections fail.
	Listed bool `json:"listed"`
	// Nodes counts those in the topology.
	Nodes int `json:"nodes"`
	// Stale is true while the topology is out of date. Cause then says why, and
	// AgeSeconds how long ago the topology was set.
	Stale      bool    `json:"stale,omitzero"`
	Cause      string  `json:"cause,omitzero"`
	AgeSeconds float64 `json:"ageSeconds,omitzero"`
}

// NewService returns a service for the head. If the topology does not list it, as
// when a node has just joined a cluster, its elections fail with [ErrUnlisted]
// until one does.
func NewService(head string, t *Topology, logger *slog.Logger) *Service {
	s := &Service{head: head, logger: logger}
	s.view.Store(&view{})
	s.SetTopology(t)
	return s
}

// update replaces the view by a changed copy.
func (s *Service) update(change func(*view)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	v := *s.view.Load()
	change(&v)
	s.view.Store(&v)
}

// SetTopology replaces the topology, which is then not stale. Elections under way
// finish on the old one.
func (s *Service) SetTopology(t *Topology) { s.SetStaleTopology(t, nil) }

// SetStaleTopology replaces the topology by one that is out of date too, for the cause given.
func (s *Service) SetStaleTopology(t *Topology, cause error) {
	s.update(func(v *view) {
		old := *v
		*v = view{first: old.first, given: t, observed: old.observed, current: t.withWarm(old.observed), since: time.Now(), stale: cause}
		if v.first == nil || len(v.first.nodes) == 0 {
			v.first = t
		}
		if cause != nil && old.stale == nil {
			s.logger.Warn(staleWarning, "error", cause)
		}
		if _, listed := t.find(s.head); !listed {
			v.unlisted = fmt.Errorf("%w, %q; add an edge that names it", ErrUnlisted, s.head)
		}
		log := s.logger.Debug // with orbits there is a new one every few seconds
		switch {
		case v.unlisted != nil && old.unlisted == nil:
			s.logger.Warn("the topology does not list this node; elections fail until it does", "node", s.head)
			return
		case v.unlisted == nil && (old.given == nil || old.unlisted != nil || old.stale != nil && cause == nil):
			log = s.logger.Info
		}
		log("electing on a new topology", "node", s.head, "nodes", len(t.nodes))
	})
}

// SetWarm gives the functions that were seen to be warm, by node name, in place of
// those it was last given. They add to the marks of this topology and of later ones.
func (s *Service) SetWarm(warm map[string][]string) {
	observed := make(map[string][]string, len(warm))
	for name, functions := range warm {
		observed[name] = slices.Clone(functions)
	}
	s.update(func(v *view) { v.observed, v.current = observed, v.given.withWarm(observed) })
}

// SetStale says why the topology is out of date, or with nil that it no longer is.
// A stale topology goes on being used, and every answer says so.
func (s *Service) SetStale(cause error) {
	s.update(func(v *view) {
		switch {
		case cause != nil && v.stale == nil:
			s.logger.Warn(staleWarning, "error", cause)
		case cause == nil && v.stale != nil:
			s.logger.Info("the topology is no longer stale")
		}
		v.stale = cause
	})
}

// Topology returns the topology in use, with the marks of [Service.SetWarm].
func (s *Service) Topology() *Topology { return s.view.Load().current }

// Elect is [Topology.Elect] on the topology in use, by default from the service's head and now.
func (s *Service) Elect(policy Policy, request Request) (_ Election, err error) {
	defer func() { s.elections.count(err) }()
	v := s.view.Load()
	if request.From == "" {
		if v.unlisted != nil {
			return Election{}, v.unlisted
		}
		request.From = s.head
	}
	if policy == Joint && v.current.graph.ends && request.Now.IsZero() {
		request.Now = time.Now()
	}
	election, err := v.current.Elect(policy, request)
	election.Stale = v.stale != nil
	return election, err
}

// Place is [Topology.Place] on the topology in use, by default from the service's head and now.
func (s *Service) Place(request PlacementRequest) (_ Placement, err error) {
	defer func() { s.placements.count(err) }()
	v := s.view.Load()
	if request.From == "" && request.Address == "" {
		if v.unlisted != nil {
			return Placement{}, v.unlisted
		}
		request.From = s.head
	}
	if request.Now.IsZero() {
		request.Now = time.Now()
	}
	placement, err := v.current.Place(request)
	placement.Stale = v.stale != nil
	return placement, err
}

// Status reports on the topology in use.
func (s *Service) Status() Status {
	v := s.view.Load()
	status := Status{Node: s.head, Listed: v.unlisted == nil, Nodes: len(v.current.nodes)}
	if v.stale != nil {
		status.Stale, status.Cause, status.AgeSeconds = true, v.stale.Error(), time.Since(v.since).Seconds()
	}
	return status
}
