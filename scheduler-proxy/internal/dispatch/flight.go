package dispatch

import (
	"cmp"
	"time"
)

// Outcome is how an attempt ended.
type Outcome struct {
	Failed bool
	// NotRun is set if it failed before the handler could run, Busy if that was because the
	// provider was full, and Unreachable if the provider as a whole could not be reached.
	NotRun, Busy, Unreachable bool
	// TimedOut is set if it failed by its deadline.
	TimedOut bool
	// Void is set if it says nothing of the provider: the caller gave up, or the call did not fit there.
	Void bool
	// Unjudged is set if the provider answered, but perhaps not for the function.
	Unjudged bool
	// Untimed is set if its time says nothing of the next call's: it was rejected, or replayed.
	Untimed bool
	// Ours is set if Pipit's runtime answered. Cold is then what it said.
	Ours, Cold bool
	// Moved is the part of its time that went on moving state, which says nothing of the provider.
	Moved time.Duration
}

// flight is what was known when an attempt began.
type flight struct {
	track      *track
	began      float64
	number     int
	ahead, own int
	idle       float64
	// starter is set if it was expected to start the function, joiner if to wait for
	// that, and wider if more calls were then under way than had lately been.
	starter, joiner, wider bool
}

func (t *track) begin(now moment) flight {
	w := &t.warmth
	if t.own == 0 && now.wall-t.health.at > max(2*second, 2*t.health.took) {
		t.window = 0 // it has had time to catch up
	}
	t.begun, t.begunAt = t.begun+1, now.wall
	f := flight{track: t, number: t.begun, began: now.wall, ahead: t.provider.inFlight, own: t.own, joiner: w.starting}
	if w.served && t.own == 0 {
		f.idle = now.wall - w.servedAt
	}
	if f.starter = !w.starting && w.asleep(now.wall, t.own > 0); f.starter {
		w.starting, w.startedAt = true, now.wall
	}
	f.wider = !w.starting && t.own >= w.width
	if t.waiting == 0 {
		t.waitingSince = now.wall
	}
	if !t.tried {
		t.tried, t.firstTried = true, now.busy
	}
	t.own, t.waiting, t.lastTried = t.own+1, t.waiting+1, now.busy
	t.provider.inFlight++
	return f
}

// end notes an outcome. That of a warm-up says only whether the function is there.
func (f *flight) end(now moment, o Outcome, g guess, warmUp bool) {
	t, p := f.track, f.track.provider
	t.own--
	p.inFlight--
	// Attempts that began before this one and still hang say nothing of the provider now.
	t.waiting, t.waitingSince = min(t.waiting, t.own, t.begun-f.number), now.wall
	if f.starter && t.warmth.startedAt == f.began {
		t.warmth.starting = false
	}
	switch {
	case o.Void, o.TimedOut && now.wall-f.began < f.needs(o): // it had no chance
		return
	case o.Unreachable:
		p.unreachable.fail(f.began, now.wall, true)
		return
	}
	p.unreachable.succeed(f.began)
	switch {
	case o.Unjudged:
		t.health.streak.succeed(f.began)
		t.window = 0
	case o.Busy && f.ahead > 0:
		t.limit.refuse(f.ahead, f.began, now.wall)
	case o.Failed && warmUp:
	case o.Failed: // its time is left out, or a provider that fails fast would attract the calls
		if t.health.fail(f.began, now, o.NotRun, &p.record); o.TimedOut && t.health.streak.count >= 3 && f.began > t.health.good {
			t.window = max(min(cmp.Or(t.window, t.own), t.own)/2, 1)
		}
	case warmUp:
		if _, usual := t.latency.expect(now, g.latency); f.starter {
			t.warmth.timeStart(now.wall - f.began + usual)
		}
		t.warmth.serve(now.wall, f.own)
	default:
		t.health.succeed(f.began, now, &p.record)
		t.limit.accept(f.ahead)
		if t.ours = o.Ours; t.window > 0 { // it opens by a call for each answer, and wholly after a prompt one
			if t.window++; now.wall-f.began < 2*t.latency.usual || !t.latency.known() || f.starter {
				t.window = 0
			}
		}
		if !o.Untimed {
			f.measure(now, o, g)
		}
		t.warmth.serve(now.wall, f.own)
	}
}

// needs is the least time in which an attempt that timed out could have done better.
func (f *flight) needs(o Outcome) float64 {
	const connecting, anything = 100, 10
	switch l := &f.track.latency; {
	case o.NotRun:
		return connecting
	case l.known() && !f.starter:
		return l.usual
	}
	return anything
}

// measure takes a call's time as that of a start, or of a warm call.
func (f *flight) measure(now moment, o Outcome, g guess) {
	const shortestStart = 75 // anything less is as good as warm
	t, took := f.track, max(now.wall-f.began-ms(o.Moved), 0.001)
	l, w := &t.latency, &t.warmth
	t.peak.record(now.wall, took)

	expected, margin := min(g.latency, shortestStart), float64(shortestStart)
	if l.known() {
		expected = l.level * t.crowding.factor(f.ahead)
		margin = max(l.band(expected), shortestStart)
	}
	slow := took > expected+margin
	cold := slow && (o.Cold || f.joiner || !o.Ours && f.starter)
	if !o.Ours && slow && l.known() {
		unforeseen := t.provider.keepWarm == never && f.idle > max(w.longestWarm, second)
		cold = cold || unforeseen || f.wider && took > expected+t.startUp(g, l.usual)/2
	}

	if f.wider {
		var started float64
		if cold {
			started = 1
		}
		w.scaleOut += (started - w.scaleOut) / 3
	} else if f.idle > 0 && now.wall >= w.reportedUntil {
		w.learnKeepWarm(f.idle, cold)
	}
	if f.starter || cold && !f.joiner && !f.wider {
		w.timeStart(took)
		if l.known() {
			t.provider.timeStart(max(took-expected, 0.001))
		}
	}
	if t.unmeasured = cold; cold {
		return
	}
	if l.known() {
		t.crowding.record(f.ahead, took/l.level, l.spread/l.level)
	} else if w.coldTime > took { // only now is it clear how much of that was the start
		t.provider.timeStart(w.coldTime - took)
	}
	l.record(now, took, f.ahead, t.crowding.factor(f.ahead))
}
