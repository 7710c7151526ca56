package sim

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

// Worlds for training, for examining weights and for evaluation come from different streams, whatever their seeds.
const trainingStream, examStream, evaluationStream = 1 << 60, 2 << 60, 3 << 60

// Result is how a policy did in a scenario.
type Result struct {
	Mode   Mode   `json:"mode"`
	Policy string `json:"policy"`
	// Calls counts those of all worlds.
	Calls int `json:"calls"`
	// Cost is a call's, by the scenario's label: its time, with the penalties for failure and load.
	Cost Estimate `json:"cost"`
	// MeanMs and P99Ms are over the calls that succeeded.
	MeanMs        Estimate `json:"meanMs"`
	P99Ms         Estimate `json:"p99Ms"`
	FailedPercent Estimate `json:"failedPercent"`
	// Attempts is for each call, with warm-ups. ColdStarts is for each world.
	Attempts   Estimate `json:"attempts"`
	ColdStarts Estimate `json:"coldStarts"`

	costs []float64 // in each world
}

// Over returns r's cost as a multiple of another's in the same worlds. Its interval is
// that of the differences, world by world, in which the worlds' own luck cancels.
func (r Result) Over(other Result) Estimate {
	ratio := r.Cost.Mean / other.Cost.Mean
	differences := make([]float64, len(r.costs))
	for i, cost := range r.costs {
		differences[i] = (cost - ratio*other.costs[i]) / other.Cost.Mean
	}
	return Estimate{ratio, estimate(differences).Margin}
}

// tally is how one run went.
type tally struct{ cost, meanMs, p99Ms, failedPercent, attempts, starts float64 }

func score(w *world, p policy.Policy, mode Mode) (t tally) {
	r := newRun(w, p, mode)
	calls := float64(max(len(w.arrivals), 1))
	var times []float64
	r.answered = func(c *call, a dispatch.Attempt, s service) {
		weights, took := w.functions[c.function].weights, r.now-c.at
		t.cost += weights.Cost(took, w.providers[a.Provider].price, s.cpu) / calls
		if s.outcome.Failed {
			t.cost += weights.Penalty(r.par(c, false)) / calls
			t.failedPercent += 100 / calls
		} else {
			times = append(times, took)
		}
	}
	r.play()
	if slices.Sort(times); len(times) > 0 {
		t.meanMs, t.p99Ms = estimate(times).Mean, times[len(times)*99/100]
	}
	t.attempts, t.starts = float64(r.attempts)/calls, float64(r.starts)
	return t
}

// Evaluate runs a policy in a number of the scenario's worlds, which depend on the seed alone.
// It fails only if ctx ends.
func (s Scenario) Evaluate(ctx context.Context, name string, p policy.Policy, mode Mode, seed uint64, worlds int) (Result, error) {
	result := Result{Mode: mode, Policy: name}
	var columns [6][]float64
	for i := range worlds {
		if err := ctx.Err(); err != nil {
			return result, err
		}
		w := s.build(dice{rand.New(rand.NewPCG(seed, evaluationStream+uint64(i)))}, s.Label)
		t := score(w, p, mode)
		for column, x := range [...]float64{t.cost, t.meanMs, t.p99Ms, t.failedPercent, t.attempts, t.starts} {
			columns[column] = append(columns[column], x)
		}
		result.Calls += len(w.arrivals)
	}
	for column, e := range [...]*Estimate{&result.Cost, &result.MeanMs, &result.P99Ms, &result.FailedPercent, &result.Attempts, &result.ColdStarts} {
		*e = estimate(columns[column])
	}
	result.costs = columns[0]
	return result, nil
}

// Exam returns a policy's cost as a multiple of a rival's: the geometric mean over random
// worlds and modes like those of training, which has not seen them. It fails only if ctx ends.
func Exam(ctx context.Context, candidate, rival policy.Policy, seed uint64, worlds int) (float64, error) {
	d := dice{rand.New(rand.NewPCG(seed, examStream))}
	var sum float64
	for range worlds {
		if err := ctx.Err(); err != nil {
			return 0, err
		}
		w, mode := randomWorld(d), randomMode(d)
		sum += math.Log(score(w, candidate, mode).cost / score(w, rival, mode).cost)
	}
	return math.Exp(sum / float64(worlds)), nil
}

func randomMode(d dice) Mode { return oneOf(d, OneAttempt, Failover, Failover, Full, Full, once) }
