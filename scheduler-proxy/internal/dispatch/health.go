package dispatch

import "math"

// ejectAfter failures in a row, a provider gets only a trial call now and then.
const ejectAfter = 5

// streak follows failures in a row.
type streak struct {
	count     int
	since, at float64
	// took and harmless describe the last failure.
	took     float64
	harmless bool
	// good is when the latest attempt that succeeded began.
	good float64
}

// fail notes a failure, unless a later attempt has already succeeded: calls that hung
// in an outage time out long after it.
func (s *streak) fail(began, now float64, harmless bool) (counted bool) {
	if began < s.good && now-began > second {
		return false
	}
	if s.count == 0 {
		s.since = now
	}
	s.count, s.at, s.took, s.harmless = s.count+1, now, now-began, harmless
	return true
}

func (s *streak) succeed(began float64) { s.count, s.good = 0, max(s.good, began) }

// ejected lasts a quarter as long as the failures have, from half a second to half a minute.
func (s *streak) ejected(now float64) bool {
	return s.count >= ejectAfter && now-s.at < min(max((s.at-s.since)/4, second/2), 30*second)
}

func (s *streak) doubt(now float64) float64 {
	if s.count == 0 {
		return 0
	}
	return ended(now-s.at, min(s.at-s.since+second, 2*minute))
}

// lasts falls faster than doubt rises, since a hang costs so much that a small chance of it would keep calls away.
func (s *streak) lasts(now float64) float64 { return (1 - s.doubt(now)) * (1 - s.doubt(now)) }

// down is the chance that the provider is down, if it otherwise fails at a rate.
func (s *streak) down(now, rate float64) float64 {
	const outages = 0.0005 // for each call
	switch {
	case s.count == 0:
		return 0
	case s.count >= ejectAfter:
		return s.lasts(now)
	}
	return outages / (outages + math.Pow(max(rate, 0.01), float64(s.count))) * s.lasts(now)
}

// health follows how often a function fails at a provider. An outage counts as one
// failure, so that a provider which has come back is not held to be flaky.
type health struct {
	streak
	// These are sums over the attempts that are remembered, as of summed, in busy time.
	attempts, failures, harmlessFailures, lost, summed float64
	// proof counts the failures too, but does not fade as they do while the provider is passed over.
	proof float64
	// lately is the share of failures among the last few attempts.
	lately    float64
	successes float64 // in a row
}

const (
	// A function starts with the record of priorAttempts, which failed as the provider's others did.
	priorAttempts      = 8
	rememberedAttempts = 1000
)

// record is how often all the functions that work at a provider have failed there.
type record struct{ attempts, failures, at float64 }

func (r *record) weight(now float64) float64 { return 1 - ended(now-r.at, 10*minute) }

// add takes a success, and the failures just before it.
func (r *record) add(now, failures float64) {
	keep := r.weight(now) * (1 - 5.0/rememberedAttempts)
	*r = record{r.attempts*keep + failures + 1, r.failures*keep + failures, now}
}

func (r *record) rate(now float64) float64 {
	const least = 0.0009 // and one failure is left out, as its own function counts it
	return max((r.failures*r.weight(now)-1)/(r.attempts*r.weight(now)+priorAttempts), least)
}

// weight is what the sums still count for.
func (h *health) weight(now moment) float64 { return 1 - ended(now.busy-h.summed, 10*minute) }

// forgiven is the share of the failures that no longer counts. One or two may have been
// bad luck, which would never come out if they kept the calls away.
func (h *health) forgiven(now moment, shared *record) float64 {
	unseen, proof := max(now.busy-h.summed-2*second, 0), max(h.proof, shared.failures, 1)
	kept := 1 - ended(unseen, 20*second*proof*proof*proof*proof)
	return 1 - kept*kept
}

func (h *health) scale(by float64) {
	h.attempts, h.proof = h.attempts*by, h.proof*by
	h.scaleFailures(by)
}

func (h *health) scaleFailures(by float64) {
	h.failures, h.harmlessFailures, h.lost = h.failures*by, h.harmlessFailures*by, h.lost*by
}

func (h *health) count(now moment, failed bool, shared *record) {
	h.scaleFailures(1 - h.forgiven(now, shared))
	h.scale(h.weight(now) * (1 - 1.0/rememberedAttempts))
	h.summed, h.lately = now.busy, h.lately*15/16
	if failed {
		// If it has turned flaky, its good record says little.
		if h.lately += 1.0 / 16; h.attempts > 2*priorAttempts && h.lately > 2*h.failures/h.attempts+0.15 {
			h.scale(priorAttempts / h.attempts)
		}
		h.failures, h.proof, h.lost = h.failures+1, h.proof+1, h.lost+h.took
		if h.harmless {
			h.harmlessFailures++
		}
	}
	h.attempts++
}

func (h *health) fail(began float64, now moment, harmless bool, shared *record) {
	if h.streak.fail(began, now.wall, harmless) && h.streak.count == 1 {
		h.count(now, true, shared)
		h.successes = 0
	}
}

func (h *health) succeed(began float64, now moment, shared *record) {
	failures := h.streak.count
	if failures >= ejectAfter {
		failures = 1
	}
	shared.add(now.wall, float64(failures))
	for range failures - 1 {
		h.count(now, true, shared)
	}
	h.streak.succeed(began)
	h.count(now, false, shared)
	if h.successes++; h.successes*h.failures > 4*h.attempts { // too many for its record
		h.scaleFailures(0.8)
	}
}

// risk is what can go wrong with an attempt: the chances of a failure and of a harmless
// one, and the time expected to be lost.
type risk struct{ failure, harmless, lost float64 }

func (h *health) expect(now moment, shared *record) risk {
	weight := h.weight(now)
	attempts := h.attempts*weight + priorAttempts
	weight *= 1 - h.forgiven(now, shared)
	r := risk{(h.failures*weight + shared.rate(now.wall)*priorAttempts) / attempts, h.harmlessFailures * weight / attempts, h.lost * weight / attempts}
	return r.or(h.down(now.wall, r.failure), h.took, h.harmless)
}

// or adds a cause of failure that strikes before the others.
func (r risk) or(chance, took float64, harmless bool) risk {
	r = risk{r.failure + chance*(1-r.failure), r.harmless * (1 - chance), r.lost + chance*(took-r.lost)}
	if harmless {
		r.harmless += chance
	}
	return r
}
