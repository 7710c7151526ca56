package bridge

import (
	"context"
	"sync"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/subscriber"
)

func subscriptionID(trigger string) string { return "urn:ngsi-ld:Subscription:" + trigger }

func (b *Bridge) endpoint() string { return b.config.URL + "/notify" }

func (b *Bridge) keepSubscription(ctx context.Context, r *route) {
	made := sync.OnceFunc(func() {
		if b.unsubscribed.Add(-1) == 0 {
			close(b.subscribed)
		}
	})
	subscriber.Keep(ctx, r.broker, subscriber.Subscription{
		ID: subscriptionID(r.Name), EntityType: r.Type, IDPattern: r.IDPattern, Attributes: r.Attributes, Q: r.Q,
		Endpoint: b.endpoint(), Secret: b.secret,
	}, r.logger, func() {
		r.subscribed.Store(true)
		made()
		signal(r.lapsed)
	}, func() { r.subscribed.Store(false) })
}

// prune deletes the subscriptions that this bridge made for triggers that are gone.
func (b *Bridge) prune(ctx context.Context) {
	backoff.Retry(ctx, func() error { return b.pruneOnce(ctx) }, func(failures int, err error) {
		b.config.Logger.Warn("cannot look for the subscriptions of removed triggers; trying again", "attempts", failures, "error", err)
	})
}

func (b *Bridge) pruneOnce(ctx context.Context) error {
	var inUse []place
	for _, p := range b.manifest.Places { // which nothing else changes
		var wanted []string
		for id, r := range b.routes {
			if r.Tenant == p.Tenant {
				wanted = append(wanted, id)
			}
		}
		deleted, err := subscriber.Prune(ctx, b.config.Broker.WithTenant(p.Tenant), p.Endpoint, wanted)
		for _, id := range deleted {
			b.config.Logger.Info("deleted the subscription of a removed trigger", "subscription", id, "tenant", p.Tenant)
		}
		if err != nil {
			return err
		} else if len(wanted) > 0 && p.Endpoint == b.endpoint() {
			inUse = append(inUse, p)
		}
	}
	return b.manifest.update(func() { b.manifest.Places = inUse })
}
