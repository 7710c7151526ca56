package policy

import (
	"math"
	"slices"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
)

// situation is that of a busy function whose providers are warm, sound and well known, but for what is given.
func situation(options ...Option) *Situation {
	s := &Situation{Options: options, Rate: 30, Burst: 30, Run: 500, Ahead: 500}
	s.Weights, _ = Balanced.Weights()
	for i := range s.Options {
		o := &s.Options[i]
		o.Provider, o.Unloaded, o.Last, o.Recent, o.Peak = i, o.Latency, o.Latency, o.Latency, o.Latency
		o.Spread, o.Samples, o.KeepWarm, o.StartUp, o.Wait = o.Latency/10, 20, 8000, 400, 400*o.Cold
		if o.Usual == 0 {
			o.Usual = o.Latency
		}
	}
	s.Appraise()
	return s
}

func choice(p Policy, s *Situation) int {
	scores := make([]float32, len(s.Options))
	p.Score(s, scores)
	return dqn.Best(scores)
}

func TestEachRuleChoosesAsItsNameSays(t *testing.T) {
	s := situation(
		Option{Latency: 275, Failure: 0.02}, Option{Latency: 10, Failure: 0.5}, Option{Latency: 900},
		Option{Latency: 200, Failure: 0.02}, Option{Latency: 35, Cold: 1, Failure: 0.02}, Option{Latency: 950})
	s.Turn, s.Random = 11, 2 // the draw is the third and the fourth
	for want, rule := range []Rule{First, LowestLatency, HighestAvailability, Greedy, Amortised, RoundRobin} {
		if got := choice(rule, s); got != want {
			t.Errorf("%s chooses %d, want %d", rule.Name, got, want)
		}
	}
	if got := choice(PeakEWMA, s); got != 3 {
		t.Errorf("peak EWMA chooses %d", got)
	}
	if s.Options[3].InFlight = 9; choice(PeakEWMA, s) != 2 {
		t.Error("peak EWMA does not mind the calls in flight")
	}
}

func TestCosts(t *testing.T) {
	s := situation(Option{Latency: 20, Failure: 0.1, Lost: 1}, Option{Latency: 30, Cold: 1, Price: 1, CPU: 90})
	if got, want := s.Options[0].Cost, 0.9*20+1+0.1*(20+1000); math.Abs(got-want) > 1e-9 {
		t.Errorf("with no second attempt: got %v, want %v", got, want)
	}
	s.Repeatable = true
	s.Appraise()
	const other = 30 + 400 + 5 + 100
	if got, want := s.Options[0].Cost, 0.9*20+1+0.1*(other+0.02*1020); math.Abs(got-want) > 1e-9 || s.Options[1].Cost != other {
		t.Errorf("with one: got %v and %v, want %v and %v", got, s.Options[1].Cost, want, other)
	}
}

func TestPublishedRewards(t *testing.T) {
	for _, c := range []struct {
		variant   Variant
		cpu, want float64
		failed    bool
	}{
		{Variant1, 99, -5, false}, {Variant1, 0, -40, true}, {Variant2, 99, -45, true},
		{Variant2, 79, -5, false}, {Variant2, 80, -25, false}, {Variant2, 90, -45, false}, {Variant2, 95, -65, false},
	} {
		if got := c.variant.PublishedReward(50, c.cpu, c.failed); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func shippedDQN(t *testing.T, v Variant) *DQN {
	d, err := Shipped(v)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func TestEveryVariantAvoidsWhatItCanSee(t *testing.T) {
	good := Option{Latency: 35}
	for _, v := range variants() {
		bad := []Option{{Latency: 25, Failure: 0.3}, {Latency: 35, Cold: 1}}
		if v != Variant1 {
			bad = append(bad, Option{Latency: 35, CPU: 96})
		}
		for _, o := range bad {
			if d := shippedDQN(t, v); choice(d, situation(o, good, o)) != 1 {
				t.Errorf("%s chooses %+v", v, o)
			}
		}
	}
}

func TestTheDQNPaysForAStartOnlyIfCallsWillFollow(t *testing.T) {
	d := shippedDQN(t, Extended)
	s := situation(Option{Latency: 275, Usual: 25}, Option{Latency: 35, Cold: 1, Idle: 20_000})
	if choice(d, s) != 1 || choice(Greedy, s) != 0 {
		t.Error("it stays with a provider that has become 250 ms slower")
	}
	s = situation(Option{Latency: 60}, Option{Latency: 35, Cold: 1, Idle: 20_000})
	if s.Rate, s.Burst, s.Run, s.Ahead = 0.02, 0.02, 1, 0; choice(d, s) != 0 {
		t.Error("it starts another provider for a function that is hardly called")
	}
}

func TestOfEqualProvidersTheFirstIsChosen(t *testing.T) {
	for _, v := range variants() {
		if got := choice(shippedDQN(t, v), situation(slices.Repeat([]Option{{Latency: 50, Cold: 1}}, 16)...)); got != 0 {
			t.Errorf("%s chooses %d", v, got)
		}
	}
}

// Stored weights mean something only with the state that they were trained on.
func TestTheStatesAreThoseOfStoredWeights(t *testing.T) {
	s := situation(Option{Latency: 500, Crowding: 30}, Option{
		Latency: 70, Usual: 40, Stall: 9, Crowding: 3, Age: 900, Doubt: 0.2, InFlight: 5, Own: 2, Cold: 0.5, Starting: true, Idle: 2000,
		Churn: 0.02, Failure: 0.06, Harmless: 0.01, Lost: 2, Streak: 3, CPU: 85, Price: 0.4, Transfer: 12,
	})
	for v, want := range map[Variant][]float32{
		Extended: {
			136, -2.974, 0.196, 0, 0.571, 0.343, 0.196, 0.172, 0.034, 0.022, 0.015, 0.048, 0.617, 0.2, 0.833, 0.5, 0.5, 1, 0.412, 0.657, 2.628,
			0.25, 0.02, 0.367, 0.067, 0.667, 0.85, 0.127, 0.029, 0.065, 0.662, 0.752, 0.333, 1.275, 1.865, 1.865, 1.16, 0, 0.333,
		},
		Variant1: {40, 0, 4, 1, 1, 0.75},
		Variant2: {40, 0, 4, 1, 1, 0.75, 2},
	} {
		var state dqn.State
		v.Encode(s, &state)
		got := append([]float32{state.Unit, state.Priors[1], state.Stakes[1]}, state.Features[v.Features():]...)
		if !slices.EqualFunc(got, want, func(a, b float32) bool { return math.Abs(float64(a-b)) < 0.001 }) {
			t.Errorf("%s: got %.3f", v, got)
		}
	}
}

func TestNamed(t *testing.T) {
	for _, name := range []string{"extended", "variant1", "variant2", "peak-ewma"} {
		if p, err := Named(name); p == nil || err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
	_, err := Named("best")
	testkit.WantError(t, err, "want one of extended, variant1")
}

func TestOfUnmeasuredProvidersTheFirstIsChosenHoweverLongTheyStayWarm(t *testing.T) {
	s := situation(slices.Repeat([]Option{{Latency: 50, Cold: 1}}, 3)...)
	s.Rate, s.Burst, s.Run, s.Ahead = 1, 1, 1, 0
	for _, keepWarm := range [][3]float64{{8e3, 30e3, 60e3}, {60e3, 30e3, 8e3}} {
		for i := range s.Options {
			s.Options[i].Samples, s.Options[i].KeepWarm = 0, keepWarm[i]
		}
		if got := choice(shippedDQN(t, Extended), s); got != 0 {
			t.Errorf("with %v it chooses %d", keepWarm, got)
		}
	}
}

func TestWhatIsAtStake(t *testing.T) {
	stake := func(favourite, other Option) float32 {
		var state dqn.State
		Extended.Encode(situation(favourite, other), &state)
		return state.Stakes[1]
	}
	ailing := Option{Latency: 300, Usual: 20, Doubt: 0.5, Age: 5000}
	probed := ailing
	probed.InFlight, probed.Own = 1, 1
	if alone, second := stake(Option{Latency: 50}, ailing), stake(Option{Latency: 50}, probed); second >= alone {
		t.Errorf("a probe is worth %v, and one more beside it %v", alone, second)
	}
}
