package bridge

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
)

const (
	// maxRepeats bounds the calls of a lane that a kill can have it make again. A function
	// remembers 128 keys for an entity, some of which other callers may take.
	maxRepeats = 32
	// doneStored is twice the time in which the spool stores what is done.
	doneStored = 200 * time.Millisecond
)

type laneID struct{ target, tenant, entity string }

func (id sourceID) laneID() laneID { return laneID{id.route.target(), id.tenant, id.entity} }

// lane delivers events one at a time for a function and an entity, so that a
// result entity has one writer even when two triggers lead to it.
type lane struct {
	// calls is for the goroutine that drives the lane.
	calls uint64

	mu       sync.Mutex
	sources  []*source // replaced rather than changed
	reminder *reminder
	driven   bool
}

func (l *lane) join(s *source) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.sources = append(slices.Clip(l.sources), s)
}

// leave returns how many sources are left. It fails while the lane is at work.
func (l *lane) leave(s *source) (left int, ok bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.driven {
		return 0, false
	}
	l.sources = slices.DeleteFunc(slices.Clone(l.sources), func(other *source) bool { return other == s })
	return len(l.sources), true
}

// drive gives the lane a goroutine, unless it has one.
func (b *Bridge) drive(l *lane) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.driven = l.driven || b.crew.run(func(ctx context.Context) { b.run(ctx, l) })
}

// work returns what the lane has to do. Without anything, the lane is no longer driven.
func (l *lane) work() (sources []*source, due *reminder) {
	l.mu.Lock()
	defer l.mu.Unlock()
	due, l.reminder = l.reminder, nil
	if slices.ContainsFunc(l.sources, func(s *source) bool { return s.done.Load() < s.last.Load() }) {
		return l.sources, nil // an event makes a reminder needless
	} else if l.driven = due != nil; l.driven {
		return l.sources, due
	}
	return nil, nil
}

func (b *Bridge) run(ctx context.Context, l *lane) {
	for failures := 0; ctx.Err() == nil; {
		sources, due := l.work()
		if sources == nil {
			return
		}
		for _, s := range sources {
			b.checkpoint(ctx, s)
		}
		if due != nil {
			l.calls++
			due.deliver(ctx)
			continue
		}
		s, err := b.oldest(sources)
		if err != nil {
			if failures++; backoff.Notable(failures) {
				s.route.logger.Error("cannot read an event; trying again", "entity", s.entity, "attempts", failures, "error", err)
			}
			backoff.Wait(ctx, failures)
		} else if s != nil && b.deliver(ctx, s, *s.head) {
			l.calls++
			s.head, failures = nil, 0
			b.spool.Done(s.ready, s.done.Add(1))
		}
	}
}

// checkpoint keeps the calls that would follow a kill among those whose keys the function
// remembers. The spool notes what is done only now and then, and a backlog can be worked
// off faster than that. Each new event brings a checkpoint for nothing, so few are made here.
func (b *Bridge) checkpoint(ctx context.Context, s *source) {
	if s.saved.Load() < s.done.Load() {
		if s.lane.calls-s.savedAt < maxRepeats {
			return
		}
		s.mu.Lock()
		err := b.commit(s.change())
		s.mu.Unlock()
		if err != nil { // the spool is full, and only delivering empties it
			backoff.Sleep(ctx, doneStored)
		}
	}
	s.savedAt = s.lane.calls
}

// oldest returns the source whose next event came first, if any has one, or else that which cannot be read.
func (b *Bridge) oldest(sources []*source) (first *source, _ error) {
	for _, s := range sources {
		if err := b.readHead(s); err != nil {
			return s, err
		}
		if s.head != nil && (first == nil || s.head.arrived.Before(first.head.arrived)) {
			first = s
		}
	}
	return first, nil
}

// readHead passes over the records that the spool has dropped or found damaged.
func (b *Bridge) readHead(s *source) error {
	var lost uint64
	defer func() {
		if lost > 0 {
			s.route.logger.Error("events are lost from the spool, which was full or is damaged", "entity", s.entity, "lost", lost)
		}
	}()
	for done := s.done.Load(); s.head == nil && done < s.last.Load(); done = s.done.Load() {
		switch e, err := readEvent(b.spool, s.ready, done+1); {
		case err == nil:
			s.head = &e
		case errors.Is(err, spool.ErrGone):
			lost++
			s.route.counts.lost.Add(1)
			b.spool.Done(s.ready, s.done.Add(1))
		default:
			return err
		}
	}
	return nil
}
