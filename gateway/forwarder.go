package gateway

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/spool"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// workers bounds the requests in flight, and maxEntities those in each.
	workers, maxEntities = 4, 100
	pruneEvery           = time.Minute
)

// forwarder writes what is in the spool to the broker: in order for each entity,
// with one request for it in flight, and with the entities that are ready sharing requests.
type forwarder struct {
	spool  *spool.Spool
	broker *ngsild.Client
	limit  int
	logger *slog.Logger
	tracer *trace.Tracer

	mu      sync.Mutex
	outlets map[string]*outlet
	ready   []*outlet
	busy    int
	signal  chan struct{}

	// accepted is set once the broker has taken a write, and failures counts requests since it last did.
	accepted atomic.Bool
	failures atomic.Int64
	failure  atomic.Pointer[string]
}

// parcel is an entity's next write.
type parcel struct {
	*outlet
	stream, epoch string
	seq           uint64
	json          []byte
	read          time.Time
}

func (f *forwarder) run(ctx context.Context) {
	var all sync.WaitGroup
	defer all.Wait()
	for range workers {
		all.Go(func() {
			for ctx.Err() == nil {
				if load := f.gather(ctx); len(load) > 0 {
					f.send(ctx, load)
					continue
				}
				select {
				case <-f.signal:
				case <-ctx.Done():
				}
			}
		})
	}
	for f.prune(); backoff.Sleep(ctx, pruneEvery); {
		f.prune()
	}
}

// idle reports whether nothing is left to send.
func (f *forwarder) idle() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.busy == 0
}

// enqueue is called with the lock held.
func (f *forwarder) enqueue(o *outlet) {
	f.ready = append(f.ready, o)
	f.nudge()
}

func (f *forwarder) nudge() {
	select {
	case f.signal <- struct{}{}:
	default:
	}
}

// again puts an outlet that a worker has back in the queue.
func (f *forwarder) again(o *outlet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.enqueue(o)
}

// gather takes the next writes that fit in one request.
func (f *forwarder) gather(ctx context.Context) (load []parcel) {
	for size := 1; len(load) < maxEntities && (len(load) == 0 || !load[0].alone); {
		f.mu.Lock()
		if len(f.ready) == 0 {
			f.mu.Unlock()
			break
		}
		o := f.ready[0]
		f.ready, o.woken = f.ready[1:], false
		epochs := o.epochs
		f.mu.Unlock()

		p, err := f.next(o, epochs)
		size += len(p.json) + 1
		switch {
		case err != nil:
			f.postpone(ctx, o, err)
		case p.json == nil:
			f.release(o)
		case len(load) > 0 && (size > f.limit || o.alone):
			f.mu.Lock()
			f.ready = slices.Insert(f.ready, 0, o)
			f.mu.Unlock()
			f.nudge()
			return load
		default:
			load = append(load, p)
		}
	}
	if len(load) == maxEntities || len(load) == 1 && load[0].alone {
		f.nudge() // more may be ready
	}
	return load
}

// next reads an outlet's oldest write that is not done, if there is one.
func (f *forwarder) next(o *outlet, epochs []epoch) (parcel, error) {
	for _, e := range epochs {
		for s := f.spool.Stream(e.stream); s.Done < s.Last; s = f.spool.Stream(e.stream) {
			json, err := f.spool.Read(e.stream, s.Done+1)
			if !errors.Is(err, spool.ErrGone) {
				return parcel{o, e.stream, e.name, s.Done + 1, json, time.Now()}, err
			}
			if f.spool.Stream(e.stream).Done == s.Done { // or it has just been dropped, and counted
				if n := o.unreadable.Add(1); backoff.Notable(int(n)) {
					f.logger.Error("a window in the spool cannot be read, and is lost", "machine", o.entity, "seq", s.Done+1, "unreadable", n, "error", err)
				}
			}
			f.spool.Done(e.stream, s.Done+1)
		}
	}
	return parcel{}, nil
}

// release lets go of an outlet that had nothing to send.
func (f *forwarder) release(o *outlet) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if o.busy = o.woken; o.busy {
		f.enqueue(o)
	} else {
		f.busy--
	}
}

// postpone has one outlet wait, while the others go on.
func (f *forwarder) postpone(ctx context.Context, o *outlet, err error) {
	if o.failures++; backoff.Notable(o.failures) {
		f.logger.Warn("cannot write an entity to the broker; trying again", "machine", o.entity, "attempts", o.failures, "error", err)
	}
	failures := o.failures
	go func() {
		backoff.Wait(ctx, failures)
		f.again(o)
	}()
}
