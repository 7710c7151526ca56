package proxy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// HeaderRunID is the run's id, in the response of a workflow.
const HeaderRunID = "X-Pipit-Run-Id"

func (p *Proxy) handleWorkflow(rc *fasthttp.RequestCtx, name string) {
	run, err := p.executeRequest(rc, name)
	header := &rc.Response.Header
	if run.ID != "" {
		header.Set(HeaderRunID, run.ID)
	}
	if run.Replayed {
		header.Set(host.HeaderReplayed, "true")
	}
	switch {
	case err != nil:
		if fail(rc, err).NotRun {
			header.Set(host.HeaderNotRun, "true")
		}
		return
	case run.Status == Skipped:
		rc.SetStatusCode(fasthttp.StatusNoContent)
	case run.OutputKey != "":
		header.Set(host.HeaderStateKey, run.OutputKey)
		rc.SuccessString("text/plain; charset=utf-8", run.OutputKey)
	case json.Valid(run.Output):
		rc.Success("application/json", run.Output)
	default:
		rc.Success("application/octet-stream", run.Output)
	}
	header.Set(HeaderProvider, run.Steps[len(run.Steps)-1].Provider)
	header.Set(host.HeaderDuration, strconv.FormatFloat(float64(run.Ended.Sub(run.Began).Microseconds())/1e3, 'f', -1, 64))
}

func (p *Proxy) executeRequest(rc *fasthttp.RequestCtx, name string) (Run, error) {
	if !rc.IsPost() {
		rc.Response.Header.Set(fasthttp.HeaderAllow, fasthttp.MethodPost)
		return Run{}, &Error{Status: fasthttp.StatusMethodNotAllowed, NotRun: true, Err: errors.New("POST starts a run; see /runs?workflow=NAME for earlier ones")}
	}
	timeout, err := timeoutOf(rc)
	if err != nil {
		return Run{}, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), cmp.Or(timeout, maxTimeout))
	defer cancel()
	get := func(name string) string { return string(rc.Request.Header.Peek(name)) }
	return p.Execute(ctx, RunRequest{
		Workflow: name, IdempotencyKey: get(host.HeaderIdempotencyKey), Tenant: get(host.HeaderTenant), Entity: get(host.HeaderEntity),
		Trigger: get(host.HeaderTrigger), InputKey: get(host.HeaderStateKey), Body: rc.Request.Body(), Traceparent: get(trace.Header),
	})
}

func (p *Proxy) handleRun(rc *fasthttp.RequestCtx, id string) {
	switch run, err := p.FindRun(context.Background(), id); {
	case errors.Is(err, ErrNoRun):
		workload.Fail(rc, fasthttp.StatusNotFound, "no run has that id, or its record has expired")
	case err != nil:
		_ = fail(rc, err)
	default:
		writeJSON(rc, run)
	}
}

func (p *Proxy) handleRuns(rc *fasthttp.RequestCtx) {
	workflow := string(rc.QueryArgs().Peek("workflow"))
	if workflow == "" {
		workload.Fail(rc, fasthttp.StatusBadRequest, "ask for /runs/ID, or /runs?workflow=NAME")
	} else if runs, err := p.Runs(context.Background(), workflow); err != nil {
		_ = fail(rc, err)
	} else {
		writeJSON(rc, runs)
	}
}
