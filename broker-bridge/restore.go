package bridge

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
)

// warnEvery is how often the log tells of events that wait for a removed trigger.
const warnEvery = 10 * time.Minute

// ErrNotFound means that there is no such dead letter, or that nothing waits for such a removed trigger.
var ErrNotFound = errors.New("not found")

// restore takes up the spool's streams. It changes nothing before it has read them all.
func (b *Bridge) restore() (err error) {
	if b.manifest, err = readManifest(b.spool); err != nil {
		return err
	}
	for _, stream := range b.spool.Streams() {
		kind, trigger, tenant, entity, ok := parseStream(stream.Name)
		switch r := b.routes[subscriptionID(trigger)]; {
		case !ok:
		case r == nil:
			b.parked[trigger] = append(b.parked[trigger], stream.Name)
		case kind == streamEarly:
			err = b.restoreEarly(b.source(sourceID{r, tenant, entity}), stream)
		case stream.State != nil:
			err = decodeState("the position of "+entity, stream.State, &b.source(sourceID{r, tenant, entity}).position)
		default: // damage has taken the position, but not every event
			b.source(sourceID{r, tenant, entity})
		}
		if err != nil {
			return err
		}
	}
	for _, s := range b.sources {
		if done := min(s.position.Delivered, s.last.Load()); done > s.done.Load() {
			s.done.Store(done)
			s.saved.Store(done)
			b.spool.Done(s.ready, done)
		}
	}
	for trigger, streams := range b.parked {
		if b.waitingIn(streams) == 0 {
			b.unpark(trigger)
		}
	}
	if err := b.adopt(); err != nil { // a full spool must still be delivered
		b.config.Logger.Error("cannot store since when the triggers are configured; that is tried again", "error", err)
	}
	return nil
}

func (b *Bridge) restoreEarly(s *source, stream spool.Stream) error {
	for n := stream.Done + 1; n <= stream.Last; n++ {
		if e, err := readEvent(b.spool, stream.Name, n); err == nil {
			b.hold(s, earlyOf(e, n))
		} else if !errors.Is(err, spool.ErrGone) {
			return err
		}
	}
	return nil
}

func (b *Bridge) waitingIn(streams []string) (events int64) {
	for _, name := range streams {
		stream := b.spool.Stream(name)
		events += int64(stream.Last - stream.Done)
	}
	return events
}

func (b *Bridge) unpark(trigger string) {
	for _, stream := range b.parked[trigger] {
		b.spool.Remove(stream)
	}
	delete(b.parked, trigger)
}

// Discard deletes the events that wait for a trigger that is no longer configured, and counts
// them. Until then they keep their space, and are delivered if the trigger returns.
func (b *Bridge) Discard(trigger string) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.parked[trigger] == nil {
		return 0, fmt.Errorf("%w: no events wait for a removed trigger named %.100q", ErrNotFound, trigger)
	}
	events := b.waitingIn(b.parked[trigger])
	b.unpark(trigger)
	b.config.Logger.Warn("discarded the events of a removed trigger", "trigger", trigger, "events", events)
	return int(events), nil
}

func (b *Bridge) warnOfParked(ctx context.Context) {
	for removed := b.removed(); len(removed) > 0; removed = b.removed() {
		for _, r := range removed {
			b.config.Logger.Warn("events wait in the spool for a trigger that is not configured; put it back, or run pipit letters discard "+r.Trigger,
				"trigger", r.Trigger, "events", r.Queued)
		}
		if !backoff.Sleep(ctx, warnEvery) {
			return
		}
	}
}
