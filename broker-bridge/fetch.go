package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// fetch gets some of the missing events from their gateway, and puts them in order.
func (b *Bridge) fetch(ctx context.Context, s *source, next step, from uint64) error {
	select {
	case next.holder.fetches <- struct{}{}:
		defer func() { <-next.holder.fetches }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if next.holder.report.Load().err != nil { // while this one waited for its turn
		return nil
	}
	to := next.Seq
	answer, err := next.holder.client.Windows(ctx, s.entity, next.Epoch, from, to)
	var windows []entity
	if err == nil {
		windows, err = scanWindows(answer, s.entity, next.Epoch, from, to)
	}
	if err != nil {
		b.gateways.ask() // it may be away, or have forgotten the epoch
		if next = next.withoutHolder(time.Now()); next.action != skip || ctx.Err() != nil {
			return fmt.Errorf("fetching %d to %d from %s: %w", from, to, next.holder.url, err)
		}
		return b.giveUp(s, next)
	}
	if len(windows) == 0 {
		next.action, next.cause = skip, causeExpired
		return b.giveUp(s, next)
	}
	for len(windows) > 0 {
		if windows, err = b.storeFetched(s, windows); err != nil {
			backoff.Sleep(ctx, pollEvery) // in its turn, so that a full spool does not have everything fetched over and over
			return err
		}
	}
	return nil
}

// giveUp takes a skip that was planned before the lock was last released. It spares what has come since.
func (b *Bridge) giveUp(s *source, next step) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if e, ok := s.early.firstOf(next.Epoch); ok {
		next.Seq = min(next.Seq, e.Seq-1)
	}
	return b.take(s, next)
}

func scanWindows(answer []json.RawMessage, id, epoch string, from, to uint64) ([]entity, error) {
	windows := make([]entity, len(answer))
	for i, raw := range answer {
		e, err := scan(string(raw))
		if err != nil {
			return nil, err
		} else if e.id != id || e.stamp.Epoch != epoch || e.stamp.Seq < from || e.stamp.Seq > to {
			return nil, fmt.Errorf("the gateway answered with %d of the epoch %q of %s", e.stamp.Seq, e.stamp.Epoch, e.id)
		}
		windows[i], from = e, e.stamp.Seq+1
	}
	return windows, nil
}

// storeFetched stores a batch of the windows, and returns the rest.
func (b *Bridge) storeFetched(s *source, windows []entity) ([]entity, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	c, r, now := s.change(), s.route, time.Now()
	for size := 0; len(windows) > 0 && size < b.batchBytes(); windows = windows[1:] {
		e := windows[0]
		if last, _ := c.position.seq(e.stamp.Epoch); e.stamp.Seq <= last { // its notification has come after all
			continue
		}
		if held, ok := s.early.firstOf(e.stamp.Epoch); ok && held.Seq <= e.stamp.Seq { // likewise, so that is released first
			c.skipTo(ngsild.Stamp{Epoch: held.Epoch, Seq: held.Seq - 1}, causeExpired)
			windows = nil
			break
		}
		c.skipTo(ngsild.Stamp{Epoch: e.stamp.Epoch, Seq: e.stamp.Seq - 1}, causeExpired)
		if r.passes(e) {
			c.put(r.event(e, now))
			c.received, size = c.received+1, size+len(e.raw)
		} else {
			c.position.moveTo(e.stamp)
			c.filtered++
		}
	}
	if err := b.commit(c); err != nil {
		return nil, err
	}
	r.counts.fetched.Add(c.received)
	return windows, nil
}
