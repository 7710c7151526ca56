package dispatch

import "github.com/pipit-fn/pipit/scheduler-proxy/policy"

const (
	// worthwhile is the fewest calls ahead for which other providers are started.
	worthwhile = 20
	// standbys is how many of the best providers are kept warm, besides the chosen one.
	standbys = 2
	// refreshShare is the share of the calls' cost that real calls may spend on fresh estimates.
	refreshShare, maxCredit = 0.01, 20 * second
)

// scout picks a provider to warm or to measure while the call goes to the chosen one, and says how.
func (c *Call) scout(now moment, chosen *policy.Option) (*policy.Option, Reason) {
	f := c.function
	s := &f.site.Situation
	if f.site.budgets.WarmUps == 0 || s.Ahead < worthwhile {
		return nil, None
	}
	f.credit = min(f.credit+refreshShare*s.Par, maxCredit)
	var best *policy.Option
	reason, urgency := None, 1.0
	for i := range s.Options {
		o := &s.Options[i]
		// One whose price or load alone outweighs the choice would never get the calls, and one with a queue has enough.
		if o == chosen || o.Stall == 0 && queued(o) || s.Weights.Cost(0, o.Price, o.CPU) > chosen.WarmCost {
			continue
		}
		stale, cooling := f.tracks[o.Provider].staleFor(now, s, o, chosen), c.cooling(s, o, chosen)
		if how := c.method(now, o, chosen, stale > 1, cooling > 1); how != None && max(stale, cooling) > urgency {
			best, reason, urgency = o, how, max(stale, cooling)
		}
	}
	if reason == Refresh {
		f.credit -= max(best.Cost-chosen.Cost, 0)
	}
	if reason != None {
		f.warmUps.take()
		f.crowdOutRaces()
	}
	return best, reason
}

// method returns the cheapest way that the budgets allow to do what an option needs.
func (c *Call) method(now moment, o, chosen *policy.Option, stale, cooling bool) Reason {
	f := c.function
	t := f.tracks[o.Provider]
	wakeable := t.ours || t.provider.Wakeable
	switch {
	case !stale && !cooling || f.warmUps < 1:
		return None
	case c.raceable() && (stale || !wakeable):
		return Copy
	case wakeable && (!stale || o.Cold == 1 && !o.Starting && o.Streak == 0):
		return WarmUp
	case stale && !c.Placed && !o.Starting && c.inTime(now, o) && f.credit >= o.Cost-chosen.Cost:
		return Refresh
	case stale && wakeable && o.Cold == 1 && !o.Starting: // it has failed, and a real call would cost too much
		return WarmUp
	}
	return None
}

// staleFor returns how many times over the estimate is due for a new measurement. What has
// long been as it is can wait, but less so if it is what keeps a better provider unused.
func (t *track) staleFor(now moment, s *policy.Situation, o, chosen *policy.Option) float64 {
	const enough, atOnce = 3, 4
	switch {
	case !t.tried:
		return atOnce + 1/float64(2+o.Provider)
	case t.own == 0 && o.Cold < 1 && o.Streak == 0 && (t.unmeasured || t.latency.known() && t.latency.samples < enough && !t.latency.spell):
		return atOnce
	}
	interval := max((now.busy-max(t.firstTried, t.latency.since.busy))*2/3, second)
	if s.Weights.Cost(o.Usual, o.Price, o.CPU) < s.Weights.Cost(chosen.Latency, chosen.Price, chosen.CPU) {
		switch {
		case t.health.streak.count > 1:
			interval = (now.wall - t.health.since) / 8
		case t.provider.unreachable.count > 0:
			interval = (now.wall - t.provider.unreachable.since) / 8
		case t.latency.spell:
			interval = (now.wall - t.latency.since.wall) / 8
		case o.Stall > 0:
			interval = second / 2
		}
	}
	return (now.busy - t.lastTried) / min(max(interval, second/5, o.Unloaded, o.Wait), minute)
}

// cooling is over 1 for a standby that is about to go cold, if the budget can keep it warm.
func (c *Call) cooling(s *policy.Situation, o, chosen *policy.Option) float64 {
	const early = 0.6
	affordable := s.Rate * o.KeepWarm / second * early * c.function.site.budgets.WarmUps
	if o.Own > 0 || o.Streak > 1 || o.Samples == 0 || o.Idle < early*o.KeepWarm || affordable < 1 {
		return 0
	}
	better := 0
	for i := range s.Options {
		if other := &s.Options[i]; other != chosen && other.Usual < o.Usual && other.Failure < 0.5 {
			better++
		}
	}
	if t := c.function.tracks[o.Provider]; better >= standbys || c.function.last.busy-t.lastTried < second/2 {
		return 0
	}
	return 3
}
