package gateway

import (
	"fmt"
	"slices"
	"time"
)

const (
	// maxLead is how far one sensor's clock may run ahead before it closes windows too early.
	maxLead = 250 * time.Millisecond
	// skewLasts is how long a quiet sensor still speaks for the machine's clock.
	skewLasts = time.Minute
)

// skews keeps one sensor's wrong clock from moving its machine's windows. A
// change's skew is its source time less the server's.
type skews struct {
	// tolerance is how far apart two skews can be and come from one clock.
	tolerance time.Duration
	seen      map[int]bool
	latest    map[int]change // each sensor's last change that shows its clock

	usual time.Duration // the machine's skew, if known
	known bool
}

func newSkews(tolerance time.Duration) *skews {
	return &skews{tolerance: tolerance, seen: map[int]bool{}, latest: map[int]change{}}
}

func (ch change) skew() time.Duration { return ch.Time.Sub(ch.served) }

// align moves the changes of sensors that are out of step onto the machine's clock,
// and tells problem of each. It marks the report if that clock itself was set.
func (s *skews) align(r *report, problem func(sensor int, what string)) {
	if len(r.changes) == 0 {
		return
	}
	newest := s.note(r.changes)
	if usual, ok := s.median(r.at); ok {
		r.reset = s.known && (usual-s.usual).Abs() > s.tolerance
		s.usual, s.known = usual, true
	}
	for i, ch := range r.changes {
		if !s.known || ch.served.IsZero() {
			continue
		}
		var off time.Duration
		if ch.skew() > min(s.usual+s.tolerance, max(s.usual, 0)+maxLead) {
			off = ch.skew() - s.usual
		} else if skew, ok := newest[ch.sensor]; ok && skew < s.usual-s.tolerance {
			off = skew - s.usual // all alike, so that a device's backlog keeps its order
		} else {
			continue
		}
		r.changes[i].Time = ch.Time.Add(-off).Truncate(time.Microsecond)
		problem(ch.sensor, fmt.Sprintf("its source time is %s off the machine's clock, and is moved onto that", off.Round(time.Millisecond)))
	}
}

// note returns the skew of each sensor's last change. A first value says nothing
// of its clock unless it is fresh: it dates from its last change, maybe days ago.
func (s *skews) note(changes []change) map[int]time.Duration {
	newest := map[int]time.Duration{}
	for _, ch := range changes {
		first := !s.seen[ch.sensor]
		s.seen[ch.sensor] = true
		if ch.served.IsZero() || first && ch.skew().Abs() > s.tolerance {
			continue
		}
		if newest[ch.sensor] = ch.skew(); ch.Quality.Good() { // a failure is often dated by the server
			s.latest[ch.sensor] = ch
		}
	}
	return newest
}

// median is that of the sensors that have lately kept the server's time or, if none has, of all.
func (s *skews) median(now time.Time) (time.Duration, bool) {
	var all, near []time.Duration
	for _, ch := range s.latest {
		if now.Sub(ch.served).Abs() > skewLasts {
			continue
		}
		if all = append(all, ch.skew()); ch.skew().Abs() <= s.tolerance {
			near = append(near, ch.skew())
		}
	}
	if len(near) > 0 {
		all = near
	} else if len(all) == 0 {
		return 0, false
	}
	slices.Sort(all)
	low, high := all[(len(all)-1)/2], all[len(all)/2]
	if high.Abs() < low.Abs() {
		return high, true
	}
	return low, true
}
