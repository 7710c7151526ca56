package command

import (
	"context"
	"errors"
	"fmt"
	"mime"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/subscriber"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// NotifyPath is where the broker posts commands.
	NotifyPath = "/commands/notify"
	// pollEvery bounds the delay of a command whose notification is lost.
	pollEvery, pollTimeout = 500 * time.Millisecond, 3 * time.Second
	// stellioDefault is what that broker calls the tenant without a name.
	stellioDefault = "urn:ngsi-ld:tenant:default"
)

// special is what brokers' regular expressions may differ on. The pattern only spares
// notifications, so any character will do in its place.
var special = regexp.MustCompile(`[^A-Za-z0-9:_-]+`)

// subscription is named for the machine, which has one gateway, so gateways can share a broker.
func (s *Service) subscription(m *machine) subscriber.Subscription {
	return subscriber.Subscription{
		ID: "urn:ngsi-ld:Subscription:pipit-commands:" + m.Entity, EntityType: ngsild.CommandType,
		IDPattern: "^" + special.ReplaceAllString(m.Entity, ".+") + ":",
		Endpoint:  strings.TrimRight(s.config.URL, "/") + NotifyPath, Secret: s.secret,
	}
}

// Handler serves [NotifyPath].
func (s *Service) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST "+NotifyPath, s.notified)
	return mux
}

func (s *Service) notified(w http.ResponseWriter, r *http.Request) {
	// A web page cannot post this type unasked, even through a browser that names no origin.
	if media, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); media != "application/json" && media != "application/ld+json" {
		listen.Fail(w, http.StatusUnsupportedMediaType, "a notification must be application/json")
		return
	}
	n, err := subscriber.Read(w, r, s.secret)
	if err != nil {
		return
	}
	if tenant := s.config.Broker.Tenant(); n.Tenant != tenant && (tenant != "" || n.Tenant != stellioDefault) {
		listen.Fail(w, http.StatusForbidden, fmt.Sprintf("the notification is from the tenant %q, but the gateway's is %q", n.Tenant, tenant))
		return
	}
	var found []arrival
	for _, item := range n.Data {
		var e ngsild.Entity
		if err := e.UnmarshalJSON([]byte(item)); err != nil {
			s.config.Logger.Warn("a notification of commands holds what is not an entity", "error", err)
			continue
		}
		found = append(found, arrivals(e)...)
	}
	s.admit(found, func(m *machine, a arrival) bool {
		fresh := m.fresh(a)
		if !fresh {
			s.missed.raise()
		}
		return fresh
	})
	subscriber.Accept(w)
}

// poll reads the broker's commands now and then, and when one may have been missed.
func (s *Service) poll(ctx context.Context) {
	for failures := 0; ctx.Err() == nil; {
		if err := s.catchUp(ctx); err == nil {
			failures = 0
		} else if failures++; backoff.Notable(failures) && ctx.Err() == nil {
			s.config.Logger.Warn("the broker's commands cannot be read", "error", err)
		}
		select {
		case <-s.missed:
		case <-time.After(s.pollEvery):
		case <-ctx.Done():
		}
	}
}

func (s *Service) catchUp(ctx context.Context) (failure error) {
	ctx, cancel := context.WithTimeout(ctx, pollTimeout)
	defer cancel()
	var found []arrival
	for e, err := range s.config.Broker.Entities(ctx, ngsild.Query{Type: ngsild.CommandType}) {
		if !errors.Is(err, ngsild.ErrNotFound) { // as a tenant is, until its first write
			failure = err
		}
		found = append(found, arrivals(e)...)
	}
	// The latest come first, lest a broker that is slow use up the time on old ones.
	slices.SortFunc(found, func(a, b arrival) int { return b.IssuedAt.Compare(a.IssuedAt) })
	s.admit(found, func(m *machine, a arrival) bool {
		if m.knows(a.key) {
			return false
		}
		// The broker remembers what a journal that was lost, or put back from a copy, does not.
		outcome, err := ReadOutcome(ctx, s.config.Broker, a.key.Entity, a.Name)
		if err != nil {
			failure = err
		} else if outcome.ID == a.key.ID {
			m.adopt(a, outcome)
		}
		return err == nil
	})
	return failure
}

// admit gives each machine those of its commands that pass. Other gateways' machines are left alone.
func (s *Service) admit(all []arrival, pass func(*machine, arrival) bool) {
	passed := map[*machine][]arrival{}
	for _, a := range all {
		if m := s.byEntity[a.Machine]; m != nil && pass(m, a) {
			passed[m] = append(passed[m], a)
		}
	}
	for m, arrivals := range passed {
		m.admit(arrivals)
	}
}

func (m *machine) knows(k key) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.journal.byKey[k] != nil
}

// fresh reports whether a command cannot have had an outcome that the journal does not know of.
func (m *machine) fresh(a arrival) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return a.IssuedAt.After(later(m.opened, m.journal.Floor))
}

// adopt remembers a command that has its outcome in the broker.
func (m *machine) adopt(a arrival, o Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.journal.byKey[a.key] != nil {
		return
	}
	e := &entry{key: a.key, IssuedAt: a.IssuedAt, Sent: o.Status == Done || o.Status == Unknown, Outcome: &o, Reported: true}
	if m.journal.add(e); e.Sent {
		m.journal.Newest = later(m.journal.Newest, a.IssuedAt)
	}
	_ = m.store(e)
}
