package dispatch

import (
	"cmp"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Reason says why an attempt is made.
type Reason uint8

// The reasons.
const (
	// None marks an attempt that is not to be made.
	None Reason = iota
	// First is the policy's choice for a new call, and Failover its choice after a failure.
	First
	Failover
	// Refresh takes the place of First, to measure a provider that nothing else can.
	Refresh
	// Hedge runs beside an attempt that is late.
	Hedge
	// Copy runs beside the first attempt, to warm and measure another provider. Its answer counts if it comes first.
	Copy
	// WarmUp wakes the function at another provider, and does not run its handler.
	WarmUp
)

// Chosen reports whether the policy rated the options for the attempt, and the caller waits for it.
func (r Reason) Chosen() bool { return r >= First && r <= Refresh }

func (r Reason) String() string {
	return [...]string{"none", "first", "failover", "refresh", "hedge", "copy", "warm-up"}[r]
}

// Attempt is an order to send a call to a provider. [Call.End] must follow each.
type Attempt struct {
	Reason   Reason
	Provider int
	// Deadline is when to give it up.
	Deadline time.Duration
	// Movable is set if another provider can take the call, should this one not be reached.
	Movable bool

	flight flight
	number int
}

// Traits describe one call.
type Traits struct {
	Deadline time.Duration
	// Exclusive keeps two attempts from running at once, even if the function is idempotent.
	Exclusive bool
	// Avoid are providers that the first attempt goes to only if no other can take it.
	Avoid Set
	// Barred are providers that no attempt goes to.
	Barred Set
	// Transfer, if set, has for each provider the time to bring the call's input state there.
	Transfer []time.Duration
	// Grace is how long moving state may take before an attempt seems to hang.
	Grace time.Duration
	// Placed is set if the state has been put where the call is expected. It is then never a [Refresh].
	Placed bool
}

// Call is a call on its way.
type Call struct {
	Traits
	// HedgeAt, if not 0, is when to call [Call.Hedge] if no answer has come. Each method can change it.
	HedgeAt time.Duration
	// Attempts counts those made, without warm-ups.
	Attempts int

	function *Function
	// barred are the providers that did not run it, or no longer may; pending those that have not answered.
	tried, barred, pending Set
	// runs counts the attempts that may have run the handler.
	runs int
	// latest is the newest attempt, other than a copy.
	latest Attempt
	// insurer is where to hedge at once, if that is planned.
	insurer  Set
	answered bool
}

const maxRuns, warmUpTimeout = 4, 30 * time.Second

// Begin starts a call. There is no first attempt if every allowed provider is full, or has
// a queue that would outlast the deadline.
// The second is a [Copy] or a [WarmUp], if one is due.
func (f *Function) Begin(now time.Duration, traits Traits) (c Call, first, scout Attempt) {
	at := f.at(now)
	f.arrive(at)
	c = Call{Traits: traits, function: f, barred: traits.Barred}
	candidates := c.candidates(at, 0)
	if candidates = cmp.Or(candidates&^traits.Avoid, candidates); candidates == 0 {
		return c, first, scout
	}
	chosen, reason := c.choose(at, candidates), First
	if c.swamped(at) {
		return c, first, scout
	}
	other, scouting := c.scout(at, chosen)
	if scouting == Refresh {
		chosen, reason, scouting = other, Refresh, None
	}
	first = c.lead(now, chosen, reason)
	if scouting != None {
		scout = c.start(now, other.Provider, scouting)
	}
	return c, first, scout
}

// End notes how an attempt went. It reports whether that outcome is the call's answer;
// if not, another attempt may be due. It must be called for attempts that end after the answer too.
func (c *Call) End(now time.Duration, a Attempt, o Outcome) (answer bool, next Attempt) {
	f := c.function
	at := f.at(now)
	a.flight.end(at, o, f.guess(), a.Reason == WarmUp)
	f.known = f.known || !o.Failed && !o.Untimed && a.Reason != WarmUp
	if a.Reason == WarmUp {
		return false, next
	}
	c.pending &^= Set(0).With(a.Provider)
	if c.answered {
		return false, next
	}
	if o.Failed {
		if o.NotRun {
			c.barred, c.runs = c.barred.With(a.Provider), c.runs-1
		}
		if a.number == c.latest.number || c.pending == 0 {
			if next = c.failOver(now, a.Provider, o.NotRun); next.Reason == None && c.mayHedge() {
				c.postpone(now) // an earlier attempt still hangs
			}
		}
		if c.pending != 0 {
			return false, next
		}
	}
	c.answered, c.HedgeAt = true, 0
	return true, next
}

// Abandon stops further attempts, for a caller who has gone.
func (c *Call) Abandon() { c.Deadline, c.HedgeAt = 0, 0 }

// Bar keeps any further attempt from a provider.
func (c *Call) Bar(provider int) { c.barred = c.barred.With(provider) }

func (c *Call) failOver(now time.Duration, from int, notRun bool) Attempt {
	f := c.function
	at := f.at(now)
	candidates := c.candidates(at, Set(0).With(from))
	if candidates == 0 || now >= c.Deadline || !c.room(0) || !notRun && (!f.Idempotent || !f.retry()) {
		return Attempt{}
	}
	f.crowdOutRaces()
	chosen := c.choose(at, candidates)
	a := c.lead(now, chosen, Failover)
	if !notRun && c.mayHedge() && c.worthRepeating(at, from, chosen) {
		c.HedgeAt, c.insurer = now+1, Set(0).With(from)
	}
	return a
}

// room reports whether an attempt can be made after a number of others.
func (c *Call) room(after int) bool {
	if limit := c.function.Attempts; limit > 0 {
		return c.Attempts+after < limit
	}
	return c.runs+after < maxRuns
}

func (c *Call) raceable() bool {
	return c.function.Idempotent && !c.Exclusive && c.function.Attempts != 1
}

func (c *Call) start(now time.Duration, provider int, reason Reason) Attempt {
	a := Attempt{Reason: reason, Provider: provider, Deadline: c.Deadline, flight: c.function.tracks[provider].begin(c.function.at(now))}
	if reason == WarmUp {
		a.Deadline = now + warmUpTimeout
	} else {
		if t := a.flight.track; c.Grace > 0 {
			t.waitingSince = max(t.waitingSince, ms(now+c.Grace))
		}
		c.Attempts, c.runs, c.tried, c.pending = c.Attempts+1, c.runs+1, c.tried.With(provider), c.pending.With(provider)
		a.number = c.Attempts
	}
	return a
}

// lead starts the attempt that the call now waits for, at an option of the site's situation.
func (c *Call) lead(now time.Duration, o *policy.Option, reason Reason) Attempt {
	a := c.start(now, o.Provider, reason)
	c.latest, c.HedgeAt, c.insurer = a, 0, 0
	s, third := &c.function.site.Situation, (c.Deadline-now)/3
	if !s.Movable {
		return a
	}
	_, healthy := c.usable(c.function.at(now))
	a.Movable = healthy != 0
	// In case this provider hangs, a third of the time is kept for another.
	switch other := cmp.Or(s.Cheapest(o), o); {
	case c.mayHedge():
		c.HedgeAt = min(now+c.patience(s, o, other), now+2*third)
		if reason == First && c.function.hedges > hedgeReserve {
			if c.insurer = insurer(s, o); c.insurer != 0 {
				c.HedgeAt = now + 1
			}
		}
	case s.Repeatable && c.function.known && o.Usual+o.Wait+3*o.Spread < ms(third) && other.Latency+other.Wait < ms(third):
		a.Deadline = now + 2*third // a call that needs longer is left its whole time
	}
	return a
}
