package bridge

import (
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// reorderWait is how long an event waits for one that it has overtaken, when no gateway holds
// that one. A broker keeps order only for each writer's connection, and a function's
// results come from whichever provider ran it.
const reorderWait = 500 * time.Millisecond

// Why events are missed.
const (
	causeUnnotified = "the broker did not notify them, and no gateway holds them"
	causeExpired    = "the broker did not notify them, and the gateway no longer holds them"
	causeAway       = "the broker did not notify them, and a gateway has been away for longer than the bridge waits"
)

// rules are what decides a trigger's gaps, besides the state of a source.
type rules struct {
	// since is when the trigger was first configured, and opened when this bridge started.
	since, opened time.Time
	patience      time.Duration
	backfill      bool
	// A filter leaves gaps that are no loss.
	hasQ, hasAttributes bool
}

type action uint8

const (
	rest action = iota
	// release puts the early events of the epoch in order, as far as they follow on.
	release
	// begin sets the position in an epoch that has none, and assume does so without an event to go by.
	begin
	assume
	// fetch asks the holder for the events up to the stamp, and skip gives them up.
	fetch
	skip
	// wait lasts until the deadline or until there is news, and ask also has the gateways polled.
	wait
	ask
)

// step is the next thing to do about a source's gaps.
type step struct {
	action action
	ngsild.Stamp
	holder *gateway
	// deadline ends a wait, or the attempts to fetch. It is zero if no event is held up.
	deadline time.Time
	// cause is empty if what is skipped need not have matched the trigger.
	cause string
}

// next is the whole policy on gaps. Epochs are finished oldest first.
func (r rules) next(p *position, early earlyEvents, k knowledge, now time.Time) step {
	for i, e := range early {
		if i > 0 && early[i-1].Epoch == e.Epoch {
			continue
		}
		last, known := p.seq(e.Epoch)
		if known && e.Seq <= last+1 {
			return step{action: release, Stamp: e.Stamp}
		}
		// An epoch that no gateway lists is before those that one does, unless it came after them.
		if (known || i == 0) && !slices.ContainsFunc(k.epochs, func(h heldEpoch) bool { return h.Epoch.Epoch == e.Epoch }) {
			return r.unheld(p, e, k, now)
		}
	}
	for i := range k.epochs {
		if s := r.held(p, early, k.epochs, i, now); s.action != rest {
			return s
		}
	}
	if len(early) > 0 {
		return r.unheld(p, early[0], k, now)
	}
	return step{}
}

// waitingSince leaves out the time for which the bridge was down.
func (r rules) waitingSince(e earlyEvent) time.Time {
	if e.arrived.Before(r.opened) {
		return r.opened
	}
	return e.arrived
}

// held plans for one of the epochs that the gateways list.
func (r rules) held(p *position, early earlyEvents, epochs []heldEpoch, i int, now time.Time) step {
	h := epochs[i]
	at := func(a action, seq uint64) step {
		s := step{action: a, Stamp: ngsild.Stamp{Epoch: h.Epoch.Epoch, Seq: seq}, holder: h.gateway}
		if len(early) > 0 {
			s.deadline = r.waitingSince(early[0]).Add(r.patience)
		}
		return s
	}
	isKnown := func(h heldEpoch) bool { _, known := p.seq(h.Epoch.Epoch); return known }
	e, notified := early.firstOf(h.Epoch.Epoch)
	last, known := p.seq(h.Epoch.Epoch)
	switch {
	case known && notified:
		return at(fetch, e.Seq-1)
	case known && h.Last > last:
		return at(fetch, h.Last)
	case known, !notified && len(p.Epochs) == maxEpochs && slices.ContainsFunc(epochs[i:], isKnown): // finished, and perhaps forgotten
		return step{}
	case i > 0 && h.Last == 0 && !notified: // the gateway may still be writing the one before
		return step{}
	case i > 0 && h.Last == 0 && h.listed.Before(e.arrived) && now.Before(at(ask, 0).deadline):
		return at(ask, 0)
	case h.began.After(r.since), h.Last == 0 && !notified, slices.ContainsFunc(epochs[:i], isKnown):
		return at(begin, 0)
	case r.backfill:
		return at(begin, max(h.First, 1)-1)
	case notified:
		return at(begin, e.Seq-1)
	case len(p.Epochs) == 0 && !slices.ContainsFunc(epochs[i+1:], func(later heldEpoch) bool { return later.Last > 0 && !later.began.After(r.since) }):
		return at(assume, h.Last)
	}
	return step{}
}

// unheld plans for the first early event of an epoch that no gateway has listed.
func (r rules) unheld(p *position, e earlyEvent, k knowledge, now time.Time) step {
	since, cause := r.waitingSince(e), causeUnnotified
	_, known := p.seq(e.Epoch)
	isFirst := len(p.Epochs) == 0 && e.Seq == 1
	// The first event of all does not wait for a gateway that is away: an older epoch is unlikely, and would still be fetched.
	if e.windowed && k.answered.Before(since) && (!isFirst || k.tried.Before(since)) {
		if deadline := since.Add(r.patience); now.Before(deadline) {
			return step{action: ask, deadline: deadline}
		}
		cause = causeAway
	} else if r.hasQ || r.hasAttributes && !e.windowed {
		cause = ""
	}
	before := ngsild.Stamp{Epoch: e.Epoch, Seq: e.Seq - 1}
	switch deadline := since.Add(min(reorderWait, r.patience)); {
	case !known && (e.Seq == 1 || len(p.Epochs) > 0): // an epoch that has followed another begins at 1
		return step{action: begin, Stamp: ngsild.Stamp{Epoch: e.Epoch}}
	case now.Before(deadline):
		return step{action: wait, deadline: deadline}
	case !known:
		return step{action: begin, Stamp: before}
	}
	return step{action: skip, Stamp: before, cause: cause}
}
