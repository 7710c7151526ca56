package recording

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// longest converts to a Duration without overflow.
const longest = 1 << 62

// Interval returns the typical time from one row to the next. Long gaps do not
// count, and rows that share a timestamp divide the time to the next one, so
// ten rows a second stamped to the second give 100ms. It reports false if there
// are no times, or if they never advance.
func (r *Recording) Interval() (time.Duration, bool) {
	steps := rowSteps(r.Times)
	if len(steps) == 0 {
		return 0, false
	}
	return typical(steps), true
}

// typical sorts steps, which must not be empty, and returns their usual length.
func typical(steps []float64) time.Duration {
	// The median alone would give 333ms for two and a half rows a second, so
	// the steps near it are averaged. A missed or doubled row is not near.
	middle := median(steps)
	var sum, count float64
	for _, step := range steps {
		if step > middle/2 && step < middle*2 {
			sum += step - middle
			count++
		}
	}
	return time.Duration(min(max(math.Round(middle+sum/count), 1), longest))
}

// noteGaps says so if the rows are far from even, since they are used as if they were.
func (r *Recording) noteGaps(n *notes) {
	steps := rowSteps(r.Times)
	if len(steps) == 0 {
		return
	}
	usual := typical(steps)
	const long = 3 // times the usual step, so that a missed row or two is not worth a note
	steps = slices.DeleteFunc(steps, func(step float64) bool { return step <= long*float64(usual) })
	if len(steps) > 0 {
		n.addf("the rows are taken as %s apart, but there are longer gaps (%d), of up to %s", usual, len(steps), time.Duration(min(slices.Max(steps), longest)))
	}
}

// rowSteps returns each row's share, in nanoseconds, of the time until the
// timestamp next advances.
func rowSteps(times []time.Time) []float64 {
	type tick struct {
		rows int
		gap  time.Duration
	}
	var ticks []tick
	start := 0
	for i, t := range times {
		if gap := t.Sub(times[start]); gap != 0 {
			ticks, start = append(ticks, tick{i - start, gap}), i
		}
	}
	// A recording may start part-way through a tick, whose fewer rows would
	// seem further apart than they are.
	if len(ticks) > 1 && ticks[0].rows < ticks[1].rows && ticks[1].gap > 0 {
		ticks = ticks[1:]
	}
	steps := make([]float64, 0, len(times))
	for _, t := range ticks {
		if t.gap > 0 {
			for range t.rows {
				steps = append(steps, float64(t.gap)/float64(t.rows))
			}
		}
	}
	return steps
}

// median sorts s, which must not be empty, and returns its lower median.
func median[T cmp.Ordered](s []T) T {
	slices.Sort(s)
	return s[(len(s)-1)/2]
}
