package bridge

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// panicAttempts is few, as a handler that panics will most likely do so again.
const panicAttempts = 3

var errStale = errors.New("the event is older than its trigger's maxAge")

// deliver calls the event's function until it succeeds, or the event is stale or a
// dead letter. It returns false if ctx ends first.
func (b *Bridge) deliver(ctx context.Context, s *source, e event) bool {
	r, panics, failing := s.route, 0, time.Time{}
	span, attempt, failure := b.startDelivery(s, e), 1, context.Canceled
	c := call{key: s.keyOf(e.identity()), tenant: s.tenant, entity: s.entity, body: e.body, trace: span.Context}
	defer func() {
		span.End(failure, slog.String("pipit.entity", s.entity), slog.String("pipit.key", c.key), slog.Int("pipit.attempts", attempt))
	}()
	for ; r.caller.await(ctx); attempt++ {
		if r.MaxAge > 0 && !e.born.IsZero() && time.Since(e.born) > r.MaxAge {
			r.caller.pass()
			if failure = errStale; notable(&r.counts.stale) {
				r.logger.Warn("events are older than maxAge, and are skipped", "entity", s.entity, "stale", r.counts.stale.Load())
			}
			return true
		}
		status, err := r.caller.call(c)
		if status == http.StatusInternalServerError {
			panics++
		}
		if attempt == 1 { // or a call that hangs, or waits for its turn, could leave no time for another
			failing = time.Now()
		}
		switch failure = err; {
		case err == nil:
			r.deliverySeconds.Observe(max(time.Since(e.arrived), 0).Seconds())
			r.counts.delivered.Add(1)
			return true
		case ctx.Err() != nil:
			return false
		case !worthRepeating(status, panics) || attempt > 1 && time.Since(failing) > r.RetryFor && b.letters.roomy():
			return b.bury(ctx, r, e, c.trace, Letter{
				Trigger: r.Name, Tenant: s.tenant, Entity: s.entity, Key: c.key,
				Failed: time.Now().UTC(), Attempts: attempt, Status: status, Error: err.Error(),
			})
		case backoff.Notable(attempt):
			r.logger.Warn("call failed; trying again", "target", r.target(), "entity", s.entity, "attempts", attempt, "error", err, c.trace.Attr())
		}
		backoff.Wait(ctx, attempt)
	}
	return false
}

// worthRepeating judges a failure by its status, which is 0 if there was no answer.
func worthRepeating(status, panics int) bool {
	switch status {
	case http.StatusInternalServerError:
		return panics < panicAttempts
	case http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusRequestTimeout, http.StatusTooManyRequests:
		return true // not the event's fault: a token or a deployment may yet arrive
	}
	return status/100 != 4
}

// bury makes the event a dead letter. Until that is stored, the event keeps its place.
func (b *Bridge) bury(ctx context.Context, r *route, e event, in trace.Context, l Letter) bool {
	l.ID = digest(l.Key)[:16] // so that one which fails again after a kill is still one letter
	stored := backoff.Retry(ctx, func() error { return b.letters.add(l, e) }, func(failures int, err error) {
		r.logger.Error("cannot store a dead letter; trying again", "key", l.Key, "attempts", failures, "error", err)
	})
	if stored {
		r.counts.failed.Add(1)
		r.logger.Error("gave up on an event; it is a dead letter", "letter", l.ID, "target", r.target(), "key", l.Key, "attempts", l.Attempts, "error", l.Error, in.Attr())
	}
	return stored
}
