// Package policy decides which provider gets a call.
//
// It uses the variant 1 state and reward of David Scherer's scheduler (Serverless
// Edge Computing for Industrial Processes, TU Wien, 2025). Nothing here reads a
// clock, so the simulator and the live proxy run the same code.
package policy

import "time"

// Provider is what a policy knows about one provider, for one function.
type Provider struct {
	// Latency is the weighted mean of the last three response times, in whole
	// tens of milliseconds. It is 0 while there are none, which invites a try.
	Latency int
	// Cold is set if the function was last called there longer ago than it is kept warm.
	Cold bool
	// Availability is the share of calls that succeed, rounded down to a coarse bin.
	Availability float64
}

// A Policy returns the index of one of the providers, of which there is at least one.
type Policy func(providers []Provider) int

// Reward is what a call is worth: less a point for each 10 ms, or less 40 if it failed.
func Reward(elapsed time.Duration, failed bool) float64 {
	if failed {
		return -40
	}
	return -float64(elapsed) / float64(10*time.Millisecond)
}
