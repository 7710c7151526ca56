package flow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// execution is one go at a run, by the proxy that holds it.
type execution struct {
	*definition
	runner *Runner
	lease  *lease
	record *record
	// request is nil if the run was taken up without its caller.
	request *Request
	// body is the request's, or the one that was kept of it.
	body []byte
	// unrecorded is set while the stored record is behind this one.
	unrecorded bool
	span       trace.Span

	// deleting are the deletions of state that has been read. undeleted is set if one failed.
	deleting  sync.WaitGroup
	mu        sync.Mutex
	undeleted bool
}

// take goes on with a run, which is new if it has no record. It lets go of the lease, after the clean-up.
func (r *Runner) take(ctx context.Context, w *definition, l *lease, rec *record, request *Request) (Run, error) {
	x := &execution{definition: w, runner: r, lease: l, record: rec, request: request}
	var err error
	switch {
	case rec == nil:
		x.record = &record{Version: recordVersion, Run: Run{ID: l.id, Request: *request, Began: time.Now().UTC(), Steps: []Step{}}}
		x.record.Body = nil
		err = x.advance(ctx, true)
	case rec.Status.succeeded():
		rec.Replayed, rec.Strays = true, true
	default:
		if rec.Resumed, rec.Strays = rec.Resumed+1, true; request != nil { // it may bring the input in another way
			rec.InputKey = request.InputKey
		}
		err = x.advance(ctx, false)
	}
	run := x.record.Run
	run.Steps = slices.Clone(run.Steps)
	r.busy.Go(x.finish)
	return run, err
}

// startOver forgets the finished steps.
func (x *execution) startOver() {
	x.deleting.Wait() // the steps will write under the same keys
	x.record.Steps, x.record.StartedOver, x.record.Strays = []Step{}, true, true
}

// reconcile deals with a run that had failed, or whose workflow has changed since it began.
func (x *execution) reconcile() {
	rec := x.record
	fits := len(rec.Steps) < len(x.Steps) && slices.EqualFunc(rec.Steps, x.Steps[:len(rec.Steps)], func(s Step, name string) bool { return s.Function == name })
	switch {
	case !fits && !x.hasInput() && len(rec.Steps) < len(rec.Plan): // it can only end as it began
		began := x.Workflow
		began.Steps = rec.Plan
		x.definition = define(began, nil)
	case !fits || rec.Status == Failed:
		x.startOver()
		rec.Began = time.Now().UTC()
	case rec.Plan != nil && !slices.Equal(rec.Plan, x.Steps): // what a step committed as the last is of no use to a next
		rec.StartedOver = true
	}
	rec.Plan = x.Steps
}

// advance runs the steps that remain, and records how that ends.
func (x *execution) advance(ctx context.Context, isNew bool) (err error) {
	defer x.account()(&err)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(x.lease.lost, cancel)()
	rec := x.record
	if err := x.secureBody(ctx); err != nil {
		return x.conclude(err)
	}
	x.reconcile()
	earlier := cmp.Or(rec.Error, "its proxy stopped")
	rec.Status, rec.Error, rec.Ended, rec.Sweeps = Running, "", time.Time{}, 0
	x.save(isNew)

	err = x.checkSites()
	for mayStartOver := true; err == nil && rec.Status == Running && x.lease.lost.Err() == nil; {
		if len(rec.Steps) == 0 && !x.hasInput() {
			err = final(http.StatusGone, fmt.Errorf("%s; the run needs its input again, so repeat the request", earlier))
			break
		}
		if err = x.step(ctx); err == nil && len(x.body) > smallBody && strings.Contains(x.input().key, ",") {
			rec.BodyKept = false // the step's output has its copies now
		}
		switch {
		case errors.Is(err, errInputLost) && mayStartOver && len(rec.Steps) > 0 && x.hasInput():
			x.runner.logger.Warn("a run starts over", "workflow", x.Name, "run", rec.ID, "error", err, x.span.Attr())
			x.startOver()
			if err, mayStartOver = nil, false; x.request != nil && !rec.BodyKept {
				err = x.secureBody(ctx)
			}
			x.save(false)
		case errors.Is(err, errInputLost) && len(rec.Steps) > 0: // the state was ours, so the caller is not at fault
			err = &Error{Status: http.StatusServiceUnavailable, Err: err}
		case err == nil && rec.Status == Running && x.save(false) && len(rec.Steps) > 1:
			x.discard(rec.Steps[len(rec.Steps)-2].Key)
		}
	}
	return x.conclude(err)
}

// account begins a go's span, and returns a function that ends it and counts the go.
func (x *execution) account() (end func(*error)) {
	rec, parent := x.record, trace.Context{}
	if x.request != nil {
		parent = trace.Parse(x.request.Traceparent)
	}
	x.span = x.runner.tracer.Start(cmp.Or(parent, trace.Parse(rec.Traceparent)), trace.Server, "run", x.Name)
	rec.Traceparent = x.span.String()
	return func(err *error) {
		x.span.End(*err, slog.String("pipit.run", rec.ID), slog.String("pipit.outcome", string(rec.Status)), slog.Int("pipit.resumed", rec.Resumed))
		x.runner.metrics.count(&rec.Run)
	}
}

// conclude records how a go has ended, and returns what its caller is told.
func (x *execution) conclude(err error) error {
	rec := x.record
	if x.lease.lost.Err() != nil {
		return errTakenOver
	}
	failure, failed := errors.AsType[*Error](err)
	if failed {
		rec.Status, rec.Error = Stopped, err.Error()
		// A caller who is told that nothing ran will repeat the request. Without a key, that is another run.
		if errors.Is(err, errFinal) || failure.NotRun && rec.IdempotencyKey == "" && x.request != nil {
			rec.Status = Failed
		}
		x.runner.logger.Warn("a run has "+string(rec.Status), "workflow", x.Name, "run", rec.ID, "error", err, x.span.Attr())
	}
	if rec.Status.ended() {
		rec.Ended = time.Now().UTC()
	}
	if rec.Status.ended() || x.request != nil { // a caller who gets an answer still has it
		rec.BodyKept = false
	}
	switch saved := x.save(false); {
	case x.lease.lost.Err() != nil:
		return errTakenOver
	case !saved && rec.OutputKey != "": // whoever takes the run up would delete it
		return &Error{Status: http.StatusServiceUnavailable, Err: errors.New("the key of the run's output cannot be recorded in state.redis; repeat the request")}
	case !saved && failure != nil: // as it is stored, it will be taken up
		failure.NotRun = false
	}
	return err
}

// save reports whether the record was stored. If not, the run goes on all the same: it is only harder to resume.
func (x *execution) save(listed bool) bool {
	err := x.lease.save(x.record, listed)
	if x.unrecorded = err != nil; x.unrecorded && !errors.Is(err, errTakenOver) {
		x.runner.logger.Warn("cannot record a run", "workflow", x.Name, "run", x.record.ID, "error", err, x.span.Attr())
		x.record.Strays = true
	}
	return err == nil
}
