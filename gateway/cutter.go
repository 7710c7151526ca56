package gateway

import (
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxCatchUp is how many windows the source's clock may run ahead in one report.
// Further than that it has been set, and the windows between are not made up.
const maxCatchUp = 1000

// report is what a server had to say as of one moment by its own clock.
type report struct {
	at      time.Time
	changes []change
}

type change struct {
	sensor int
	ngsild.Sample
}

// cutter cuts a machine's changes into windows that cover the same span of source
// time for every sensor.
//
// It knows no clock but the server's. So the gateway's may be wrong or stalled,
// and a dead connection yields no windows rather than ones that seem unchanged.
type cutter struct {
	step  time.Duration
	slots int
	stamp ngsild.Stamp // of the last window
	// sensors are in the order of the configuration.
	sensors []track

	start  time.Time     // of the open window; zero before the first report
	newest time.Time     // the latest source time seen
	offset time.Duration // source time less server time, at least
	now    time.Time     // server time of the last report
}

// track is one sensor's part of the open window.
type track struct {
	sampling time.Duration
	held     *ngsild.Sample
	pending  []ngsild.Sample
	latest   time.Time // source time of its last change; zero before the first
}

func newCutter(m Machine, epoch string) *cutter {
	c := &cutter{step: m.step(), slots: m.slots(), stamp: ngsild.Stamp{Epoch: epoch}}
	for _, s := range m.Sensors {
		c.sensors = append(c.sensors, track{sampling: s.sampling()})
	}
	return c
}

func (c *cutter) span() time.Duration { return c.step * time.Duration(c.slots) }

// tolerance is how far back a time can lie and be taken for late, not for another clock's.
func (c *cutter) tolerance() time.Duration { return max(c.span(), 2*time.Second) }

// add takes a report and returns the windows that it completes, each with one for every sensor.
func (c *cutter) add(r report) [][]ngsild.Window {
	if len(r.changes) == 0 && c.now.IsZero() {
		return nil // the first values say where the windows begin
	}
	var done [][]ngsild.Window
	oldest, newest := c.extent(r)
	if !newest.IsZero() && (newest.Before(c.start.Add(-c.tolerance())) || c.tooFarAhead(newest)) {
		done = c.drain()
	}
	if newest.After(c.newest) {
		c.newest, c.offset = newest, newest.Sub(r.at)
	}
	if c.tooFarAhead(r.at.Add(c.offset)) { // the server's clock was set while nothing changed
		done = append(done, c.drain()...)
	}
	c.now = r.at
	for _, ch := range r.changes {
		t := &c.sensors[ch.sensor]
		t.pending, t.latest = append(t.pending, ch.Sample), ch.Time
	}
	if c.start.IsZero() {
		if oldest.IsZero() {
			oldest = r.at
		}
		// Samples then fall in the middle of their slots, where jitter does not move them out.
		c.start = oldest.Add(-c.step / 2).Truncate(time.Microsecond)
	}
	for c.complete() {
		done = append(done, c.cut(c.slots))
	}
	return done
}

func (c *cutter) tooFarAhead(t time.Time) bool {
	return !c.start.IsZero() && t.Sub(c.start)/maxCatchUp > c.span()
}

// extent returns the range of the report's source times, or zeros. It leaves out a
// sensor's first value if that is old: it dates from its last change, maybe days ago.
// Likewise a time far behind the rest, which must not drag the windows back.
func (c *cutter) extent(r report) (oldest, newest time.Time) {
	times := make([]time.Time, 0, len(r.changes))
	for _, ch := range r.changes {
		if !c.sensors[ch.sensor].latest.IsZero() || r.at.Sub(ch.Time) <= c.tolerance() {
			times = append(times, ch.Time)
		}
	}
	if len(times) == 0 {
		return oldest, newest
	}
	newest = slices.MaxFunc(times, time.Time.Compare)
	times = slices.DeleteFunc(times, func(t time.Time) bool { return newest.Sub(t)/maxCatchUp > c.span() })
	return slices.MinFunc(times, time.Time.Compare), newest
}

// complete reports whether the open window can leave: at once if every sensor has
// sent its last sample, and otherwise when the source's clock is past its end.
func (c *cutter) complete() bool {
	end := c.start.Add(c.span())
	grace := min(c.step/2, 100*time.Millisecond)
	return !c.now.Add(c.offset).Before(end.Add(grace)) ||
		!slices.ContainsFunc(c.sensors, func(t track) bool { return t.latest.Add(t.sampling).Before(end) }) &&
			!c.newest.Before(end.Add(-c.step))
}

func (c *cutter) cut(slots int) []ngsild.Window {
	end := c.start.Add(c.step * time.Duration(slots))
	c.stamp.Seq++
	windows := make([]ngsild.Window, len(c.sensors))
	for i := range c.sensors {
		t := &c.sensors[i]
		slices.SortStableFunc(t.pending, func(a, b ngsild.Sample) int { return a.Time.Compare(b.Time) })
		n, _ := slices.BinarySearchFunc(t.pending, end, func(s ngsild.Sample, end time.Time) int { return s.Time.Compare(end) })
		windows[i] = ngsild.Window{Stamp: c.stamp, Start: c.start, End: end, Slots: slots, Held: t.held, Samples: t.pending[:n:n]}
		if n > 0 {
			t.held, t.pending = new(t.pending[n-1]), t.pending[n:]
		}
	}
	c.start = end
	return windows
}

// drain returns all that is left, ending in a short window, and forgets the clock.
func (c *cutter) drain() (done [][]ngsild.Window) {
	if c.start.IsZero() {
		return nil
	}
	until := c.now.Add(c.offset)
	if c.offset < 0 && -c.offset < c.tolerance() {
		until = c.now // one clock, and the offset is only the wait to be published
	}
	if c.newest.After(until) {
		until = c.newest
	}
	for !until.Before(c.start) {
		done = append(done, c.cut(min(c.slots, int(until.Sub(c.start)/c.step)+1)))
	}
	if slices.ContainsFunc(c.sensors, func(t track) bool { return len(t.pending) > 0 }) {
		done = append(done, c.cut(1)) // late samples only
	}
	c.start, c.newest, c.offset = time.Time{}, time.Time{}, 0
	return done
}

// flush is drain for a connection that has ended. Until the next one reports,
// no value is known; the gap shows as a window that does not start where the last ended.
func (c *cutter) flush() [][]ngsild.Window {
	done := c.drain()
	c.now = time.Time{}
	for i := range c.sensors {
		c.sensors[i] = track{sampling: c.sensors[i].sampling}
	}
	return done
}
