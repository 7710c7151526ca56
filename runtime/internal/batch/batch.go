// Package batch has concurrent calls share a request to a server. A call that finds the
// server idle goes at once, so batches form only under load, where they save the most.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// maxItems is what every NGSI-LD broker takes, and maxBytes a quarter of what Orion-LD does.
	maxItems, maxBytes = 100, 256 << 10
)

// Item is one call's part of a request.
type Item[T any] struct {
	Value T
	// Only items of one Lane share a request, and never two of one Subject. Those keep their order.
	Lane, Subject string
	Bytes         int
}

// Sender joins items into requests. It starts no goroutine: a batch is sent by its first call.
type Sender[T any] struct {
	// Send makes one request. It must be safe to repeat: if it fails for several
	// values, each is sent again alone, so that no call gets another's error.
	Send func(context.Context, []T) error
	// Patience is the longest that an item waits for the requests in flight.
	Patience time.Duration

	mu       sync.Mutex
	inFlight int
	open     map[string]*batch[T] // by lane
}

type batch[T any] struct {
	members []member[T]
	bytes   int
	closed  chan struct{} // it takes no more items, and counts as in flight
	done    chan struct{}
	sent    bool
}

type member[T any] struct {
	Item[T]
	ended func() error // its context's Err
}

// Do returns when the item has been sent, or has failed.
func (s *Sender[T]) Do(ctx context.Context, item Item[T]) error {
	for again := true; again; {
		b, place := s.join(member[T]{item, ctx.Err})
		if place == first {
			if alone, err := s.lead(ctx, b, item.Lane); err == nil || alone {
				return err
			}
		}
		select {
		case <-b.done:
		case <-ctx.Done():
		}
		if err := ctx.Err(); err != nil { // so it may have been left out
			return err
		}
		if again = place == behind; !again && b.sent {
			return nil
		}
	}
	return s.Send(ctx, []T{item.Value})
}

// place is where an item stands to a batch.
type place int

const (
	first place = iota
	within
	behind
)

func (s *Sender[T]) join(item member[T]) (*batch[T], place) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch b := s.open[item.Lane]; {
	case b == nil:
	case slices.ContainsFunc(b.members, func(other member[T]) bool { return other.Subject == item.Subject }):
		return b, behind
	case len(b.members) < maxItems && b.bytes+item.Bytes <= maxBytes:
		b.members, b.bytes = append(b.members, item), b.bytes+item.Bytes
		return b, within
	default:
		s.close(item.Lane)
	}
	b := &batch[T]{members: []member[T]{item}, bytes: item.Bytes, closed: make(chan struct{}), done: make(chan struct{})}
	if s.open == nil {
		s.open = map[string]*batch[T]{}
	}
	if s.open[item.Lane] = b; s.inFlight == 0 || b.bytes > maxBytes {
		s.close(item.Lane)
	}
	return b, first
}

// close is called with the lock held.
func (s *Sender[T]) close(lane string) {
	close(s.open[lane].closed)
	delete(s.open, lane)
	s.inFlight++
}

// lead waits for a batch's turn and sends it.
func (s *Sender[T]) lead(ctx context.Context, b *batch[T], lane string) (alone bool, err error) {
	defer s.finish(b)
	select {
	case <-b.closed:
	default:
		patience := time.NewTimer(s.Patience)
		select {
		case <-b.closed:
		case <-patience.C:
		case <-ctx.Done():
		}
		patience.Stop()
		s.mu.Lock()
		if s.open[lane] == b {
			s.close(lane)
		}
		s.mu.Unlock()
	}
	values := []T{b.members[0].Value}
	for _, m := range b.members[1:] {
		if m.ended() == nil { // or it could land after the write of a later call
			values = append(values, m.Value)
		}
	}
	err = s.Send(ctx, values)
	b.sent = err == nil
	return len(values) == 1, err
}

func (s *Sender[T]) finish(b *batch[T]) {
	close(b.done)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight--; s.inFlight == 0 {
		for lane := range s.open {
			s.close(lane)
		}
	}
}
