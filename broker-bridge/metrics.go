package bridge

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pipit-fn/pipit/internal/telemetry"
)

// newMetrics needs the routes, and gives each its histogram.
func (b *Bridge) newMetrics() prometheus.Gatherer {
	registry := telemetry.NewRegistry(b.config.Tracer, b.measure)
	seconds := telemetry.Seconds("pipit_bridge_delivery_seconds", "The time from an event's arrival until its function has taken it.", "trigger")
	registry.MustRegister(seconds)
	for _, r := range b.routes {
		r.deliverySeconds = seconds.WithLabelValues(r.Name)
	}
	return registry
}

// measure restates [Bridge.Status] as metrics. None names an entity, as whoever writes to the broker makes those.
func (b *Bridge) measure(s telemetry.Scrape) {
	status := b.Status()
	s.Spool("bridge", status.Spool)
	s.Spool("letters", b.letters.spool.Status())
	s.Gauge("pipit_bridge_letters", "Dead letters that are held.", float64(status.Letters.Held))
	s.Counter("pipit_bridge_letters_dropped_total", "Dead letters that gave way to newer ones, and are lost.", status.Letters.Dropped)
	for _, t := range status.Triggers {
		s := s.With("trigger", t.Trigger)
		s.Gauge("pipit_bridge_queued", "Events in the spool.", float64(t.Queued))
		s.Gauge("pipit_bridge_early", "Those of them that wait behind a gap.", float64(t.Early))
		s.Counter("pipit_bridge_received_total", "Events that were stored.", t.Received)
		s.Counter("pipit_bridge_fetched_total", "Those of them that came from a gateway, not the broker.", t.Fetched)
		s.Counters("pipit_bridge_events_total", "Events, by what became of them.", "outcome", telemetry.Counts{
			"delivered": t.Delivered, "failed": t.Failed, "stale": t.Stale, "lost": t.Lost, "missed": t.Missed,
			"duplicate": t.Duplicates, "filtered": t.Filtered, "malformed": t.Malformed, "refused": t.Refused,
		})
	}
	var parked, failing, unsubscribed float64
	for _, r := range b.routes {
		if !r.subscribed.Load() {
			unsubscribed++
		}
	}
	for _, t := range status.Removed {
		parked += float64(t.Queued)
	}
	for _, g := range status.Gateways {
		if g.Error != "" {
			failing++
		}
	}
	s.Gauge("pipit_bridge_parked", "Events that wait for a trigger that is no longer configured.", parked)
	s.Gauge("pipit_bridge_gateways_failing", "Gateways whose last poll failed.", failing)
	s.Gauge("pipit_bridge_unsubscribed", "Triggers whose subscriptions cannot be made or looked at.", unsubscribed)
}
