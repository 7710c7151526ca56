// Package batch has concurrent calls share a request to a server. A call that finds the
// server idle goes at once, so batches form only under load, where they save the most.
package batch

import (
	"context"
	"slices"
	"sync"
	"time"
)

// maxItems is what every NGSI-LD broker takes, and maxBytes a quarter of what Orion-LD does.
const maxItems, maxBytes = 100, 256 << 10

// Item is one call's part of a request.
type Item[T any] struct {
	Value T
	// Only items of one Lane share a request. An item with a Subject waits until
	// the requests with its lane's earlier items of that subject have ended.
	Lane, Subject string
	Bytes         int
}

// Sender joins items into requests.
type Sender[T any] struct {
	// Send makes one request, and leaves the server's refusal of one value in that value. Its error
	// is the whole request's. It must be safe to repeat: if it fails for several values, each
	// is sent again alone, so that no call gets another's error. Its context may lack the calls' values.
	Send func(context.Context, []T) error
	// Patience is the longest that a batch waits for the requests in flight.
	Patience time.Duration

	mu       sync.Mutex
	inFlight int                    // while it is zero, the maps are empty
	open     map[string]*batch[T]   // by lane
	behind   map[subject][]*call[T] // has a key for each subject that is in a batch, open or not
}

type subject struct{ lane, name string }

type batch[T any] struct {
	calls    []*call[T]
	bytes    int
	patience *time.Timer
}

type call[T any] struct {
	Item[T]
	ctx     context.Context
	outcome chan error
}

// err is the context's, and does not wait for its timer: that of a shared request with the same deadline may fire first.
func (c *call[T]) err() error {
	err := c.ctx.Err()
	if deadline, bounded := c.ctx.Deadline(); err == nil && bounded && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return err
}

func (c *call[T]) ended() bool { return c.err() != nil }

// Do returns when the item has been sent, or has failed, or ctx has ended. After an error, Send may still be using the value.
func (s *Sender[T]) Do(ctx context.Context, item Item[T]) error {
	c := &call[T]{item, ctx, make(chan error, 1)}
	if idle := s.admit(c); idle {
		defer s.finish()
		defer s.release(c)
		return s.Send(ctx, []T{item.Value})
	}
	select {
	case err := <-c.outcome:
		if err != nil && c.ended() {
			return c.err()
		}
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// admit queues a call, unless the server is idle. Then the call counts as in flight.
func (s *Sender[T]) admit(c *call[T]) (idle bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open, s.behind = map[string]*batch[T]{}, map[subject][]*call[T]{}
	}
	if key := (subject{c.Lane, c.Subject}); c.Subject != "" {
		if queue, taken := s.behind[key]; taken {
			s.behind[key] = append(slices.DeleteFunc(queue, (*call[T]).ended), c)
			return false
		}
		s.behind[key] = nil
	}
	if s.inFlight == 0 {
		s.inFlight++
		return true
	}
	s.join(c)
	return false
}

// join is called with the lock held, and a request in flight.
func (s *Sender[T]) join(c *call[T]) {
	if b := s.open[c.Lane]; b != nil && b.bytes+c.Bytes > maxBytes {
		s.close(c.Lane)
	}
	b := s.open[c.Lane]
	if b == nil {
		b = new(batch[T])
		b.patience = time.AfterFunc(s.Patience, func() {
			s.mu.Lock()
			defer s.mu.Unlock()
			if s.open[c.Lane] == b {
				s.close(c.Lane)
			}
		})
		s.open[c.Lane] = b
	}
	if b.calls, b.bytes = append(b.calls, c), b.bytes+c.Bytes; len(b.calls) == maxItems || b.bytes > maxBytes {
		s.close(c.Lane)
	}
}

// close sends a lane's open batch. It is called with the lock held.
func (s *Sender[T]) close(lane string) {
	b := s.open[lane]
	delete(s.open, lane)
	b.patience.Stop()
	s.inFlight++
	go func() {
		defer s.finish()
		s.send(b.calls...)
	}()
}

// release lets the next call of c's subject go.
func (s *Sender[T]) release(c *call[T]) {
	s.mu.Lock()
	defer s.mu.Unlock()
	key := subject{c.Lane, c.Subject}
	if queue := slices.DeleteFunc(s.behind[key], (*call[T]).ended); len(queue) > 0 {
		s.behind[key] = queue[1:]
		s.join(queue[0])
	} else {
		delete(s.behind, key)
	}
}

func (s *Sender[T]) finish() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.inFlight--; s.inFlight == 0 {
		for lane := range s.open {
			s.close(lane)
		}
	}
}
