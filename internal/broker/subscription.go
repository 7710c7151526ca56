package broker

import (
	"fmt"
	"net/http"
	"slices"
	"time"
)

// failuresToPause is how many failures in a row pause a subscription.
const failuresToPause = 3

type status string

const (
	active  status = "active"
	paused  status = "paused"
	expired status = "expired"
)

// A subscription is its terms and what has happened under them. The id is fixed,
// and the broker's lock guards the rest.
type subscription struct {
	id     string
	terms  *terms
	status status

	timesSent, timesFailed, consecutiveErrors  int
	lastNotification, lastSuccess, lastFailure time.Time
	lastErrorReason                            string
}

func (b *Broker) createSubscription(r *request) (reply, error) {
	doc := overlay(objectOf(member{"id", textOf(newID("Subscription"))}), r.body)
	t, err := parseTerms(doc, r.jsonld.contextOf(r.body))
	if err != nil {
		return reply{}, err
	}
	s := &subscription{id: doc.get("id").text, terms: t, status: active}
	s.applyIsActive(r.body)
	b.mu.Lock()
	defer b.mu.Unlock()
	return created("/subscriptions/", s.id), r.tenant.subscriptions.insert(s.id, s)
}

func (b *Broker) listSubscriptions(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return page(r, slices.Collect(r.tenant.subscriptions.all), (*subscription).render)
}

func (b *Broker) getSubscription(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, err := r.tenant.subscriptions.get(r.id)
	if err != nil {
		return reply{}, err
	}
	return r.jsonld.found(s.render()), nil
}

// patchSubscription swaps each top-level field whole, "notification" included.
func (b *Broker) patchSubscription(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s, err := r.tenant.subscriptions.get(r.id)
	if err != nil {
		return reply{}, err
	}
	doc := overlay(s.terms.doc, r.body)
	if doc.get("id").text != s.id {
		return reply{}, fmt.Errorf("the subscription's id is %s and cannot change", s.id)
	}
	t, err := parseTerms(doc, s.terms.context)
	if err != nil {
		return reply{}, err
	}
	if s.status == expired && t.expires.After(r.arrived) {
		s.status = active
	}
	s.terms = t
	s.applyIsActive(r.body)
	return reply{status: http.StatusNoContent}, nil
}

func (b *Broker) deleteSubscription(r *request) (reply, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return reply{status: http.StatusNoContent}, r.tenant.subscriptions.delete(r.id)
}

// applyIsActive pauses or revives s if body says so. Reviving leaves
// consecutiveErrors as it is, so one more failure pauses s again.
func (s *subscription) applyIsActive(body value) {
	switch isActive := body.get("isActive"); {
	case isActive.isTrue():
		s.status = active
	case isActive.kind != absent:
		s.status = paused
	}
}

// record counts a notification, and reports whether its failure paused s.
func (s *subscription) record(at time.Time, err error) bool {
	s.timesSent++
	if err == nil {
		s.lastSuccess, s.consecutiveErrors = at, 0
		return false
	}
	s.timesFailed++
	s.consecutiveErrors++
	s.lastFailure, s.lastErrorReason = at, err.Error()
	if s.status != active || s.consecutiveErrors < failuresToPause {
		return false
	}
	s.status = paused
	return true
}

// render leaves out the counters and times that have nothing to tell yet.
func (s *subscription) render() value {
	state := members{{"status", textOf("ok")}}
	if s.consecutiveErrors > 0 {
		state[0].value = textOf("failed")
	}
	add := func(name string, v value, known bool) {
		if known {
			state = append(state, member{name, v})
		}
	}
	add("timesSent", intOf(s.timesSent), s.timesSent > 0)
	add("timesFailed", intOf(s.timesFailed), s.timesFailed > 0)
	add("consecutiveErrors", intOf(s.consecutiveErrors), s.consecutiveErrors > 0)
	add("lastNotification", timeOf(s.lastNotification), !s.lastNotification.IsZero())
	add("lastSuccess", timeOf(s.lastSuccess), !s.lastSuccess.IsZero())
	add("lastFailure", timeOf(s.lastFailure), s.timesFailed > 0)
	add("lastErrorReason", textOf(s.lastErrorReason), s.timesFailed > 0)
	return objectOf(s.terms.doc.members.with(
		member{"notification", objectOf(s.terms.doc.get("notification").members.with(state...)...)},
		member{"status", textOf(string(s.status))},
		member{"isActive", boolOf(s.status == active)},
		member{"origin", textOf("cache")},
	)...)
}
