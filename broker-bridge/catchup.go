package bridge

import (
	"context"
	"crypto/rand"
	"iter"
	"net/url"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/subscriber"
)

// listedAtOnce is how many of the broker's entities share a write to the spool.
const listedAtOnce = 100

// list yields the broker's entities that the trigger would be notified of.
func (r *route) list(ctx context.Context) iter.Seq2[entity, error] {
	return func(yield func(entity, error) bool) {
		filter := url.Values{"type": {r.Type}}
		if r.Q != "" {
			filter.Set("q", r.Q)
		}
		for raw, err := range subscriber.List(ctx, r.broker, "/entities", filter) {
			if err != nil {
				yield(entity{}, err)
				return
			}
			// What is malformed is counted when it is notified.
			if e, err := r.scan(string(raw)); err == nil && !e.partial && r.pattern.MatchString(e.id) && r.watchesAny(e) && !yield(e, nil) {
				return
			}
		}
	}
}

// keepUp catches up after each lapse of the trigger's subscription, until ctx ends.
func (b *Bridge) keepUp(ctx context.Context, r *route) {
	for {
		select {
		case <-r.lapsed:
		case <-ctx.Done():
			return
		}
		backoff.Retry(ctx, func() error { return b.catchUp(ctx, r) }, func(failures int, err error) {
			r.logger.Warn("cannot catch up from the broker; trying again", "attempts", failures, "error", err)
		})
	}
}

// catchUp makes an event of the latest state of each entity that has changed unnotified. What a
// gateway holds is left to [Bridge.sweep]. A new trigger only notes how things stand.
func (b *Bridge) catchUp(ctx context.Context, r *route) error {
	began, baseline := time.Now(), !r.Backfill && !b.manifest.surveyed(r.Name)
	var ids []string
	page := map[string]entity{}
	store := func() error {
		defer func() { ids = ids[:0]; clear(page) }()
		return b.with(r, r.Tenant, ids, func(sources []*source) error {
			var changes []*change
			for _, s := range sources {
				if c := s.change(); s.heard.Before(began) && c.offerListed(page[s.entity], baseline, len(b.gateways.all) > 0) {
					changes = append(changes, c)
				}
			}
			if len(changes) == 0 {
				return nil
			}
			return b.commit(changes...)
		})
	}
	for e, err := range r.list(ctx) {
		if err != nil {
			return err
		}
		if _, twice := page[e.id]; twice || e.windowed && b.leaveToGateways(r, e.id, baseline) {
			continue
		}
		if ids, page[e.id] = append(ids, e.id), e; len(ids) == listedAtOnce {
			if err := store(); err != nil {
				return err
			}
		}
	}
	if err := store(); err != nil {
		return err
	}
	r.knowsAll.Store(true)
	return b.manifest.setSurveyed(r.Name)
}

// leaveToGateways reports whether a gateway lists the entity, or one has not yet said what it holds.
func (b *Bridge) leaveToGateways(r *route, entity string, baseline bool) bool {
	k := b.gateways.know(r.Tenant, entity, time.Now())
	if len(k.epochs) == 0 && k.answered.IsZero() && !baseline {
		r.undecided.Store(true)
	}
	return len(k.epochs) > 0 || k.answered.IsZero()
}

// offerListed judges an entity as the broker has it, and reports whether there is anything to store.
func (c *change) offerListed(listed entity, baseline, gateways bool) bool {
	p, r, now := &c.position, c.s.route, time.Now()
	e := r.event(listed, now)
	if !listed.stamped() {
		state, isNew := listed.fingerprint(r.watches), p.State == 0
		if state == p.State {
			return false
		}
		if p.State = state; !baseline || !isNew {
			e.name = "listed/" + rand.Text()
			c.ready, c.received, c.s.listed = append(c.ready, e), 1, now
		}
		return true
	}
	switch last, known := p.seq(e.stamp.Epoch); {
	case baseline && len(p.Epochs)+len(c.s.early) == 0:
		p.moveTo(e.stamp)
		p.Assumed = true
		return true
	case known && e.stamp.Seq <= last && !p.rewound(e):
		return false
	}
	c.offer(e, gateways)
	return c.received > 0
}
