package orbit

import "time"

// Links are followed for a quarter of an hour, in steps.
const (
	step  = 30 * time.Second
	steps = 30
)

// track is a satellite's position now and after each step.
type track [steps + 1]vector

// forecast lets each body fall freely, by Verlet's method. That strays from SGP4
// by a few km at most, at a small part of the cost.
func forecast(bodies []body) []track {
	const h = float64(step / time.Second)
	tracks := make([]track, len(bodies))
	for i, b := range bodies {
		t, move := &tracks[i], b.velocity.times(h)
		t[0] = b.position
		t[1] = t[0].plus(move).plus(pull(t[0].plus(move.times(1.0 / 3))).times(h * h / 2))
		for k := 1; k < steps; k++ {
			t[k+1] = t[k].times(2).minus(t[k-1]).plus(pull(t[k]).times(h * h))
		}
	}
	return tracks
}

// until returns when a link's margin, which is given for each step from now, turns
// negative. If it does not, it returns the zero time.
func until(now time.Time, margin func(step int) float64) time.Time {
	before := margin(0)
	for k := range steps {
		after := margin(k + 1)
		if after < 0 {
			return now.Add(time.Duration((float64(k) + before/(before-after)) * float64(step)))
		}
		before = after
	}
	return time.Time{}
}
