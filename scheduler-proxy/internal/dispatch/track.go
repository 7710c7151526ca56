package dispatch

import "github.com/pipit-fn/pipit/scheduler-proxy/policy"

// track is all that is known of one function at one provider.
type track struct {
	provider *provider
	latency  latency
	crowding crowding
	peak     peak
	health   health
	limit    limit
	warmth   warmth

	own, begun int
	// window, if not 0, bounds own after timeouts in a row. A provider may still be working on
	// calls that were given up, and only fewer new ones let it catch up.
	window  int
	begunAt float64
	// waiting counts the attempts whose answers would be news, and waitingSince is the time without any.
	waiting      int
	waitingSince float64
	// firstTried and lastTried are in busy time. unmeasured is set if the last answer was a cold one.
	tried                 bool
	firstTried, lastTried float64
	unmeasured            bool
	// ours is set if Pipit's runtime gave the last good answer. It can be warmed without running the handler.
	ours bool
}

func newTrack(p *provider) *track {
	t := &track{provider: p, crowding: crowding{priorCapacity}, warmth: warmth{keepWarm: p.keepWarm, configured: p.keepWarm, scaleOut: 0.02}}
	if p.InstancePerCall {
		t.warmth.scaleOut = 1
	}
	return t
}

// guess is what is assumed of a provider that has not shown it, from the function's others.
type guess struct{ latency, startUp float64 }

func (t *track) startUp(g guess, usual float64) float64 {
	switch {
	case t.warmth.coldTime > 0:
		return max(t.warmth.coldTime-usual, 0)
	case t.provider.startUp > 0:
		return (3*t.provider.startUp + g.startUp) / 4
	}
	return g.startUp
}

func (t *track) ejected(now float64) bool {
	onTrial := t.waiting > 0 && max(t.health.streak.count, t.provider.unreachable.count) >= ejectAfter && now-t.waitingSince < 30*second
	return onTrial || t.health.ejected(now) || t.provider.unreachable.ejected(now)
}

// choked lets one call a second through all the same, to find out when a hang is over.
func (t *track) choked(now moment) bool {
	return t.window > 0 && t.own >= t.window && now.wall-t.begunAt < max(second, 2*t.latency.usual)
}

// observe fills in all of an option that depends on the provider's history.
func (t *track) observe(now moment, g guess, o *policy.Option) {
	p, l, w := t.provider, &t.latency, &t.warmth
	o.InFlight, o.Own = p.inFlight, t.own
	o.Price, o.CPU = p.burden(now.wall)

	o.Unloaded, o.Usual = l.expect(now, g.latency)
	o.Last, o.Spread = o.Unloaded, o.Unloaded/4
	if l.known() {
		o.Last, o.Spread, o.Samples, o.Age = l.recent[0], l.spread, l.samples*(1-l.staleness(now)), now.wall-l.at.wall
		if now.busy-l.at.busy < minute {
			o.Recent = 0.6*l.recent[0] + 0.3*l.recent[1] + 0.1*l.recent[2]
		}
	}
	o.Peak, o.PeakAge = t.peak.value, now.wall-t.peak.at
	o.Latency = o.Unloaded * t.crowding.factor(p.inFlight)
	o.Crowding = o.Unloaded*t.crowding.factor(p.inFlight+1) - o.Latency

	o.StartUp, o.Starting, o.KeepWarm, o.Idle, o.Churn = t.startUp(g, o.Usual), w.starting, w.keepWarm, never, w.churn
	o.Cold, o.Wait = w.expect(now.wall, t.own, o.StartUp)
	if w.served {
		o.Idle = now.wall - w.servedAt
	}
	if t.waiting > 0 {
		due := o.Latency + 2*o.Spread
		if w.starting || !l.known() {
			due += 1.25 * o.StartUp
		}
		// One late answer may be a spike; several are not.
		o.Stall = max(now.wall-t.waitingSince-due, 0)
		o.Latency += o.Stall * float64(min(t.waiting*t.waiting, 8)) / 2
	}

	r := t.health.expect(now, &p.record).
		or(t.limit.chance(p.inFlight, now.wall), t.limit.took, true).
		or(p.unreachable.down(now.wall, 0), p.unreachable.took, true)
	o.Failure, o.Harmless, o.Lost, o.Streak = r.failure, r.harmless, r.lost, max(t.health.streak.count, p.unreachable.count)
	o.Doubt = max(l.doubt(now), t.health.doubt(now.wall), p.unreachable.doubt(now.wall))
}
