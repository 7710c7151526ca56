package bridge

import (
	"context"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// batchBytes bounds one write to the spool, so that it fits a small one too.
func (b *Bridge) batchBytes() int { return int(min(1<<20, int64(b.config.Spool.Size)/16)) }

// startFilling starts or wakes the source's [Bridge.fill]. The caller holds its lock.
func (b *Bridge) startFilling(s *source) {
	if s.filling != nil {
		signal(s.filling)
	} else if woken := make(chan struct{}, 1); b.crew.run(func(ctx context.Context) { b.fill(ctx, s, woken) }) {
		s.filling = woken
	}
}

// fill takes the steps that [rules.next] gives, until the source has no gap.
func (b *Bridge) fill(ctx context.Context, s *source, woken <-chan struct{}) {
	for failures := 0; ctx.Err() == nil; {
		news := *b.gateways.news.Load()
		s.mu.Lock()
		now := time.Now()
		next := s.route.rules.next(&s.position, s.early, b.gateways.know(s.tenant, s.entity, now), now)
		if next.action == fetch && next.holder.report.Load().err != nil {
			next = next.withoutHolder(now)
		}
		last, _ := s.position.seq(next.Epoch)
		err := b.take(s, next)
		s.mu.Unlock()

		switch next.action {
		case rest:
			return
		case fetch:
			err = b.fetch(ctx, s, next, last+1)
		case ask:
			b.gateways.ask()
			fallthrough
		case wait:
			select {
			case <-woken:
			case <-news:
			case <-time.After(time.Until(next.deadline)):
			case <-ctx.Done():
			}
		default:
		}
		if err == nil {
			failures = 0
			continue
		}
		if failures++; backoff.Notable(failures) && ctx.Err() == nil {
			s.route.logger.Warn("cannot fill a gap; trying again", "entity", s.entity, "attempts", failures, "error", err)
		}
		backoff.Wait(ctx, failures)
	}
}

// withoutHolder is what becomes of a fetch whose gateway is away.
func (s step) withoutHolder(now time.Time) step {
	switch {
	case s.deadline.IsZero():
		s.action = rest // until a poll succeeds
	case now.Before(s.deadline):
		s.action = ask
	default:
		s.action, s.cause = skip, causeAway
	}
	return s
}

// take does a step that needs no waiting. The caller holds the source's lock.
func (b *Bridge) take(s *source, next step) error {
	c := s.change()
	switch next.action {
	case rest:
		s.filling = nil
		return nil
	case release:
		return b.release(c, next.Stamp)
	case begin, assume:
		c.position.moveTo(next.Stamp)
		c.position.Assumed, c.position.Windowed = next.action == assume, c.position.Windowed || next.holder != nil
	case skip:
		c.skipTo(next.Stamp, next.cause)
	default:
		return nil
	}
	return b.commit(c)
}

func (b *Bridge) release(c *change, first ngsild.Stamp) error {
	s := c.s
	from, _ := s.early.place(first)
	to := from
	for size := 0; to < len(s.early) && size < b.batchBytes(); to++ {
		held := s.early[to]
		last, _ := c.position.seq(first.Epoch)
		if held.Epoch != first.Epoch || held.Seq > last+1 {
			break
		} else if held.Seq <= last { // a kill came before its record was freed
			continue
		}
		e, err := readEvent(b.spool, s.stream(streamEarly), held.record)
		if errors.Is(err, spool.ErrGone) { // which leaves a gap like any other
			continue
		} else if err != nil {
			return err
		}
		c.put(e)
		size += len(e.body)
	}
	if err := b.commit(c); err != nil {
		return err
	}
	b.letGo(s, from, to)
	return nil
}
