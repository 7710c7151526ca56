package shape

import (
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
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
	problem   func(sensor int, what string)
	clocks    []clock
	reports   int

	usual time.Duration // the machine's skew, if known
	known bool
	// settled is the server's time at which usual was worked out.
	settled time.Time
}

// clock is what a sensor has shown of its own.
type clock struct {
	// skew and served are of its last good change.
	skew   time.Duration
	served time.Time
	// newest is the skew of its last change of any quality, which was in the report of that number.
	newest time.Duration
	report int
}

func newSkews(sensors int, tolerance time.Duration, problem func(int, string)) skews {
	return skews{tolerance: tolerance, problem: problem, clocks: make([]clock, sensors)}
}

// align moves the changes of sensors that are out of step onto the machine's clock,
// and reports whether that clock itself was set.
func (s *skews) align(r uaclient.Report) (reset bool) {
	if steady := s.note(r.Changes); len(r.Changes) == 0 || steady && r.At.Sub(s.settled).Abs() < time.Second {
		return false // which spares most reports the median
	}
	if usual, ok := s.median(r.At); ok {
		reset = s.known && (usual-s.usual).Abs() > s.tolerance
		s.usual, s.known, s.settled = usual, true, r.At
	}
	for i, ch := range r.Changes {
		if !s.known || ch.Served.IsZero() {
			continue
		}
		var off time.Duration
		if skew := ch.Time.Sub(ch.Served); s.ahead(skew) {
			off = skew - s.usual
		} else if c := s.clocks[ch.Item]; c.report == s.reports && s.behind(c.newest) {
			off = c.newest - s.usual // all alike, so that a device's backlog keeps its order
		} else {
			continue
		}
		r.Changes[i].Time = ch.Time.Add(-off).Truncate(time.Microsecond)
		s.problem(ch.Item, fmt.Sprintf("its source time is %s off the machine's clock, and is moved onto that", off.Round(time.Millisecond)))
	}
	return reset
}

func (s *skews) ahead(skew time.Duration) bool {
	return skew > min(s.usual+s.tolerance, max(s.usual, 0)+maxLead)
}

func (s *skews) behind(skew time.Duration) bool { return skew < s.usual-s.tolerance }

// note reports whether all of the changes are in step. A first value says nothing
// of its clock unless it is fresh: it dates from its last change, maybe days ago.
func (s *skews) note(changes []uaclient.Change) (steady bool) {
	s.reports++
	steady = s.known
	for i := range changes {
		ch := &changes[i]
		if ch.Served.IsZero() {
			continue
		}
		skew := ch.Time.Sub(ch.Served)
		if steady = steady && !s.ahead(skew) && !s.behind(skew); ch.Initial && skew.Abs() > s.tolerance {
			continue
		}
		c := &s.clocks[ch.Item]
		if c.newest, c.report = skew, s.reports; ch.Quality.Good() { // a failure is often dated by the server
			c.skew, c.served = skew, ch.Served
		}
	}
	return steady
}

// median is that of the sensors that have lately kept the server's time or, if none has, of all.
func (s *skews) median(now time.Time) (time.Duration, bool) {
	var all, near []time.Duration
	for _, c := range s.clocks {
		if now.Sub(c.served).Abs() > skewLasts {
			continue
		}
		if all = append(all, c.skew); c.skew.Abs() <= s.tolerance {
			near = append(near, c.skew)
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
