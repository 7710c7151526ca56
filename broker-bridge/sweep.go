package bridge

import (
	"context"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// sweep finds the entities whose last writes were not notified, since no later event may come to show the gap.
func (b *Bridge) sweep(ctx context.Context, g *gateway) {
	var swept time.Time
	for r := g.report.Load(); backoff.Sleep(ctx, inFlight); r = g.report.Load() {
		if r.answered.Equal(swept) {
			continue
		}
		swept = r.answered
		for _, route := range b.routes {
			if !b.gateways.know("", "", swept).answered.IsZero() && route.undecided.Swap(false) {
				signal(route.lapsed)
			}
		}
		for id, epochs := range r.epochs {
			for _, route := range b.routes {
				if !route.selects(id.tenant, epochs[len(epochs)-1].Type, id.id) {
					continue
				}
				err := b.withOne(sourceID{route, id.tenant, id.id}, func(s *source) error {
					if s.filling == nil && route.rules.next(&s.position, nil, knowledge{epochs: epochs}, time.Now()).action != rest {
						b.startFilling(s)
					}
					return nil
				})
				if err != nil && notable(&route.counts.storeFailures) {
					route.logger.Error("cannot follow an entity of the gateway", "entity", id.id, "error", err)
				}
			}
		}
	}
}
