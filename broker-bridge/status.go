package bridge

import (
	"github.com/pipit-fn/pipit/internal/spool"
)

// Status is what the bridge serves at /status.
type Status struct {
	Triggers []TriggerStatus `json:"triggers"`
	Removed  []RemovedStatus `json:"removed,omitempty"`
	Gateways []GatewayStatus `json:"gateways,omitempty"`
	Spool    spool.Status    `json:"spool"`
	Letters  LettersStatus   `json:"letters"`
}

// Queued is the number of events that wait for a configured trigger or are being delivered.
func (s Status) Queued() (events int64) {
	for _, t := range s.Triggers {
		events += t.Queued
	}
	return events
}

// TriggerStatus counts one trigger's events since the start.
type TriggerStatus struct {
	Trigger string `json:"trigger"`
	// Queued is how many are in the spool now, and Early how many of those wait behind a gap.
	Queued int64 `json:"queued"`
	Early  int64 `json:"early"`
	// Received counts those that were stored, of which Fetched came from a gateway and Replayed from the dead letters.
	Received int64 `json:"received"`
	Fetched  int64 `json:"fetched"`
	Replayed int64 `json:"replayed"`
	// Each is then delivered, made a dead letter, skipped for its age, or lost from a full or damaged spool.
	Delivered int64 `json:"delivered"`
	Failed    int64 `json:"failed"`
	Stale     int64 `json:"stale"`
	Lost      int64 `json:"lost"`
	// These were not stored: they had come before, were fetched but did not pass
	// the trigger's filters, were no entities, or found no room.
	Duplicates int64 `json:"duplicates"`
	Filtered   int64 `json:"filtered"`
	Malformed  int64 `json:"malformed"`
	Refused    int64 `json:"refused"`
	// Missed counts the gaps in sequence numbers that could not be filled.
	Missed int64 `json:"missed"`
	// Reminded counts the reminders that the function took. They are not events.
	Reminded int64 `json:"reminded"`
}

// RemovedStatus is what waits for a trigger that is no longer configured. DELETE /removed/{trigger} discards it.
type RemovedStatus struct {
	Trigger string `json:"trigger"`
	Queued  int64  `json:"queued"`
}

// GatewayStatus is the outcome of a gateway's polls. Error is that of the last.
type GatewayStatus struct {
	URL      string `json:"url"`
	Entities int    `json:"entities"`
	Error    string `json:"error,omitempty"`
}

// LettersStatus counts the dead letters that are held, and those dropped since the start to make room.
type LettersStatus struct {
	Held    int   `json:"held"`
	Dropped int64 `json:"dropped"`
	// Damage says what was wrong with their files at the start.
	Damage string `json:"damage,omitempty"`
}

// Status reports on each trigger, in the order of the configuration.
func (b *Bridge) Status() Status {
	queued, early := map[*route]int64{}, map[*route]int64{}
	for _, s := range b.allSources() {
		queued[s.route] += s.queued()
		early[s.route] += s.waiting.Load()
	}
	status := Status{Removed: b.removed(), Spool: b.spool.Status(), Letters: b.letters.status()}
	for _, t := range b.config.Triggers {
		r := b.routes[subscriptionID(t.Name)]
		c := &r.counts
		status.Triggers = append(status.Triggers, TriggerStatus{
			Trigger: t.Name, Queued: queued[r], Early: early[r],
			Delivered: c.delivered.Load(), Failed: c.failed.Load(), Stale: c.stale.Load(), Lost: c.lost.Load(),
			Received: c.received.Load(), Fetched: c.fetched.Load(), Replayed: c.replayed.Load(),
			Duplicates: c.duplicates.Load(), Filtered: c.filtered.Load(), Malformed: c.malformed.Load(), Refused: c.refused.Load(),
			Missed: c.missed.Load(), Reminded: c.reminded.Load(),
		})
	}
	for _, g := range b.gateways.all {
		r := g.report.Load()
		one := GatewayStatus{URL: g.url, Entities: len(r.epochs)}
		if r.err != nil {
			one.Error = r.err.Error()
		}
		status.Gateways = append(status.Gateways, one)
	}
	return status
}
