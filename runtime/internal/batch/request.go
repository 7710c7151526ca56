package batch

import (
	"context"
	"sync"
	"time"
)

// send gives each call its outcome.
func (s *Sender[T]) send(calls ...*call[T]) {
	live, values := make([]*call[T], 0, len(calls)), make([]T, 0, len(calls))
	for _, c := range calls {
		if c.ended() { // its caller has moved on, so it could land after a later write
			s.release(c)
		} else {
			live, values = append(live, c), append(values, c.Value)
		}
	}
	if len(live) == 0 {
		return
	}
	ctx, cancel := whileAny(live)
	err := s.Send(ctx, values)
	cancel()
	if err != nil && len(live) > 1 {
		var alone sync.WaitGroup
		for _, c := range live {
			alone.Go(func() { s.send(c) })
		}
		alone.Wait()
		return
	}
	for _, c := range live {
		s.release(c)
		c.outcome <- err
	}
}

// whileAny returns a context that ends with the last of the calls'. A request that
// ended with one of them could still land, after the others' later writes.
func whileAny[T any](calls []*call[T]) (context.Context, context.CancelFunc) {
	if len(calls) == 1 {
		return calls[0].ctx, func() {}
	}
	ctx, cancel := withLatestDeadline(calls)
	go func() {
		defer cancel()
		for _, c := range calls {
			select {
			case <-c.ctx.Done():
			case <-ctx.Done():
				return
			}
		}
	}()
	return ctx, cancel
}

// withLatestDeadline is for go-redis, whose reads heed a deadline but no cancellation.
func withLatestDeadline[T any](calls []*call[T]) (context.Context, context.CancelFunc) {
	var latest time.Time
	for _, c := range calls {
		if deadline, bounded := c.ctx.Deadline(); !bounded {
			return context.WithCancel(context.Background())
		} else if deadline.After(latest) {
			latest = deadline
		}
	}
	return context.WithDeadline(context.Background(), latest)
}
