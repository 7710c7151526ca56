package bridge

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/faas"
)

const (
	// kindReminder is the [faas.Trigger.Kind] of a reminder.
	kindReminder    = "reminder"
	soonestReminder = 100 * time.Millisecond
	// listedBytes bounds the entities that a trigger keeps for its reminders.
	listedBytes = 64 << 20
)

// reminder is a call about an entity that has had no event. It is never stored.
type reminder struct {
	route *route
	call  call
}

// remind calls the trigger's function with each entity that has had no event for a
// while, until ctx ends. While the broker is away, it does so from the last list.
func (b *Bridge) remind(ctx context.Context, r *route) {
	var listed []entity
	for failures := 0; backoff.Sleep(ctx, r.RemindAfter); {
		if fresh, err := r.listForReminders(ctx); err == nil {
			listed, failures = fresh, 0
		} else if failures++; backoff.Notable(failures) && ctx.Err() == nil {
			r.logger.Warn("cannot list the entities to remind the function of; using the last list", "attempts", failures, "error", err)
		}
		now := time.Now()
		trigger, _ := json.Marshal(faas.Trigger{Kind: kindReminder, Name: r.Name, Time: now.UTC()}) // it always encodes
		for _, e := range listed {
			err := b.withOne(sourceID{r, r.Tenant, e.id}, func(s *source) error {
				key := s.keyOf(fmt.Sprintf("%s/%d", kindReminder, now.UnixMilli()))
				if s.quiet(now) && s.lane.offer(&reminder{r, call{key: key, tenant: s.tenant, entity: s.entity, body: e.raw, trigger: string(trigger)}}) {
					b.drive(s.lane)
				}
				return nil
			})
			r.noteReminder(e.id, err)
		}
	}
}

func (s *source) quiet(now time.Time) bool {
	return s.queued() == 0 && now.Sub(s.heard) >= s.route.RemindAfter
}

// offer gives the lane a reminder, unless it has a call under way.
func (l *lane) offer(due *reminder) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.driven {
		l.reminder = due
	}
	return !l.driven
}

func (r *route) listForReminders(ctx context.Context) (listed []entity, _ error) {
	size := 0
	for e, err := range r.list(ctx) {
		if err != nil {
			return nil, err
		}
		if size += len(e.raw); size > listedBytes {
			r.logger.Error("the trigger's entities are over the limit for reminders, so some get none", "limitMiB", listedBytes>>20, "reminded", len(listed))
			break
		}
		listed = append(listed, e)
	}
	return listed, nil
}

// deliver tries once, as the next will follow.
func (due *reminder) deliver(ctx context.Context) {
	r := due.route
	if !r.caller.await(ctx) {
		return
	}
	_, err := r.caller.call(due.call)
	if r.noteReminder(due.call.entity, err); err == nil {
		r.counts.reminded.Add(1)
	}
}

func (r *route) noteReminder(entity string, err error) {
	if err != nil && notable(&r.counts.reminderFailures) {
		r.logger.Warn("a reminder failed", "target", r.target(), "entity", entity, "failures", r.counts.reminderFailures.Load(), "error", err)
	}
}
