// Package backoff spaces out the attempts of services that wait for each other.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const first, longest = 20 * time.Millisecond, 2 * time.Second

// Wait pauses after the given number of failures in a row: twice as long for
// each, up to two seconds, and at random within the upper half. It returns false
// if ctx ends first.
func Wait(ctx context.Context, failures int) bool {
	pause := min(first<<min(max(failures-1, 0), 10), longest)
	return Sleep(ctx, pause/2+rand.N(pause/2))
}

// Sleep pauses for d. It returns false if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return ctx.Err() == nil
	case <-ctx.Done():
		return false
	}
}

// Notable reports whether a failure is worth a line in the log: the first, the
// second, the fourth and so on, so that a long outage does not flood it.
func Notable(failures int) bool { return failures&(failures-1) == 0 }

// Retry calls try until it succeeds, and tells warn of the failures that are [Notable].
// It returns false if ctx ends first.
func Retry(ctx context.Context, try func() error, warn func(failures int, err error)) bool {
	for failures := 1; ; failures++ {
		err := try()
		if err == nil {
			return true
		}
		if Notable(failures) && ctx.Err() == nil {
			warn(failures, err)
		}
		if !Wait(ctx, failures) {
			return false
		}
	}
}

// Linger returns a context that ends d after ctx does, for finishing accepted work.
func Linger(ctx context.Context, d time.Duration) (context.Context, context.CancelFunc) {
	late, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		Sleep(late, d)
		cancel()
	})
	return late, func() { stop(); cancel() }
}
