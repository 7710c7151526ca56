// Package sim simulates one function's calls to providers, to train and judge policies.
package sim

import (
	"math/rand/v2"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

const maxProviders = 8

// provider is the truth about a provider, which a policy sees only through its tracker.
type provider struct {
	latency     time.Duration // typical; a call takes half to one and a half times that
	failureRate float64
	warmUntil   time.Duration
	tracker     policy.Tracker
}

// world is a set of providers and a caller who makes one call at a time.
type world struct {
	// calls draws what happens in calls. It is apart from the source that shapes
	// the world, so that every policy meets the same providers and changes.
	shape, calls *rand.Rand
	providers    []provider
	compute, gap time.Duration
	now          time.Duration
}

func between(random *rand.Rand, low, high time.Duration) time.Duration {
	return low + time.Duration(random.Int64N(int64(high-low)))
}

func oneOf[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func newWorld(random *rand.Rand) *world {
	const ms = time.Millisecond
	w := &world{
		shape: rand.New(rand.NewPCG(random.Uint64(), 1)), calls: rand.New(rand.NewPCG(random.Uint64(), 2)),
		providers: make([]provider, 2+random.IntN(maxProviders-1)),
		compute:   oneOf(random, 1*ms, 1*ms, 15*ms, 50*ms),
		gap:       oneOf(random, 50*ms, 500*ms, 500*ms, 2000*ms),
	}
	for i := range w.providers {
		w.providers[i].tracker.KeepWarm = between(w.shape, 5*time.Second, time.Minute)
		w.reshape(&w.providers[i])
	}
	return w
}

// reshape gives a provider a new condition. The first three ranges of latency are
// the published edge, private and public clouds; the others are slow spells.
func (w *world) reshape(p *provider) {
	span := oneOf(w.shape, [][2]int{{5, 15}, {5, 15}, {16, 25}, {16, 25}, {25, 40}, {25, 40}, {40, 150}, {150, 800}}...)
	p.latency = between(w.shape, time.Duration(span[0])*time.Millisecond, time.Duration(span[1])*time.Millisecond)
	p.failureRate = oneOf(w.shape, 0, 0, 0, 0.001, 0.01, 0.01, 0.01, 0.1, 0.3, 1)
}

func (w *world) observe() []policy.Provider {
	observed := make([]policy.Provider, len(w.providers))
	for i := range w.providers {
		observed[i] = w.providers[i].tracker.Observe(w.now)
	}
	return observed
}

// call makes one call, and moves on to the time of the next.
func (w *world) call(index int) policy.Outcome {
	p := &w.providers[index]
	o := policy.Outcome{Elapsed: between(w.calls, p.latency/2, p.latency*3/2), Failed: w.calls.Float64() < p.failureRate}
	if !o.Failed {
		o.Elapsed += w.compute
		if w.calls.IntN(100) == 0 { // a spike, which says nothing of the next call
			o.Elapsed += between(w.calls, 20*time.Millisecond, 200*time.Millisecond)
		}
		if o.Untimed = w.now >= p.warmUntil; o.Untimed {
			o.Elapsed += between(w.calls, 300*time.Millisecond, 500*time.Millisecond)
		}
		p.warmUntil = w.now + o.Elapsed + p.tracker.KeepWarm
	}
	w.now += o.Elapsed
	p.tracker.Record(w.now, o)

	w.now += between(w.shape, w.gap/2, w.gap*3/2)
	if w.shape.IntN(100) == 0 {
		w.now += between(w.shape, 5*time.Second, 90*time.Second)
	}
	for i := range w.providers {
		if w.shape.IntN(200) == 0 {
			w.reshape(&w.providers[i])
		}
	}
	return o
}
