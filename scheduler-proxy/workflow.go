package proxy

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
)

// The types of workflows. docs/workflows.md describes their fields.
type (
	// Workflow is a sequence of steps, each of which reads the output of the one before.
	Workflow = flow.Workflow
	// State says where runs are recorded, and how their state and Elect are reached.
	State = flow.State
	// RunRequest starts a run of a workflow, or repeats one.
	RunRequest = flow.Request
	// Run is what is known of one: its status, its finished steps and its output.
	Run = flow.Run
	// RunStep is a finished step, with its node and its times.
	RunStep = flow.Step
	// RunStatus says how far a run has come.
	RunStatus = flow.Status
)

// The statuses of a run.
const (
	Running = flow.Running
	// Stopped follows a failure that may pass. The run goes on when it is repeated, or else a proxy takes it up again.
	Stopped = flow.Stopped
	Done    = flow.Done
	// Skipped means that a step ended it early, with success and no output.
	Skipped = flow.Skipped
	// Failed means that a step refused its input, or that the run was given up. If it is repeated, it starts over.
	Failed = flow.Failed
)

// ErrNoRun means that no run has the id, or that its record has expired.
var ErrNoRun = errors.New("no such run")

func noWorkflows() error {
	return &Error{Status: http.StatusNotFound, NotRun: true, Err: errors.New("no workflow is configured; add one under workflows")}
}

// Execute takes a run of a workflow to its end. With the idempotency key of an earlier request, it
// goes on from where that stopped, or replays its output. A failure is an [*Error], and comes with
// as much of the run as is known. It keeps no part of the request.
func (p *Proxy) Execute(ctx context.Context, request RunRequest) (Run, error) {
	runner := p.table.Load().runner
	if runner == nil {
		return Run{}, noWorkflows()
	}
	run, err := runner.Execute(ctx, request)
	if failure, failed := errors.AsType[*flow.Error](err); failed {
		return run, &Error{Status: failure.Status, NotRun: failure.NotRun, Err: failure.Err}
	}
	return run, err
}

// FindRun reads a run back, whichever replica ran it.
func (p *Proxy) FindRun(ctx context.Context, id string) (Run, error) {
	runner := p.table.Load().runner
	if runner == nil {
		return Run{}, ErrNoRun
	}
	run, found, err := runner.Run(ctx, id)
	if err == nil && !found {
		err = ErrNoRun
	}
	return run, err
}

// Runs reads a workflow's latest hundred back, the newest first and without their outputs.
func (p *Proxy) Runs(ctx context.Context, workflow string) ([]Run, error) {
	runner := p.table.Load().runner
	if runner == nil {
		return nil, noWorkflows()
	}
	return runner.Runs(ctx, workflow)
}

// openRunner gives a table a runner if it needs one: the earlier table's, if that reaches the same places.
func (p *Proxy) openRunner(t, old *table) (err error) {
	for _, w := range t.Workflows {
		for i, step := range w.Steps {
			if node := w.NodeOf(i); node != "" && !slices.ContainsFunc(t.upstreams, func(u upstream) bool { return strings.EqualFold(u.node(), node) }) {
				p.logger.Warn("a workflow cannot run until a provider is on the node of one of its steps", "workflow", w.Name, "step", step, "node", node)
			}
		}
	}
	switch {
	case old != nil && old.runner != nil && old.Token == t.Token && old.Lease == t.Lease && reflect.DeepEqual(old.State, t.State):
		t.runner = old.runner
	case len(t.Workflows) > 0:
		t.runner, err = flow.Open(flow.Config{State: t.State, Token: t.Token, Scheduler: scheduler{p}, Logger: p.logger, Tracer: p.tracer, Metrics: p.metrics.runs, Lease: t.Lease})
	}
	return err
}
