package gateway

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// send makes one upsert of a load, and settles each of its writes.
func (f *forwarder) send(ctx context.Context, load []parcel) {
	err := f.upsert(ctx, load)
	refusals, some := refusedEntities(err)
	whole, _ := errors.AsType[*ngsild.Error](err)
	switch {
	case err == nil || some:
		f.accepted.Store(true)
		f.failure.Store(nil)
		if f.failures.Swap(0) > 0 {
			f.logger.Info("the broker takes writes again")
		}
		for _, p := range load {
			f.settle(ctx, p, refusals[p.entity])
		}
	case whole == nil || !f.mayBeAnEntity(whole.Status):
		for _, p := range load { // so that the others can show whether one is the cause
			p.alone = p.alone || whole != nil && (errors.Is(whole, ngsild.ErrInvalid) || whole.Status == http.StatusForbidden)
		}
		f.wait(ctx, load, err)
	case len(load) == 1:
		f.settle(ctx, load[0], whole)
	default:
		for _, p := range load {
			p.alone = true
			f.again(p.outlet)
		}
	}
}

func (f *forwarder) upsert(ctx context.Context, load []parcel) error {
	size := 1
	for _, p := range load {
		size += len(p.json) + 1
	}
	if size > f.limit { // so it has one entity
		for _, request := range split(load[0].json, f.limit) {
			if err := f.post(ctx, request); err != nil {
				return err
			}
		}
		return nil
	}
	body := make([]byte, 0, size)
	for _, p := range load {
		body = append(append(body, ','), p.json...)
	}
	body[0] = '['
	return f.post(ctx, append(body, ']'))
}

func (f *forwarder) post(ctx context.Context, entities []byte) error {
	_, err := f.broker.Do(ctx, http.MethodPost, "/entityOperations/upsert?options=update", entities)
	return err
}

// refusedEntities reads the error of an upsert that the broker has judged entity by entity.
func refusedEntities(err error) (refusals map[string]*ngsild.Error, some bool) {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return nil, false
	}
	refusals = map[string]*ngsild.Error{}
	for _, err := range joined.Unwrap() {
		if e, ok := errors.AsType[*ngsild.Error](err); ok {
			refusals[e.EntityID] = e
		}
	}
	return refusals, len(refusals) > 0 && refusals[""] == nil
}

// mayBeAnEntity reports whether one entity can be why a whole request got a status. A broker
// that has refused everything so far more likely lacks the tenant, and must not empty the spool.
func (f *forwarder) mayBeAnEntity(status int) bool {
	return status == http.StatusInternalServerError || status == http.StatusRequestEntityTooLarge ||
		f.accepted.Load() && (status == http.StatusBadRequest || status == http.StatusUnprocessableEntity)
}

// settle ends a write that was taken or rejected, and postpones one that may yet be taken.
func (f *forwarder) settle(ctx context.Context, p parcel, refusal *ngsild.Error) {
	switch {
	case refusal == nil:
		f.traceWrite(p, nil)
		p.written.Add(1)
		p.alone = false
	case refusal.Status >= http.StatusInternalServerError || slices.Contains([]int{http.StatusRequestTimeout, http.StatusTooManyRequests}, refusal.Status):
		f.failure.Store(new(refusal.Error()))
		f.postpone(ctx, p.outlet, refusal)
		return
	default:
		write := f.traceWrite(p, refusal)
		if n := p.rejected.Add(1); backoff.Notable(int(n)) {
			f.logger.Error("the broker rejected a window; a bridge can still fetch it", "machine", p.entity, "seq", p.seq, "rejected", n, "error", refusal, write.Attr())
		}
	}
	p.failures = 0
	f.spool.Done(p.stream, p.seq)
	f.again(p.outlet)
}

// wait holds a worker up while the broker is away.
func (f *forwarder) wait(ctx context.Context, load []parcel, err error) {
	failures := int(f.failures.Add(1))
	if f.failure.Store(new(err.Error())); backoff.Notable(failures) && ctx.Err() == nil {
		f.logger.Warn("cannot write to the broker; the windows wait in the spool", "attempts", failures, "error", err)
	}
	backoff.Wait(ctx, failures)
	for _, p := range load {
		f.again(p.outlet)
	}
}
