package bridge

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/subscriber"
)

// notifyWithin is the longest that a broker takes over a notification.
const notifyWithin = 5 * time.Second

func (b *Bridge) notify(w http.ResponseWriter, req *http.Request) {
	n, err := subscriber.Read(w, req, b.secret)
	if err != nil {
		if notable(&b.unread) {
			b.config.Logger.Warn("notification refused", "refusals", b.unread.Load(), "error", err)
		}
		return
	}
	r := b.routes[n.SubscriptionID]
	if r == nil {
		if notable(&b.stray) {
			b.config.Logger.Warn("notification refused, as no trigger has its subscription", "refusals", b.stray.Load(), "subscription", fmt.Sprintf("%.200s", n.SubscriptionID))
		}
		listen.Fail(w, http.StatusNotFound, fmt.Sprintf("no trigger has the subscription %.200q", n.SubscriptionID))
		return
	}
	ids, writes, malformed := r.split(n.Data)
	if len(n.Data) > 0 && malformed.count == len(n.Data) { // refusing any others too would lose them, and soon pause the subscription
		listen.Fail(w, http.StatusBadRequest, malformed.first.Error())
		return
	}
	if err := b.accept(r, n, ids, writes); err != nil {
		if notable(&r.counts.refusals) {
			r.logger.Error("a notification cannot be stored, and is refused", "refusals", r.counts.refusals.Load(), "error", err)
		}
		listen.Fail(w, http.StatusServiceUnavailable, "the bridge cannot store the notification: "+err.Error())
		return
	}
	subscriber.Accept(w)
}

type faults struct {
	count int
	first error
}

// split returns the entities' ids, and the whole writes of each in their order.
func (r *route) split(data []string) (ids []string, writes map[string][]entity, malformed faults) {
	writes = make(map[string][]entity, len(data))
	for i, raw := range data {
		e, err := r.scan(raw)
		if err != nil {
			malformed = faults{malformed.count + 1, cmp.Or(malformed.first, fmt.Errorf("data[%d]: %w", i, err))}
			continue
		} else if e.partial {
			continue
		}
		if e.typ != r.Type && localName(e.typ) == r.Type {
			r.warnOfIRIs.Do(func() {
				r.logger.Warn("names come as full IRIs, and the function gets them so; set broker.context to the @context of the entity's writer", "type", e.typ)
			})
		}
		if writes[e.id] == nil {
			ids = append(ids, e.id)
		}
		writes[e.id] = append(writes[e.id], e)
	}
	if malformed.count > 0 {
		r.counts.malformed.Add(int64(malformed.count))
		r.logger.Error("a notification has malformed entities", "malformed", malformed.count, "error", malformed.first)
	}
	return ids, writes, malformed
}

// accept returns once the notification's events are in the spool.
func (b *Bridge) accept(r *route, n subscriber.Notification, ids []string, writes map[string][]entity) error {
	now := time.Now()
	err := b.with(r, r.tenantOf(n.Tenant), ids, func(sources []*source) error {
		changes := make([]*change, 0, len(sources))
		for _, s := range sources {
			c := s.change()
			for _, e := range writes[s.entity] {
				if e.stamped() {
					c.offer(r.event(e, now), len(b.gateways.all) > 0)
				}
			}
			if c.offerPlain(n.ID, slices.DeleteFunc(slices.Clone(writes[s.entity]), entity.stamped), now); c.received > 0 {
				changes = append(changes, c)
			} else {
				r.counts.duplicates.Add(c.duplicates)
			}
		}
		if len(changes) == 0 {
			return nil
		}
		return b.commit(changes...)
	})
	if err != nil && !errors.Is(err, errTooManyEarly) { // of which commit has counted the part that it left out
		for _, list := range writes {
			r.counts.refused.Add(int64(len(list)))
		}
	}
	return err
}

// offerPlain judges a notification's writes of an entity without a stamp. Only the same
// notification with the same content is a duplicate: a value that returns is a new event.
func (c *change) offerPlain(notification string, writes []entity, now time.Time) {
	if len(writes) == 0 {
		return
	}
	r, all := c.s.route, []string{notification}
	if notification == "" {
		all[0] = rand.Text()
	}
	for _, e := range writes {
		all = append(all, e.raw)
	}
	mark := digest(strings.Join(all, "\x00"))
	if !c.position.mark(mark) {
		c.duplicates += int64(len(writes))
		return
	}
	state := writes[len(writes)-1].fingerprint(r.watches)
	overtaken := state == c.position.State && now.Sub(c.s.listed) < notifyWithin // by a catch-up, which has made it an event
	// After earlier states, the function needs the latest again.
	if c.s.listed = (time.Time{}); overtaken && len(writes) == 1 {
		c.duplicates++
		return
	}
	for i, e := range writes {
		made := r.event(e, now)
		made.name = mark + "/" + strconv.Itoa(i+1)
		c.ready = append(c.ready, made)
	}
	c.position.State = state
	c.received += int64(len(writes))
}
