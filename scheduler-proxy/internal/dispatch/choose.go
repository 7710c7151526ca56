package dispatch

import (
	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// usable returns the providers that the call can go to now, and those of them that are not ejected.
func (c *Call) usable(now moment) (usable, healthy Set) {
	for i, t := range c.function.tracks {
		p := t.provider
		if (c.function.Allowed &^ c.barred &^ c.pending).Has(i) && (p.MaxInFlight == 0 || p.inFlight < p.MaxInFlight) && !t.choked(now) {
			if usable = usable.With(i); !t.ejected(now.wall) {
				healthy = healthy.With(i)
			}
		}
	}
	return usable, healthy
}

// candidates prefers healthy providers, and among them those that have not had the call.
func (c *Call) candidates(now moment, except Set) Set {
	usable, healthy := c.usable(now)
	usable, healthy = usable&^except, healthy&^except
	for _, set := range [...]Set{healthy &^ c.tried, healthy, usable &^ c.tried} {
		if set != 0 {
			return set
		}
	}
	return usable
}

// situate describes the candidates in the site's situation.
func (c *Call) situate(now moment, candidates Set) *policy.Situation {
	const fewRetries = 10
	f := c.function
	s, g := &f.site.Situation, f.guess()
	*s = policy.Situation{
		Options: s.Options[:0], Weights: f.Weights, Scouted: f.site.budgets.WarmUps > 0 && c.raceable(),
		Rate: second / max(f.gap, 0.001), Burst: second / max(f.shortGap, 0.001), Run: f.run, Ahead: f.ahead(),
		Turn: f.calls, Random: f.site.random.Uint64(),
	}
	others := 0
	for i, t := range f.tracks {
		if (f.Allowed &^ c.barred).Has(i) {
			others++
		}
		if candidates.Has(i) {
			s.Options = append(s.Options, policy.Option{Provider: i})
			o := &s.Options[len(s.Options)-1]
			if t.observe(now, g, o); c.Transfer != nil {
				o.Transfer = ms(c.Transfer[i])
			}
		}
	}
	s.Movable = others > 1 && (f.Attempts == 0 || c.room(1))
	s.Repeatable = s.Movable && f.Idempotent && c.room(1) && f.site.budgets.Retries > 0 && f.retries >= fewRetries
	s.Appraise()
	return s
}

// ahead is how many more calls are likely in this run: as many as there have been, or as earlier runs had.
func (t *traffic) ahead() float64 { return max(t.run-1, t.lastRun-t.run) }

func (c *Call) choose(now moment, candidates Set) *policy.Option {
	site := c.function.site
	s := c.situate(now, candidates)
	site.Scores = site.Scores[:len(s.Options)]
	site.Policy.Score(s, site.Scores)
	// No later gain is worth this call's deadline.
	best := dqn.Best(site.Scores)
	for i := range s.Options {
		if c.inTime(now, &s.Options[i]) && (!c.inTime(now, &s.Options[best]) || site.Scores[i] > site.Scores[best]) {
			best = i
		}
	}
	return &s.Options[best]
}

func (c *Call) inTime(now moment, o *policy.Option) bool {
	return now.wall+o.Latency+o.Wait+o.Transfer < ms(c.Deadline)
}

// swamped reports whether every option could serve the call, but for the queue of the function's own calls.
func (c *Call) swamped(now moment) bool {
	left := ms(c.Deadline) - now.wall
	options := c.function.site.Situation.Options
	for i := range options {
		o, t := &options[i], c.function.tracks[options[i].Provider]
		if !t.crowding.queues() || o.Unloaded > left/2 || o.Unloaded*t.crowding.factor(o.Own) < 0.75*left {
			return false
		}
	}
	return true
}
