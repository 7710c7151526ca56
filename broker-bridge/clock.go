package bridge

import "time"

// steadyFor is how long events must come equally late for that to be put down to their clock.
const steadyFor = 10 * time.Second

// clock turns a writer's times into the bridge's, for maxAge. Neither clock need be right:
// an event is as old as it is later than the promptest of its entity. So a backlog that
// waited in the gateway is old when it comes, and a PLC that is an hour off is not.
type clock struct {
	// Offset is the least that has passed between an observation and its arrival.
	Offset time.Duration `json:"offset"`
	// Last is the last observation.
	Last time.Time `json:"last"`

	// Events have come about this late since then.
	late  time.Duration
	since time.Time
}

// note takes an entity's events in their order. It reports whether the observation says anything about this one.
func (c *clock) note(e event, maxAge time.Duration) bool {
	if e.observed.IsZero() || e.observed.Equal(c.Last) {
		return false
	}
	offset := e.arrived.Sub(e.observed)
	switch late := offset - c.Offset; {
	case c.Last.IsZero(), e.observed.Before(c.Last), offset < c.Offset: // the first, a clock set back, or the promptest yet
		*c = clock{Offset: offset, since: e.arrived}
	case c.since.IsZero() || (late-c.late).Abs() > maxAge/2:
		c.late, c.since = late, e.arrived
	case e.arrived.Sub(c.since) > steadyFor: // a backlog would have shrunk or grown
		*c = clock{Offset: c.Offset + min(late, c.late), since: e.arrived}
	}
	c.Last = e.observed
	return true
}

// date sets when each of an entity's next events was born. The later ones tell on the earlier.
func (c *clock) date(events []event, maxAge time.Duration) {
	for i, e := range events {
		if !c.note(e, maxAge) {
			events[i].observed = time.Time{}
		}
	}
	for i, e := range events {
		events[i].born = e.arrived
		if late := e.arrived.Sub(e.observed) - c.Offset; !e.observed.IsZero() && late > 0 {
			events[i].born = e.arrived.Add(-late)
		}
	}
}
