package bridge

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// warnEvery is how often the log tells of events that wait for a removed trigger.
const warnEvery = 10 * time.Minute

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

// discard deletes the events that wait for a trigger that is no longer configured, and counts
// them. Until then they keep their space, and are delivered if the trigger returns.
func (b *Bridge) discard(trigger string) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.parked[trigger] == nil {
		return 0, fmt.Errorf("%w: no events wait for a removed trigger named %.100q", errNotFound, trigger)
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

func (b *Bridge) removed() (list []RemovedStatus) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, trigger := range slices.Sorted(maps.Keys(b.parked)) {
		list = append(list, RemovedStatus{trigger, b.waitingIn(b.parked[trigger])})
	}
	return list
}
