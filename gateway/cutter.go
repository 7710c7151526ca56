package gateway

import (
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxQuiet is how many windows may pass with no word from the server. Past that,
// a clock has been set forward, and the windows between are not made up.
const maxQuiet = 1000

// report is what a server had to say as of one moment by its own clock.
type report struct {
	at      time.Time
	changes []change
	// stalled is set if the server had missed its keep-alives, so that the time
	// before it without changes is not known to have had none.
	stalled bool
	// reset is set if the sensors' clock was set to another time, and the server's was not.
	reset bool
}

type change struct {
	sensor int
	ngsild.Sample
	// served is when the server saw it; zero if it does not say.
	served time.Time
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

	stalled bool // the last report was
	// The source times between which the server last missed its keep-alives.
	silentFrom, silentTo time.Time
}

// track is one sensor's part of the open window.
type track struct {
	sampling time.Duration
	held     *ngsild.Sample
	pending  []ngsild.Sample // in order of time
	latest   time.Time       // source time of its last change; zero before the first
}

// before counts the pending samples from before a time.
func (t *track) before(end time.Time) int {
	n, _ := slices.BinarySearchFunc(t.pending, end, func(s ngsild.Sample, end time.Time) int { return s.Time.Compare(end) })
	return n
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
	if r.reset || r.at.Before(c.now.Add(-c.tolerance())) || !newest.IsZero() && newest.Before(c.start.Add(-c.tolerance())) {
		done = c.drain() // a clock was set
	}
	// The report that ends a stall may have been made before it, and then the next shows it.
	if (r.stalled || c.stalled) && !c.start.IsZero() && r.at.Sub(c.now) > stallAfter {
		c.silentFrom, c.silentTo = c.now.Add(c.offset), r.at.Add(c.offset)
	}
	if newest.After(c.newest) {
		c.newest, c.offset = newest, newest.Sub(r.at)
	}
	c.now, c.stalled = r.at, r.stalled
	for _, ch := range r.changes {
		t := &c.sensors[ch.sensor]
		t.pending, t.latest = slices.Insert(t.pending, t.before(ch.Time.Add(1)), ch.Sample), ch.Time
	}
	if c.start.IsZero() {
		if oldest.IsZero() {
			oldest = r.at
		}
		c.anchor(oldest)
	}
	for c.skipGap(c.now.Add(c.offset)); c.complete(); c.skipGap(c.now.Add(c.offset)) {
		done = append(done, c.cut(c.slots))
	}
	return done
}

// anchor opens a window with t in the middle of its first slot, where jitter does not move samples out.
func (c *cutter) anchor(t time.Time) { c.start = t.Add(-c.step / 2).Truncate(time.Microsecond) }

// skipGap moves the open window up to the next sample, or else to until, if that is implausibly
// far. It also moves it past whole windows in which the server was silent.
func (c *cutter) skipGap(until time.Time) {
	for _, t := range c.sensors {
		if len(t.pending) > 0 && t.pending[0].Time.Before(until) {
			until = t.pending[0].Time
		}
	}
	if until.Sub(c.start)/maxQuiet > c.span() {
		c.anchor(until)
	}
	if c.silentTo.Before(until) {
		until = c.silentTo
	}
	if !c.start.Before(c.silentFrom) && until.Sub(c.start) > c.span() {
		c.anchor(until)
	}
}

// extent returns the range of the report's source times, or zeros. It leaves out a
// sensor's first value if that is old: it dates from its last change, maybe days ago.
func (c *cutter) extent(r report) (oldest, newest time.Time) {
	var firsts, times []time.Time
	begun := make([]bool, len(c.sensors))
	for _, ch := range r.changes {
		if begun[ch.sensor] || !c.sensors[ch.sensor].latest.IsZero() {
			times = append(times, ch.Time)
		} else {
			firsts, begun[ch.sensor] = append(firsts, ch.Time), true
		}
	}
	now := slices.MaxFunc(append(firsts, r.at), time.Time.Compare) // the sensors' clock may be ahead
	recent := slices.MinFunc(append(times, now), time.Time.Compare).Add(-c.tolerance())
	if times = append(times, slices.DeleteFunc(firsts, recent.After)...); len(times) == 0 {
		return oldest, newest
	}
	return slices.MinFunc(times, time.Time.Compare), slices.MaxFunc(times, time.Time.Compare)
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
		n := t.before(end)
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
	for c.skipGap(until); !until.Before(c.start); c.skipGap(until) {
		done = append(done, c.cut(min(c.slots, int(until.Sub(c.start)/c.step)+1)))
	}
	if slices.ContainsFunc(c.sensors, func(t track) bool { return len(t.pending) > 0 }) {
		done = append(done, c.cut(1)) // late samples only
	}
	c.start, c.newest, c.silentTo, c.offset = time.Time{}, time.Time{}, time.Time{}, 0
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
