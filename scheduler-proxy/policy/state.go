package policy

import (
	"fmt"
	"math"

	"github.com/pipit-fn/pipit/scheduler-proxy/dqn"
)

// Variant names the state that a network sees. A stored network depends on every
// detail of its variant, so a change to one needs a new name.
type Variant string

// The variants.
const (
	// Extended is ours, and the default. It serves every label.
	Extended Variant = "extended"
	// Variant1 and Variant2 are those of David Scherer (Serverless Edge Computing for Industrial
	// Processes, TU Wien, 2025): latency, a cold flag and availability, and in the second also
	// CPU load. Their rewards are fixed, so they ignore labels.
	Variant1 Variant = "variant1"
	Variant2 Variant = "variant2"
)

func variants() []Variant { return []Variant{Extended, Variant1, Variant2} }

// Features returns how many the variant has for each option, or 0 if there is no such variant.
func (v Variant) Features() int {
	switch v {
	case Extended:
		return 36
	case Variant1:
		return 3
	case Variant2:
		return 4
	}
	return 0
}

// Check reports a variant that does not exist.
func (v Variant) Check() error {
	if v.Features() == 0 {
		return fmt.Errorf("the variant is %q; want %s, %s or %s", v, Extended, Variant1, Variant2)
	}
	return nil
}

// Encode overwrites state with the situation as the variant's networks see it.
func (v Variant) Encode(s *Situation, state *dqn.State) {
	state.Priors, state.Stakes, state.Features = state.Priors[:0], state.Stakes[:0], state.Features[:0]
	if v == Extended {
		encodeExtended(s, state)
		return
	}
	state.Unit = -publishedFailure
	for i := range s.Options {
		o := &s.Options[i]
		state.Priors, state.Stakes = append(state.Priors, 0), append(state.Stakes, 4)
		state.Features = append(state.Features, level(math.Floor(o.Recent/10)), flag(o.Cold >= 0.5), float32(unavailability(o))/4)
		if v == Variant2 {
			state.Features = append(state.Features, float32(min(math.Floor(o.CPU/10), 9))/4)
		}
	}
}

const publishedFailure = -40

// PublishedReward is that of variant 1 or 2, for a call that took ms and left the CPU at a load in percent.
func (v Variant) PublishedReward(ms, cpu float64, failed bool) float64 {
	switch {
	case v == Variant1 && failed:
		return publishedFailure
	case v == Variant1:
		return -ms / 10
	case failed:
		return publishedFailure - ms/10
	}
	return -(ms + overload(cpu)) / 10
}

// encodeExtended measures everything against the cost of a good call, so that one
// network serves quick functions and slow ones, and any weights.
func encodeExtended(s *Situation, state *dqn.State) {
	const leastUnit, leastStake, worstPrior = 2, 0.1, -1e6
	unit, favourite := s.Par+leastUnit, s.Cheapest(nil)
	cheapest := favourite.Cost
	state.Unit = float32(unit)
	cost, ms, calls := 1/unit, s.Weights.Latency/unit, s.Rate/1000
	shared := [...]float32{
		level(cheapest * cost), level(s.Par * calls), level(s.Burst / s.Rate), level(unit / 10), level(s.Run / 10), level(s.Ahead / 10),
		level(s.Penalty(false, s.Par) * cost), flag(s.Scouted), level(float64(len(s.Options) - 1)),
	}
	for i := range s.Options {
		o := &s.Options[i]
		state.Priors = append(state.Priors, float32(max(-o.Cost*cost, worstPrior)))
		gap, stake := (o.Cost-cheapest)*cost, leastStake+s.stake(o, favourite)*cost
		state.Stakes = append(state.Stakes, float32(min(stake, 2*gap+2))) // more would change no choice
		state.Features = append(state.Features,
			level(gap), level(4*max(o.WarmCost-s.Par, 0)*cost),
			2*level(o.Unloaded*ms), 2*level(o.Usual*ms), level(o.Last*ms), 2*level(o.Spread*ms),
			level(o.Stall*ms), 2*level(o.Crowding*ms), float32(1/(1+o.Samples)), level(o.Age*calls/10), float32(o.Doubt),
			level(float64(o.InFlight)), level(float64(o.Own)),
			float32(o.Cold), flag(o.Starting), level(o.Wait*ms), level(o.StartUp*ms),
			level(min(o.KeepWarm*calls, 1000)), float32(min(o.Idle/o.KeepWarm, 1)), float32(o.Churn),
			level(20*o.Failure), level(20*o.Harmless), level(float64(min(o.Streak, 7))),
			float32(o.CPU/100), level(s.Weights.Cost(0, o.Price, o.CPU)*cost), level(o.Transfer*ms),
			level(stake/(gap+1)),
		)
		state.Features = append(state.Features, shared[:]...)
	}
}

// stake is a generous guess at what later calls could gain if this one goes to an option
// rather than to the favourite.
func (s *Situation) stake(o, favourite *Option) float64 {
	// It may be the better one.
	calls := s.beneficiaries(o)
	better := 2 * calls * max(favourite.WarmCost-o.WarmCost, 0)
	// It may be so again after a spell or an outage. That gains only until it would be tried
	// anyway, and nothing if a call that is under way will tell.
	if o.Own == 0 {
		recovered := max(favourite.WarmCost-s.Weights.Cost(o.Usual+o.Transfer, o.Price, o.CPU), 0)
		better = max(better, o.Doubt*min(o.Age*s.Rate/2000, 2*calls)*recovered)
	}
	// It would be measured sooner or later, and this call has to wait for a start anyway.
	if o.Samples == 0 && favourite.Starting {
		better = max(better, s.Weights.Latency*o.Wait*min(calls/5, 1))
	}
	// It stays warm as a standby.
	standby := s.Weights.Latency * o.StartUp * min(o.Idle/o.KeepWarm, 1) * calls / 2000
	gain := (better + standby) * max(1-10*o.Churn, 0)
	if s.Scouted { // and so all that is mostly had for free
		gain /= 4
	}
	// The favourite's queue is shorter.
	return gain + s.Weights.Latency*favourite.Crowding*float64(1+favourite.InFlight)/2
}

// level is about a third of the binary logarithm of 1+x, and at most 5. It reads the
// float's bits, which is quick and the same on every processor.
func level(x float64) float32 {
	const one, perDoubling = 0x3f800000, 1 << 23
	return min(float32(int32(math.Float32bits(float32(1+x)))-one)/(3*perDoubling), 5)
}

func flag(set bool) float32 {
	if set {
		return 1
	}
	return 0
}
