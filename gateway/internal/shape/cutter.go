package shape

import (
	"cmp"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// maxQuiet is how many windows may pass with no word from the server. Past that,
	// a clock has been set forward, and the windows between are not made up.
	maxQuiet = 1000
	// stallAfter is how long a server that has missed its keep-alives was silent, for that to be a gap.
	stallAfter = time.Second
	// maxOverhang bounds the samples that wait beyond a window's own, should the server's clock stand still.
	maxOverhang = 500_000

	causeClock, causeSilence = "the machine's clock was set", "the machine was silent"
)

// cutter cuts a machine's changes into windows that cover the same span of source time for every sensor.
type cutter struct {
	Plan
	emit  func(Write)
	write Write
	// tracks are in the order of the sensors, and pending counts their samples.
	tracks  []track
	pending int

	start  time.Time     // of the open window; zero before the first report
	newest time.Time     // the latest source time seen
	offset time.Duration // source time less server time, at least
	now    time.Time     // server time of the last report

	stalled bool // the last report was
	// The source times between which the server last missed its keep-alives.
	silentFrom, silentTo time.Time
	// gap is given to the next window, and to those that start by gapUntil.
	gap      string
	gapUntil time.Time
}

// track is one sensor's part of the open window.
type track struct {
	held    *ngsild.Sample
	pending []ngsild.Sample // in order of time
	latest  time.Time       // source time of its last change
}

// before counts the pending samples from before a time.
func (t *track) before(end time.Time) int {
	if n := len(t.pending); n == 0 || t.pending[n-1].Time.Before(end) {
		return n
	}
	n, _ := slices.BinarySearchFunc(t.pending, end, func(s ngsild.Sample, end time.Time) int { return s.Time.Compare(end) })
	return n
}

// last returns the sample in force, or nil.
func (t *track) last() *ngsild.Sample {
	if n := len(t.pending); n > 0 {
		return &t.pending[n-1]
	}
	return t.held
}

func (c *cutter) span() time.Duration { return c.Step * time.Duration(c.Slots) }

// end is that of the open window.
func (c *cutter) end() time.Time {
	if c.OnTheClock {
		return c.start.Truncate(c.span()).Add(c.span())
	}
	return c.start.Add(c.span())
}

// tolerance is how far back a time can lie and be taken for late, not for another clock's.
func (c *cutter) tolerance() time.Duration { return max(c.span(), 2*time.Second) }

func (c *cutter) mark(cause string) { c.gap = cmp.Or(c.gap, cause) }

// add takes a report, and whether the sensors' clock was set before it while the server's was not.
func (c *cutter) add(r uaclient.Report, reset bool) {
	if len(r.Changes) == 0 && c.now.IsZero() {
		c.mark(r.Lost)
		return // the first values say where the windows begin
	}
	oldest, newest := c.extent(r)
	if reset || r.At.Before(c.now.Add(-c.tolerance())) || !newest.IsZero() && newest.Before(c.start.Add(-c.tolerance())) {
		c.restart(causeClock)
	}
	// The report that ends a stall may have been made before it, and then the next shows it.
	if (r.Stalled || c.stalled || r.Lost != "") && !c.start.IsZero() && r.At.Sub(c.now) > stallAfter {
		c.silentFrom, c.silentTo = c.now.Add(c.offset), r.At.Add(c.offset)
	}
	if newest.After(c.newest) {
		c.newest, c.offset = newest, newest.Sub(r.At)
	}
	c.now, c.stalled = r.At, r.Stalled
	if r.Lost != "" {
		c.gap, c.gapUntil = r.Lost, c.now.Add(c.offset)
	}
	for _, ch := range r.Changes {
		c.take(ch)
	}
	if c.start.IsZero() {
		c.anchor(cmp.Or(oldest, r.At))
	}
	if r.More && c.pending <= maxOverhang/2 { // a server may send one sensor's backlog after another's
		for c.sampled() && c.newest.Sub(c.start)/maxQuiet <= c.span() {
			c.cut(c.Slots)
		}
		return
	}
	for c.skipGap(c.now.Add(c.offset)); c.complete(); c.skipGap(c.now.Add(c.offset)) {
		c.cut(c.Slots)
	}
	if c.pending > maxOverhang+c.Slots*len(c.tracks) {
		c.drain()
	}
}

// take adds a change to the open window, unless it is within the deadband.
func (c *cutter) take(ch uaclient.Change) {
	t := &c.tracks[ch.Item]
	if t.latest = ch.Time; c.Sensors[ch.Item].passes(t.last(), ch.Sample) {
		t.pending = slices.Insert(t.pending, t.before(ch.Time.Add(1)), ch.Sample)
		c.pending++
	}
}

// anchor opens a window with t in its first slot: in the middle, where jitter does not move samples out, if it may.
func (c *cutter) anchor(t time.Time) {
	if c.start = t.Add(-c.Step / 2).Truncate(time.Microsecond); c.OnTheClock {
		c.start = t.Truncate(c.Step)
	}
}

// skipGap moves the open window up to the next sample, or else to until, if that is implausibly
// far. It also moves it past whole windows in which the server was silent.
func (c *cutter) skipGap(until time.Time) {
	if until.Sub(c.start) <= c.span() {
		return
	}
	for i := range c.tracks {
		if t := &c.tracks[i]; len(t.pending) > 0 && t.pending[0].Time.Before(until) {
			until = t.pending[0].Time
		}
	}
	if until.Sub(c.start)/maxQuiet > c.span() {
		c.mark(causeClock)
		c.anchor(until)
	}
	if c.silentTo.Before(until) {
		until = c.silentTo
	}
	if !c.start.Before(c.silentFrom) && until.Sub(c.start) > c.span() {
		c.mark(causeSilence)
		c.anchor(until)
	}
}

// extent returns the range of the report's source times, or zeros. It leaves out a
// sensor's first value if that is old: it dates from its last change, maybe days ago.
func (c *cutter) extent(r uaclient.Report) (oldest, newest time.Time) {
	include := func(t time.Time) {
		if oldest.IsZero() || t.Before(oldest) {
			oldest = t
		}
		if t.After(newest) {
			newest = t
		}
	}
	recent, firsts := r.At, false
	for i := range r.Changes {
		if ch := &r.Changes[i]; !ch.Initial {
			include(ch.Time)
		} else if firsts = true; ch.Time.After(recent) { // the sensors' clock may be ahead
			recent = ch.Time
		}
	}
	if !firsts {
		return oldest, newest
	}
	if !oldest.IsZero() && oldest.Before(recent) {
		recent = oldest
	}
	for _, ch := range r.Changes {
		if ch.Initial && !ch.Time.Before(recent.Add(-c.tolerance())) {
			include(ch.Time)
		}
	}
	return oldest, newest
}

// complete reports whether the open window can leave: at once if every sensor has
// sent its last sample, and otherwise when the source's clock is past its end.
func (c *cutter) complete() bool {
	grace := min(c.Step/2, 100*time.Millisecond)
	return !c.now.Add(c.offset).Before(c.end().Add(grace)) || c.sampled()
}

func (c *cutter) sampled() bool {
	end := c.end()
	if c.newest.Before(end.Add(-c.Step)) {
		return false
	}
	for i := range c.tracks {
		if c.tracks[i].latest.Add(c.Sensors[i].Sampling).Before(end) {
			return false
		}
	}
	return true
}

// cut lets the open window leave, with at most so many slots.
func (c *cutter) cut(slots int) {
	slots = min(slots, int(c.end().Sub(c.start)/c.Step))
	end := c.start.Add(c.Step * time.Duration(slots))
	c.leave(end, slots, func(t *track) int { return t.before(end) })
}

// leave emits the open window, with as many of each sensor's samples as count says.
func (c *cutter) leave(end time.Time, slots int, count func(*track) int) {
	for i := range c.tracks {
		t := &c.tracks[i]
		c.write[i] = ngsild.Window{Start: c.start, End: end, Slots: slots, Gap: c.gap, Held: t.held, Samples: t.pending[:count(t)]}
	}
	c.emit(c.write)
	for i := range c.tracks {
		if t, n := &c.tracks[i], len(c.write[i].Samples); n > 0 {
			t.held, c.pending = new(t.pending[n-1]), c.pending-n
			if t.pending = t.pending[n:]; len(t.pending) <= c.Slots && cap(t.pending) <= 4*c.Slots+8 { // its space is used again
				t.pending = append(c.write[i].Samples[:0], t.pending...)
			} else if len(t.pending) <= c.Slots { // unless a backlog has made that large
				t.pending = append([]ngsild.Sample(nil), t.pending...)
			}
		}
	}
	if c.start = end; c.gapUntil.Before(end) {
		c.gap, c.gapUntil = "", time.Time{}
	}
}

// drain lets all that is left leave, ending in a short window.
func (c *cutter) drain() {
	if c.start.IsZero() {
		return
	}
	until := c.now.Add(c.offset)
	if c.offset < 0 && -c.offset < c.tolerance() {
		until = c.now // one clock, and the offset is only the wait to be published
	}
	if c.newest.After(until) {
		until = c.newest
	}
	for c.skipGap(until); !until.Before(c.start); c.skipGap(until) {
		c.cut(min(c.Slots, int(until.Sub(c.start)/c.Step)+1))
	}
	if c.pending > 0 {
		c.cut(1) // late samples only
	}
}

// restart drains, and forgets the clock.
func (c *cutter) restart(cause string) {
	c.drain()
	c.start, c.newest, c.silentTo, c.gapUntil, c.offset = time.Time{}, time.Time{}, time.Time{}, time.Time{}, 0
	c.mark(cause)
}
