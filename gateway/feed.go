package gateway

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// queueSamples bounds a machine's queue, at about 10 MB. When it is full the
	// feed stops reading, and the server's own queue takes over.
	queueSamples = 250_000
	// lastWrites is how long a stopped gateway keeps trying to empty its queues.
	lastWrites = 5 * time.Second
)

// feed is one machine's way to the broker: a reader and a writer with a queue between.
type feed struct {
	machine Machine
	broker  *ngsild.Client
	logger  *slog.Logger
	cutter  *cutter
	queue   chan []ngsild.Window

	connected                           atomic.Bool
	samples, windows, written, rejected atomic.Int64
}

func (f *feed) run(ctx context.Context) error {
	writing, cancel := backoff.Linger(ctx, lastWrites)
	defer cancel()
	go func() {
		defer close(f.queue)
		f.read(ctx)
	}()
	for windows := range f.queue {
		f.write(writing, windows)
	}
	if left := f.windows.Load() - f.written.Load() - f.rejected.Load(); left > 0 {
		return fmt.Errorf("machine %s: %d windows are lost: the broker had not taken them at the stop", f.machine.Entity, left)
	}
	return nil
}

// read keeps a session with the machine until ctx ends.
func (f *feed) read(ctx context.Context) {
	for failures := 1; ; failures++ {
		before := f.windows.Load()
		err := f.readSession(ctx)
		if ctx.Err() != nil {
			return
		}
		if f.windows.Load() > before+1 { // it worked for a while
			failures = 1
		}
		if backoff.Notable(failures) {
			f.logger.Warn("no connection to the machine; trying again", "endpoint", f.machine.Endpoint, "attempts", failures, "error", err)
		}
		if !backoff.Wait(ctx, failures) {
			return
		}
	}
}

func (f *feed) readSession(ctx context.Context) error {
	problems := make([]int, len(f.machine.Sensors))
	problem := func(sensor int, what string) {
		if problems[sensor]++; backoff.Notable(problems[sensor]) {
			f.logger.Warn("sensor: "+what, "node", f.machine.Sensors[sensor].Node, "times", problems[sensor])
		}
	}
	s, err := connect(ctx, f.machine, problem)
	if err != nil {
		return err
	}
	defer s.close()
	f.logger.Info("connected to the machine", "endpoint", f.machine.Endpoint)
	f.connected.Store(true)
	defer f.connected.Store(false)
	skews := newSkews(f.cutter.tolerance())
	for err == nil {
		var r report
		if r, err = s.next(ctx); !r.at.IsZero() {
			if r.stalled {
				f.logger.Warn("the machine missed its keep-alives; time without samples is left as a gap")
			}
			skews.align(&r, problem)
			f.samples.Add(int64(len(r.changes)))
			f.enqueue(f.cutter.add(r))
		}
	}
	f.enqueue(f.cutter.flush())
	return err
}

func (f *feed) enqueue(done [][]ngsild.Window) {
	for _, windows := range done {
		f.windows.Add(1)
		f.queue <- windows
	}
}

// write repeats one upsert until the broker takes or rejects it, or ctx ends.
func (f *feed) write(ctx context.Context, windows []ngsild.Window) {
	for failures := 1; ctx.Err() == nil; failures++ {
		err := f.upsert(ctx, windows)
		switch {
		case err == nil:
			f.written.Add(1)
			return
		case errors.Is(err, ngsild.ErrInvalid):
			if n := f.rejected.Add(1); backoff.Notable(int(n)) {
				f.logger.Error("the broker rejected a window", "seq", windows[0].Seq, "rejected", n, "error", err)
			}
			return
		case backoff.Notable(failures):
			f.logger.Warn("cannot write to the broker; trying again", "queued", len(f.queue)+1, "attempts", failures, "error", err)
		}
		backoff.Wait(ctx, failures)
	}
}

func (f *feed) upsert(ctx context.Context, windows []ngsild.Window) error {
	e := ngsild.Entity{ID: f.machine.Entity, Type: f.machine.Type, Attributes: make(map[string]ngsild.Attribute, len(windows)+1)}
	for i, w := range windows {
		a, err := ngsild.NewProperty(w)
		if err != nil {
			return fmt.Errorf("%w: %w", ngsild.ErrInvalid, err)
		}
		a.ObservedAt, a.UnitCode = w.End, f.machine.Sensors[i].Unit
		e.Attributes[f.machine.Sensors[i].Attribute] = a
	}
	e.Attributes[ngsild.WindowStamp], _ = ngsild.NewProperty(windows[0].Stamp) // text always encodes
	return f.broker.Upsert(ctx, e)
}
