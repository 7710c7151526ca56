package dispatch

import (
	"cmp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

const milli = time.Millisecond

var (
	good   = Outcome{}
	broken = Outcome{Failed: true}
	denied = Outcome{Failed: true, NotRun: true}
	// failoverOnly leaves the choice to the policy.
	failoverOnly = Budgets{Retries: 0.2}
)

// rig is one function, and a clock.
type rig struct {
	*Function
	now time.Duration
}

func newRig(providers int, p policy.Policy, budgets Budgets, rules Rules) *rig {
	described := make([]Provider, providers)
	for i := range described {
		described[i] = Provider{Key: strconv.Itoa(i), KeepWarm: 10 * time.Second}
	}
	if rules.Weights, _ = policy.Balanced.Weights(); rules.Allowed == 0 {
		rules.Allowed = All
	}
	return &rig{Function: NewSite(described, p, budgets, 1, nil).Function(rules, nil)}
}

func (r *rig) begin() (*Call, Attempt, Attempt) {
	c, first, scout := r.Begin(r.now, Traits{Deadline: r.now + 30*time.Second})
	return &c, first, scout
}

// call makes one, waits for all its attempts, and returns them. It does not hedge.
func (r *rig) call(serve func(provider int) (time.Duration, Outcome)) []Attempt {
	return r.callWith(Traits{Deadline: r.now + 30*time.Second}, serve)
}

func (r *rig) callWith(traits Traits, serve func(provider int) (time.Duration, Outcome)) (attempts []Attempt) {
	type running struct {
		Attempt
		ends    time.Duration
		outcome Outcome
	}
	var pending []running
	start := func(a Attempt) {
		if a.Reason != None {
			took, outcome := serve(a.Provider)
			attempts, pending = append(attempts, a), append(pending, running{a, r.now + took, outcome})
			slices.SortFunc(pending, func(a, b running) int { return cmp.Compare(a.ends, b.ends) })
		}
	}
	c, first, scout := r.Begin(r.now, traits)
	start(first)
	for start(scout); len(pending) > 0; {
		a := pending[0]
		r.now, pending = a.ends, pending[1:]
		_, next := c.End(r.now, a.Attempt, a.outcome)
		start(next)
	}
	return attempts
}

// repeat makes calls that all end alike.
func (r *rig) repeat(calls int, took time.Duration, o Outcome) {
	for range calls {
		r.call(func(int) (time.Duration, Outcome) { return took, o })
	}
}

// first returns what is known of the first provider.
func (r *rig) first() policy.Option { return r.Observe(r.now)[0] }

// warmed has one provider that starts in 400 ms and then takes 20.
func warmed() *rig {
	r := newRig(1, policy.First, failoverOnly, Rules{})
	r.repeat(1, 420*milli, good)
	r.repeat(30, 20*milli, good)
	return r
}

func wantNear(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if !(got >= want-within && got <= want+within) {
		t.Errorf("%s is %v, want %v within %v", what, got, want, within)
	}
}

func TestRetriesStayWithinTheirBudget(t *testing.T) {
	const calls = 5000
	r, attempts := newRig(3, policy.Greedy, failoverOnly, Rules{Idempotent: true}), 0
	for range calls {
		attempts += len(r.call(func(int) (time.Duration, Outcome) { return milli, broken }))
	}
	wantNear(t, "the number of retries", float64(attempts-calls), 0.2*calls+10*r.now.Seconds()+maxRetries, 10)
}

func TestACallThatDidNotRunMovesOnWhateverTheBudget(t *testing.T) {
	r := newRig(6, policy.First, Budgets{}, Rules{})
	if got := r.call(func(int) (time.Duration, Outcome) { return milli, denied }); len(got) != 6 {
		t.Errorf("%d attempts", len(got))
	}
	for attempts, want := range map[int]int{0: maxRuns, 1: 1, 2: 2} {
		r = newRig(6, policy.First, failoverOnly, Rules{Idempotent: true, Attempts: attempts})
		if got := r.call(func(int) (time.Duration, Outcome) { return milli, broken }); len(got) != want {
			t.Errorf("with attempts: %d there were %d", attempts, len(got))
		}
	}
}

func TestEjectionAndRecovery(t *testing.T) {
	r, down, wasted := newRig(2, policy.First, failoverOnly, Rules{}), true, 0
	serve := func(provider int) (time.Duration, Outcome) {
		if provider == 0 && down {
			wasted++
			return milli, denied
		}
		return 10 * milli, good
	}
	for r.now < time.Minute {
		if r.call(serve); wasted == ejectAfter-1 && r.Ejected(r.now, 0) {
			t.Fatal("ejected too soon")
		}
	}
	if wasted < 10 || wasted > 30 {
		t.Errorf("%d calls were tried there in a minute's outage", wasted)
	}
	for down = false; r.call(serve)[0].Provider != 0; {
		if r.now > 75*time.Second {
			t.Fatal("it was not tried again")
		}
	}
	r.repeat(20, 10*milli, good)
	wantNear(t, "the chance of failure afterwards", r.first().Failure, 0, 0.05)
}

func TestTheOnlyProviderIsUsedEvenIfEjected(t *testing.T) {
	r := warmed()
	r.repeat(20, milli, broken)
	if _, a, _ := r.begin(); !r.Ejected(r.now, 0) || a.Reason != First {
		t.Errorf("got %v", a.Reason)
	}
}

func TestAProviderThatFailsFastAttractsNothing(t *testing.T) {
	for _, slow := range []time.Duration{20 * milli, 10 * time.Second} {
		r, failed := newRig(2, policy.Greedy, DefaultBudgets, Rules{}), 0
		for i := range 1000 {
			r.call(func(provider int) (time.Duration, Outcome) {
				if provider == 0 && i%4 > 0 {
					failed++
					return milli, broken
				}
				return slow, good
			})
		}
		if failed > 20 {
			t.Errorf("with calls of %s, %d of 1000 failed", slow, failed)
		}
	}
}

func TestAProviderThatWasSlowOnceIsNotStarved(t *testing.T) {
	for _, idempotent := range []bool{false, true} {
		r, back := newRig(2, policy.Greedy, DefaultBudgets, Rules{Idempotent: idempotent}), 0
		for r.now < 10*time.Minute {
			first := r.call(func(provider int) (time.Duration, Outcome) {
				if provider == 0 && r.now < 20*time.Second {
					return 2 * time.Second, good
				}
				return time.Duration(10+30*provider) * milli, good
			})[0]
			if first.Provider == 0 && r.now > time.Minute {
				back++
			}
		}
		if back < 10_000 {
			t.Errorf("idempotent %v: it got %d calls", idempotent, back)
		}
	}
}

func TestHedgesStayWithinTheirBudget(t *testing.T) {
	const calls = 2000
	r, hedges := newRig(3, policy.Greedy, Budgets{Retries: 0.2, Hedges: 0.3}, Rules{Idempotent: true}), 0
	for range calls {
		c, first, _ := r.begin()
		hedge := c.Hedge(r.now + milli)
		r.now += 20 * milli
		if c.End(r.now, first, good); hedge.Reason != None {
			c.End(r.now, hedge, good)
			hedges++
		}
	}
	wantNear(t, "the number of hedges", float64(hedges), 0.3*calls+maxHedges, 2)
}

func TestWarmUpsStayWithinTheirBudget(t *testing.T) {
	const calls = 2000
	r, attempts := newRig(64, policy.Greedy, Budgets{Retries: 0.2, WarmUps: 0.01}, Rules{Idempotent: true}), 0
	for range calls {
		attempts += len(r.call(func(provider int) (time.Duration, Outcome) { return time.Duration(20+provider) * milli, good }))
	}
	wantNear(t, "the number of copies", float64(attempts-calls), 0.01*calls+maxWarmUps, 2)
}

func TestAFlakyEdgeIsRacedAndASoundOneIsNot(t *testing.T) {
	for every, want := range map[int]bool{3: true, 1000: false} {
		r := newRig(2, policy.RoundRobin, Budgets{Retries: 1, Hedges: 1}, Rules{Idempotent: true})
		for i := range 200 {
			r.call(func(provider int) (time.Duration, Outcome) {
				return time.Duration(20+20*provider) * milli, Outcome{Failed: provider == 0 && i%every == 1}
			})
		}
		r.site.Policy = policy.Greedy
		if c, first, _ := r.begin(); c.HedgeAt < r.now+milli != want || c.Hedge(c.HedgeAt).Provider == first.Provider {
			t.Errorf("with one in %d failing, the hedge is due after %s", every, c.HedgeAt-r.now)
		}
	}
}

func TestAFewCallsStartNoOtherProvider(t *testing.T) {
	r := newRig(3, policy.First, DefaultBudgets, Rules{Idempotent: true})
	for range 5 {
		for range 15 {
			if got := r.call(func(int) (time.Duration, Outcome) { return 20 * milli, good }); len(got) > 1 {
				t.Fatalf("got %+v", got)
			}
		}
		r.now += time.Minute
	}
}

func TestAColdProviderDoesNotGetACallThatCannotWaitForIt(t *testing.T) {
	r := newRig(2, policy.RoundRobin, failoverOnly, Rules{})
	r.ReportWarmth(0, 0, true, time.Hour)
	for range 4 {
		if _, a, _ := r.Begin(0, Traits{Deadline: 300 * milli}); a.Provider != 0 {
			t.Fatalf("got %+v", a)
		}
	}
}

func BenchmarkDecision(b *testing.B) {
	shipped, err := policy.Shipped(policy.Extended)
	if err != nil {
		b.Fatal(err)
	}
	for _, c := range []struct {
		name      string
		providers int
		policy    policy.Policy
	}{{"dqn/3", 3, shipped}, {"greedy/3", 3, policy.Greedy}, {"dqn/16", 16, shipped}} {
		b.Run(c.name, func(b *testing.B) {
			r := newRig(c.providers, c.policy, DefaultBudgets, Rules{Idempotent: true})
			b.ReportAllocs()
			for b.Loop() {
				r.decide()
			}
		})
	}
}

// decide is all that the package does for a call: it observes, chooses, and learns from the answer.
func (r *rig) decide() {
	c, first, scout := r.Begin(r.now, Traits{Deadline: r.now + time.Second})
	r.now += time.Duration(10+first.Provider) * milli
	if c.End(r.now, first, good); scout.Reason != None {
		c.End(r.now, scout, good)
	}
}

func TestADecisionAllocatesNothing(t *testing.T) {
	shipped, err := policy.Shipped(policy.Extended)
	if err != nil {
		t.Fatal(err)
	}
	r := newRig(3, shipped, DefaultBudgets, Rules{Idempotent: true})
	if got := testing.AllocsPerRun(1, func() {
		for range 1000 {
			r.decide()
		}
	}); got != 0 {
		t.Errorf("%v allocations in 1000 decisions", got)
	}
}

func TestAFailoverThatMustWaitForAStartIsRacedByASecondTry(t *testing.T) {
	r := newRig(3, policy.First, Budgets{Retries: 0.2, Hedges: 0.3}, Rules{Idempotent: true})
	r.repeat(1, 420*milli, good)
	r.repeat(30, 20*milli, good)
	c, first, _ := r.begin()
	r.now += 20 * milli
	if _, next := c.End(r.now, first, broken); next.Provider != 1 || c.HedgeAt > r.now+milli || c.Hedge(c.HedgeAt).Provider != 0 {
		t.Errorf("after %+v the hedge is due at %s", next, c.HedgeAt)
	}
}

func TestAProviderThatHasGoneColdAfterAFailureIsWokenAndUsedAgain(t *testing.T) {
	r := newRig(0, policy.Greedy, DefaultBudgets, Rules{Idempotent: true})
	r.Function = NewSite([]Provider{{Key: "edge", KeepWarm: 8 * time.Second, Wakeable: true}, {Key: "cloud"}}, policy.Greedy, DefaultBudgets, 1, nil).Function(r.Rules, nil)
	var warmUntil time.Duration
	// play returns how many calls of a minute went to the edge first.
	play := func() (calls int) {
		for end := r.now + time.Minute; r.now < end; r.now += time.Second / 2 {
			attempts := r.callWith(Traits{Deadline: r.now + 30*time.Second, Exclusive: true}, func(provider int) (time.Duration, Outcome) {
				if provider == 1 {
					return 25 * milli, good
				}
				cold := r.now >= warmUntil
				if warmUntil = r.now + 8*time.Second; cold {
					return 400 * milli, Outcome{Ours: true, Cold: true}
				}
				return 10 * milli, Outcome{Ours: true}
			})
			if attempts[0].Provider == 0 {
				calls++
			}
		}
		return calls
	}
	before := play()
	r.call(func(provider int) (time.Duration, Outcome) { return 10 * milli, []Outcome{denied, good}[provider] })
	r.now += 10 * time.Second
	if play(); before < 100 || play() < 100 {
		t.Errorf("it got %d calls a minute before it failed, and now gets %d", before, play())
	}
}
