package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Score is how a policy did, with one attempt for each call.
type Score struct {
	Policy string  `json:"policy"`
	Reward float64 `json:"reward"`
	// MeanMs is over the calls that succeeded.
	MeanMs        float64 `json:"meanMs"`
	FailedPercent float64 `json:"failedPercent"`
}

// Compare scores a policy, and after it the baselines, on the same 1,000 worlds of
// 200 calls. Training never sees them.
func Compare(name string, candidate policy.Policy) []Score {
	byLatency := func(a, b policy.Provider) int { return cmp.Compare(a.Latency, b.Latency) }
	return []Score{
		evaluate(name, candidate),
		evaluate("first only", func([]policy.Provider) int { return 0 }),
		evaluate("lowest latency, unless down", least(func(a, b policy.Provider) int {
			const up = 0.8
			return cmp.Or(cmp.Compare(min(b.Availability, up), min(a.Availability, up)), byLatency(a, b))
		})),
		evaluate("highest availability", least(func(a, b policy.Provider) int {
			return cmp.Or(cmp.Compare(b.Availability, a.Availability), byLatency(a, b))
		})),
		evaluate("least expected cost", leastCost(1)),
		evaluate("the same, a cold start spread over 10 calls", leastCost(10)),
	}
}

func least(order func(a, b policy.Provider) int) policy.Policy {
	return func(providers []policy.Provider) int {
		return slices.Index(providers, slices.MinFunc(providers, order))
	}
}

// leastCost minimises the expected penalty of a call, knowing what a cold start
// takes and sharing it among the given number of calls.
func leastCost(calls int) policy.Policy {
	cost := func(p policy.Provider) float64 {
		elapsed := time.Duration(p.Latency) * 10 * time.Millisecond
		if p.Cold {
			elapsed += 400 * time.Millisecond / time.Duration(calls)
		}
		return -p.Availability*policy.Reward(elapsed, false) - (1-p.Availability)*policy.Reward(0, true)
	}
	return least(func(a, b policy.Provider) int { return cmp.Compare(cost(a), cost(b)) })
}

func evaluate(name string, choose policy.Policy) Score {
	const worlds, calls = 1000, 200
	random := rand.New(rand.NewPCG(0, evaluationStream))
	var reward, failed float64
	var elapsed time.Duration
	for range worlds {
		w := newWorld(random)
		for range calls {
			o := w.call(choose(w.observe()))
			reward += policy.Reward(o.Elapsed, o.Failed)
			if o.Failed {
				failed++
			} else {
				elapsed += o.Elapsed
			}
		}
	}
	const total = worlds * calls
	return Score{name, reward / total, elapsed.Seconds() * 1000 / (total - failed), 100 * failed / total}
}
