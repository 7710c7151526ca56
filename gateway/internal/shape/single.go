package shape

import (
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
)

// addSingly makes a write of each moment at which something changed.
func (c *cutter) addSingly(r uaclient.Report) {
	for i, ch := range r.Changes {
		if ch.Initial { // they may date from any time before, and belong together
			r.Changes[i].Served = time.Time{}
		} else {
			r.Changes[i].Served = ch.Time
		}
	}
	slices.SortStableFunc(r.Changes, func(a, b uaclient.Change) int { return a.Served.Compare(b.Served) })
	var moment time.Time
	leave := func() {
		if c.start = moment; moment.IsZero() {
			c.start = r.At.Truncate(time.Microsecond)
		}
		c.mark(r.Lost)
		c.leave(c.start.Add(time.Microsecond), 1, func(t *track) int { return len(t.pending) })
		c.start, c.now = time.Time{}, r.At
	}
	for _, ch := range r.Changes {
		if c.pending > 0 && (!ch.Served.Equal(moment) || len(c.tracks[ch.Item].pending) > 0) {
			leave()
		}
		moment = ch.Served
		c.take(ch)
	}
	if c.pending > 0 {
		leave()
	} else if c.mark(r.Lost); !c.now.IsZero() && r.At.Sub(c.now).Abs() >= c.Heartbeat {
		moment = time.Time{}
		leave()
	}
}
