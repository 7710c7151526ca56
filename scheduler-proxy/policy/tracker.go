package policy

import "time"

const (
	// forgetAfter is how long response times count. Without an end to it, a
	// provider that was slow once would never be tried again.
	forgetAfter = time.Minute
	// failureWeight is the share of one call in a provider's failure rate.
	failureWeight = 0.05
)

var (
	latencyWeights   = [3]float64{0.6, 0.3, 0.1} // newest first
	availabilityBins = []float64{0.999, 0.99, 0.95, 0.9, 0.8, 0.7, 0.5, 0.25, 0}
)

// Outcome is how a call to a provider went.
type Outcome struct {
	Elapsed time.Duration
	Failed  bool
	// Untimed is set when Elapsed says nothing about the next call: this one
	// included a cold start, or was refused before the handler's work.
	Untimed bool
}

// Tracker follows one function on one provider. Times are counted from any fixed
// moment. It is not safe for concurrent use.
type Tracker struct {
	// KeepWarm is how long the provider keeps an idle function; 0 is for ever.
	KeepWarm time.Duration

	latencies   [3]time.Duration // newest first
	measured    int
	measuredAt  time.Duration
	served      bool
	servedAt    time.Duration
	failureRate float64
	failureAt   time.Duration // when failureRate was last updated
}

// Record notes a call that ended at now.
func (t *Tracker) Record(now time.Duration, o Outcome) {
	t.failureRate, t.failureAt = t.failureRateAt(now)*(1-failureWeight), now
	if o.Failed { // its time is left out, or a provider that fails fast would attract the calls
		t.failureRate += failureWeight
		return
	}
	t.served, t.servedAt = true, now
	if o.Untimed {
		return
	}
	if now-t.measuredAt > forgetAfter {
		t.measured = 0
	}
	t.latencies = [3]time.Duration{o.Elapsed, t.latencies[0], t.latencies[1]}
	t.measured, t.measuredAt = min(t.measured+1, len(t.latencies)), now
}

// failureRateAt fades while the provider is not called, so that an outage is forgiven.
func (t *Tracker) failureRateAt(now time.Duration) float64 {
	idle := float64(now-t.failureAt) / float64(forgetAfter)
	return t.failureRate / (1 + idle*idle)
}

// Observe returns the provider's state at now.
func (t *Tracker) Observe(now time.Duration) Provider {
	p := Provider{Cold: !t.served || t.KeepWarm > 0 && now-t.servedAt > t.KeepWarm}
	if t.measured > 0 && now-t.measuredAt <= forgetAfter {
		var sum float64
		for i, weight := range latencyWeights {
			sum += weight * float64(t.latencies[min(i, t.measured-1)])
		}
		p.Latency = int(time.Duration(sum+0.5) / (10 * time.Millisecond))
	}
	for _, p.Availability = range availabilityBins {
		if 1-t.failureRateAt(now) >= p.Availability {
			break
		}
	}
	return p
}
