package flow

import (
	"cmp"
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// maxAdopted bounds the runs that a proxy has taken up without their callers.
const maxAdopted = 16

// Adopt takes up runs that have stopped or lost their proxy, and clean-ups that are due, until ctx ends.
func (r *Runner) Adopt(ctx context.Context) {
	var adopted sync.WaitGroup
	defer adopted.Wait()
	room := make(chan struct{}, maxAdopted)
	for failures := 0; backoff.Sleep(ctx, r.lease/4); {
		for more := true; more; {
			ids, err := r.ledger.due(ctx, maxAdopted)
			if err == nil {
				failures = 0
			} else if failures++; backoff.Notable(failures) && ctx.Err() == nil {
				r.logger.Warn("cannot look for runs to take up", "failures", failures, "error", err)
			}
			more = len(ids) == maxAdopted
			for _, id := range ids {
				select {
				case room <- struct{}{}:
				case <-ctx.Done():
					return
				}
				work := r.adopt(ctx, id)
				more = more && work != nil
				adopted.Go(func() {
					defer func() { <-room }()
					if work != nil {
						work()
					}
				})
			}
		}
	}
}

// adopt claims a run, and returns the work on it; or nil if it is not to be had.
func (r *Runner) adopt(ctx context.Context, id string) (work func()) {
	if r.enter() != nil {
		return nil
	}
	holder := rand.Text()
	rec, claimed, err := r.ledger.claim(ctx, id, holder, r.lease)
	if !claimed {
		r.leave()
		return nil
	}
	l := r.hold(id, holder)
	return func() {
		defer r.leave()
		var w *definition
		if rec != nil {
			w = r.definition(rec.Workflow)
		}
		switch {
		case err == nil && rec == nil: // it has expired, or never began
			l.release(nil, 0, 0)
		case rec != nil && (rec.Status.ended() || time.Since(rec.Began) > longestRun):
			if rec.Strays, rec.BodyKept = true, false; !rec.Status.ended() {
				rec.Status, rec.Ended, rec.Error = Failed, time.Now().UTC(), "it was given up after a day: "+rec.Error
				r.metrics.count(&rec.Run)
			}
			(&execution{definition: cmp.Or(w, define(Workflow{Name: rec.Workflow}, nil)), runner: r, lease: l, record: rec}).finish()
		case w == nil: // it is left to a replica that can read it, and has its workflow
			l.release(nil, r.later(1), longestRun)
		default:
			ctx, cancel := context.WithTimeout(ctx, w.Timeout)
			defer cancel()
			r.logger.Info("taking up a run", "workflow", w.Name, "run", id, "finished", len(rec.Steps))
			_, _ = r.take(ctx, w, l, rec, nil) // its failure is logged and recorded
		}
	}
}
