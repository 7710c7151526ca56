package policy_test

import (
	"testing"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
)

const ms = time.Millisecond

func TestReward(t *testing.T) {
	if ok, failed := policy.Reward(125*ms, false), policy.Reward(ms, true); ok != -12.5 || failed != -40 {
		t.Errorf("got %v and %v", ok, failed)
	}
}

func TestTracker(t *testing.T) {
	tracker := policy.Tracker{KeepWarm: 8 * time.Second}
	expect := func(when string, now time.Duration, want policy.Provider) {
		t.Helper()
		if got := tracker.Observe(now); got != want {
			t.Errorf("%s: got %+v, want %+v", when, got, want)
		}
	}
	expect("never called", 0, policy.Provider{Cold: true, Availability: 0.999})
	tracker.Record(0, policy.Outcome{Elapsed: 400 * ms, Untimed: true})
	expect("after a cold start", 0, policy.Provider{Availability: 0.999})
	tracker.Record(0, policy.Outcome{Elapsed: 300 * ms})
	expect("after one call", 0, policy.Provider{Latency: 30, Availability: 0.999})
	tracker.Record(0, policy.Outcome{Elapsed: 100 * ms})
	tracker.Record(0, policy.Outcome{Elapsed: 15 * ms})
	expect("0.6*15 + 0.3*100 + 0.1*300 ms", 8*time.Second, policy.Provider{Latency: 6, Availability: 0.999})
	expect("idle too long", 9*time.Second, policy.Provider{Latency: 6, Cold: true, Availability: 0.999})

	for range 5 {
		tracker.Record(9*time.Second, policy.Outcome{Elapsed: ms, Failed: true})
	}
	expect("fast failures are neither fast nor warm", 9*time.Second, policy.Provider{Latency: 6, Cold: true, Availability: 0.7})
	expect("long after", time.Hour, policy.Provider{Cold: true, Availability: 0.999})
}

func TestShippedPolicy(t *testing.T) {
	choose, err := policy.Shipped()
	if err != nil {
		t.Fatal(err)
	}
	untried := policy.Provider{Cold: true, Availability: 0.999}
	warm := func(latency int, availability float64) policy.Provider {
		return policy.Provider{Latency: latency, Availability: availability}
	}
	for name, c := range map[string]struct{ worse, better policy.Provider }{
		"stays where it is warm and fast":     {untried, warm(1, 0.999)},
		"takes the faster of two":             {warm(6, 0.999), warm(2, 0.999)},
		"takes the more reliable of two":      {warm(1, 0.7), warm(3, 0.999)},
		"pays a cold start to leave the slow": {warm(30, 0.999), untried},
		"pays one to leave the failing":       {warm(1, 0.5), untried},
	} {
		for _, n := range []int{2, 3, 8, 40} {
			providers := make([]policy.Provider, n)
			for i := range providers {
				providers[i] = c.worse
			}
			providers[n-1] = c.better
			if got := choose(providers); got != n-1 {
				t.Errorf("%s: chose %d of %d", name, got, n)
			}
		}
	}
	if got := choose([]policy.Provider{untried, untried, untried}); got != 0 {
		t.Errorf("of equals it chose %d", got)
	}
}
