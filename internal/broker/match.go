package broker

import (
	"slices"
	"time"
)

// match returns the notifications that one write request causes: at most one for
// each subscription, with its entities in the order of the request. The caller
// holds the broker's lock.
func (t *tenant) match(now time.Time, changes ...change) []notification {
	var due []notification
	for s := range t.subscriptions.all {
		if s.status == active && !s.terms.expires.IsZero() && now.After(s.terms.expires) {
			s.status = expired
		}
		if s.status != active || s.throttled(now) {
			continue
		}
		n := notification{subscription: s, terms: s.terms}
		for _, c := range changes {
			if s.terms.matches(c) {
				n.entities = append(n.entities, c.entity)
			}
		}
		if len(n.entities) > 0 {
			s.lastNotification = now
			due = append(due, n)
		}
	}
	return due
}

// throttled reports whether a write is to be dropped, for good and whichever
// entity it concerns. Without throttling none is, not even one that arrived
// before the last one notified and was overtaken by it.
func (s *subscription) throttled(now time.Time) bool {
	return s.terms.throttling > 0 && now.Sub(s.lastNotification).Seconds() < s.terms.throttling
}

// matches takes a watched attribute's presence in the write for a change,
// whether or not its value differs.
func (t *terms) matches(c change) bool {
	return t.selects(c.entity) && t.q(c.attrs) && (len(t.watched) == 0 || c.written.hasAny(t.watched))
}

// selects may find the id in one selector and the type in another.
func (t *terms) selects(e entity) bool {
	return len(t.selectors) == 0 ||
		slices.ContainsFunc(t.selectors, func(s selector) bool { return s.typ == e.typ }) &&
			slices.ContainsFunc(t.selectors, func(s selector) bool { return s.selectsID(e.id) })
}

func (s selector) selectsID(id string) bool {
	if s.id != "" {
		return s.id == id
	}
	return s.pattern == nil || s.pattern.MatchString(id)
}
