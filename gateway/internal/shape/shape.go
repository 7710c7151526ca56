// Package shape turns what an OPC UA server reports into a machine's writes: it
// scales and filters the values, and cuts them into aligned windows or passes them on singly.
//
// It knows no clock but the server's. So the gateway's may be wrong or stalled,
// and a dead connection yields no windows rather than ones that seem unchanged.
package shape

import (
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Plan says how a machine's values are shaped.
type Plan struct {
	// A window has Slots intervals of Step. With OnTheClock it ends at a multiple of its length.
	Step       time.Duration
	Slots      int
	OnTheClock bool
	// Heartbeat, if set, passes each change on at once instead, and repeats the values after so long without one.
	Heartbeat time.Duration
	Sensors   []Sensor
}

// Sensor is one variable's part of a plan.
type Sensor struct {
	Sampling                time.Duration
	Scale, Offset, Deadband float64
}

// Write has a window for each sensor, all over one span and without a stamp. It is valid until the next.
type Write []ngsild.Window

// Shaper holds what has been reported and has not yet left.
type Shaper struct {
	cutter
	skews skews
}

// New returns a shaper that gives emit each write, and tells problem of a sensor's wrong clock.
func New(plan Plan, emit func(Write), problem func(sensor int, what string)) *Shaper {
	s := &Shaper{cutter: cutter{Plan: plan, emit: emit, write: make(Write, len(plan.Sensors)), tracks: make([]track, len(plan.Sensors))}}
	s.skews = newSkews(len(plan.Sensors), s.tolerance(), problem)
	return s
}

// Add takes a report, whose changes it may alter.
func (s *Shaper) Add(r uaclient.Report) {
	for i := range r.Changes {
		s.Sensors[r.Changes[i].Item].scale(&r.Changes[i].Sample)
	}
	if s.Heartbeat > 0 {
		s.addSingly(r)
		return
	}
	s.add(r, s.skews.align(r))
}

// Flush lets all that is held leave, ending in a short window. What is reported next carries on from there.
func (s *Shaper) Flush() { s.drain() }

// Break is Flush for a subscription that has ended. No value is known until the
// next one reports, and its first write has the cause, if any, as its gap.
func (s *Shaper) Break(cause string) {
	s.restart(cause)
	s.now = time.Time{}
	clear(s.tracks)
	s.skews = newSkews(len(s.tracks), s.tolerance(), s.skews.problem)
}

// Pending counts the samples that have not left.
func (s *Shaper) Pending() int { return s.pending }
