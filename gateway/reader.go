package gateway

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

const (
	// saveEvery is how often an open window's samples are stored, if there are at most maxSaved.
	// Until then they are not acknowledged, and servers keep only so many such messages.
	saveEvery, maxSaved = time.Second, 20_000

	causeConnection = "the connection to the machine was lost"
)

// sink takes what a reader has shaped.
type sink interface {
	// add takes a write, which is valid only during the call.
	add(shape.Write)
	// due reports whether a write has been added since the last commit.
	due() bool
	// commit stores those, and what the shaper holds at a bookmark. An error ends the reading.
	commit(shaper *shape.Shaper, bookmark []byte) error
}

// reader keeps a subscription to one machine's sensors.
type reader struct {
	machine Machine
	data    string
	logger  *slog.Logger
	sink    sink
	shaper  *shape.Shaper

	// bookmark is how far the shaper has come, and cause the gap's if the server cannot go on from there.
	bookmark []byte
	cause    string
	// final is set if nobody will resume the subscription after the end.
	final atomic.Bool

	problems  []int
	connected atomic.Bool
	failure   atomic.Pointer[string]
	samples   atomic.Int64
}

func newReader(m Machine, data string, logger *slog.Logger, s sink) *reader {
	r := &reader{machine: m, data: data, logger: logger, sink: s, problems: make([]int, len(m.Sensors))}
	r.shaper = shape.New(m.plan(), s.add, r.problem)
	return r
}

func (r *reader) problem(sensor int, what string) {
	if r.problems[sensor]++; backoff.Notable(r.problems[sensor]) {
		r.logger.Warn("sensor: "+what, "node", r.machine.Sensors[sensor].Node, "times", r.problems[sensor])
	}
}

// run reads until ctx ends or the sink fails, waiting out a machine that is off.
func (r *reader) run(ctx context.Context) error {
	for failures := 1; ; failures++ {
		began := time.Now()
		lost, err := r.session(ctx)
		if err != nil || ctx.Err() != nil {
			return err
		}
		if r.connected.Swap(false) && time.Since(began) > 5*time.Second { // it worked for a while
			failures = 1
		}
		if before := r.failure.Swap(new(lost.Error())); backoff.Notable(failures) || before != nil && failures < 100 && *before != lost.Error() {
			r.logger.Warn("no connection to the machine; trying again", "endpoint", r.machine.Endpoint, "attempts", failures, "error", lost)
		}
		if !backoff.Wait(ctx, failures) {
			return nil
		}
	}
}

// session reads over one connection, and returns why that ended, and the sink's error.
func (r *reader) session(ctx context.Context) (lost, err error) {
	request := r.machine.request()
	request.Bookmark, request.Problem = r.bookmark, r.problem
	sub, lost := uaclient.Subscribe(ctx, r.machine.server(r.data, r.logger), request)
	if lost != nil {
		return lost, r.flush() // what an earlier process held
	}
	defer func() {
		if r.final.Load() && (ctx.Err() != nil || err != nil) {
			sub.Delete()
		} else {
			sub.Close()
		}
	}()
	r.logger.Info("connected to the machine", "endpoint", r.machine.Endpoint, "resumed", sub.Resumed())
	if r.connected.Store(true); !sub.Resumed() {
		r.shaper.Break(r.cause)
		clear(r.problems)
	}
	r.cause = causeConnection
	var saved time.Time
	for unsaved := true; lost == nil; {
		var report uaclient.Report
		if report, lost = sub.Next(ctx); !report.At.IsZero() {
			r.samples.Add(int64(len(report.Changes)))
			r.shaper.Add(report)
			unsaved = unsaved || len(report.Changes) > 0
		}
		if lost != nil || r.sink.due() || unsaved && time.Since(saved) >= saveEvery && r.shaper.Pending() <= maxSaved {
			if r.bookmark = sub.Bookmark(); lost != nil {
				r.shaper.Flush()
			}
			if err := r.sink.commit(r.shaper, r.bookmark); err != nil {
				return lost, err
			}
			sub.Acknowledge()
			saved, unsaved = time.Now(), false
		}
	}
	return lost, nil
}

func (r *reader) flush() error {
	if r.shaper.Flush(); !r.sink.due() {
		return nil
	}
	return r.sink.commit(r.shaper, r.bookmark)
}
