package gateway

import (
	"fmt"
	"maps"
	"slices"
	"time"
)

// maxLead is how far one sensor's clock may run ahead before it closes windows too early.
const maxLead = 250 * time.Millisecond

// skews keeps one sensor's wrong clock from moving its machine's windows. It holds,
// for each sensor, the source time less the server's time of its last change.
type skews struct {
	// tolerance is how far a sensor may lie from the others.
	tolerance time.Duration
	bySensor  map[int]time.Duration
	seen      map[int]bool
	last      time.Duration // the usual skew at the last report
}

func newSkews(tolerance time.Duration) *skews {
	return &skews{tolerance: tolerance, bySensor: map[int]time.Duration{}, seen: map[int]bool{}}
}

// align dates the changes that are out of step with most sensors by when the
// server saw them, and tells problem of each. It marks a report with which most have moved.
func (s *skews) align(r *report, problem func(sensor int, what string)) {
	var timed []*change
	for i := range r.changes {
		ch := &r.changes[i]
		skew, first := ch.Time.Sub(ch.served), !s.seen[ch.sensor]
		s.seen[ch.sensor] = true
		if !ch.served.IsZero() && (!first || skew >= -s.tolerance) { // a first value may be days old
			s.bySensor[ch.sensor], timed = skew, append(timed, ch)
		}
	}
	if len(timed) == 0 {
		return
	}
	usual := s.usual()
	r.reset, s.last = (usual-s.last).Abs() > s.tolerance, usual
	for _, ch := range timed {
		if skew := ch.Time.Sub(ch.served); skew < usual-s.tolerance || skew > min(usual+s.tolerance, max(usual, 0)+maxLead) {
			ch.Time = ch.served.Add(usual).Truncate(time.Microsecond)
			problem(ch.sensor, fmt.Sprintf("its source time is %s off the machine's, so it is dated by when the server saw it", (skew-usual).Round(time.Millisecond)))
		}
	}
}

// usual is the median skew or, of two, the one nearer the server's clock.
func (s *skews) usual() time.Duration {
	all := slices.Sorted(maps.Values(s.bySensor))
	low, high := all[(len(all)-1)/2], all[len(all)/2]
	if high.Abs() < low.Abs() {
		return high
	}
	return low
}
