package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
)

// Serve serves [Proxy.Handle], and does [Proxy.Run], until ctx ends. Then it lets the calls under way finish.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener) error {
	defer beside(context.WithoutCancel(ctx), p.Run)()
	defer context.AfterFunc(ctx, func() { p.stopping.Store(true) })()
	return workload.Server{Handler: p.Handle, Admit: p.Admit, Limits: p.table.Load().Limits, Drain: maxTimeout + 5*time.Second}.Serve(ctx, listener)
}

// Handle serves /function/NAME, with any method, further path and query; /workflow/NAME and /runs;
// /status, /decisions, /warm and /metrics; and /healthz and /readyz, which alone need no token.
// Readiness does not depend on the providers, as every replica has the same.
func (p *Proxy) Handle(rc *fasthttp.RequestCtx) {
	path := rc.URI().PathOriginal() // the normalised one would merge slashes, and follow dots into another function
	if string(path) == "/readyz" && p.stopping.Load() {
		workload.Fail(rc, fasthttp.StatusServiceUnavailable, "the proxy is stopping")
		return
	} else if string(path) == "/healthz" || string(path) == "/readyz" {
		rc.SetBodyString("OK")
		return
	}
	if !p.Admit(rc) {
		return
	}
	if rest, isCall := bytes.CutPrefix(path, []byte("/function/")); isCall {
		p.handleCall(rc, rest)
		return
	} else if name, isRun := bytes.CutPrefix(path, []byte("/workflow/")); isRun {
		p.handleWorkflow(rc, string(bytes.TrimSuffix(name, []byte("/"))))
		return
	} else if id, isRecord := bytes.CutPrefix(path, []byte("/runs/")); isRecord {
		p.handleRun(rc, string(id))
		return
	}
	switch string(path) {
	case "/runs":
		p.handleRuns(rc)
	case "/warm":
		writeJSON(rc, p.Warm())
	case "/status":
		writeJSON(rc, p.Status())
	case "/decisions":
		p.handleDecisions(rc)
	case "/metrics":
		p.metrics.handle(rc)
	default:
		workload.Fail(rc, fasthttp.StatusNotFound, "no such route; call /function/NAME or /workflow/NAME, or see /status, /decisions, /runs or /metrics")
	}
}

// Admit reports whether a request may use the proxy, and answers one that may not. [Proxy.Handle] asks it too.
func (p *Proxy) Admit(rc *fasthttp.RequestCtx) bool {
	return listen.AdmitFast(rc, p.table.Load().Token)
}

// fail answers with an error, and returns it with the status that it was given.
func fail(rc *fasthttp.RequestCtx, err error) *Error {
	failure, known := errors.AsType[*Error](err)
	if !known {
		failure = &Error{Status: fasthttp.StatusServiceUnavailable, Err: err}
	}
	if workload.Fail(rc, failure.Status, failure.Error()); failure.Status == fasthttp.StatusTooManyRequests {
		rc.Response.Header.Set("Retry-After", "1")
	}
	return failure
}

// timeoutOf returns the caller's, or 0.
func timeoutOf(rc *fasthttp.RequestCtx) (timeout time.Duration, _ error) {
	if text := rc.Request.Header.Peek(host.HeaderTimeout); len(text) > 0 {
		ms, err := strconv.ParseUint(string(text), 10, 32)
		if err != nil || ms == 0 {
			return 0, badRequest(errors.New("the header " + host.HeaderTimeout + " must be a positive whole number"))
		}
		timeout = time.Duration(ms) * time.Millisecond
	}
	return timeout, nil
}

func (p *Proxy) handleDecisions(rc *fasthttp.RequestCtx) {
	query := rc.QueryArgs()
	function, text := string(query.Peek("function")), string(query.Peek("call"))
	number, err := strconv.ParseUint(text, 10, 64)
	if text != "" && err != nil {
		workload.Fail(rc, fasthttp.StatusBadRequest, "call must be a number from the header "+HeaderCall)
		return
	}
	found := []Decision{}
	for _, d := range p.Decisions() {
		if (function == "" || d.Function == function) && (text == "" || d.Call == number) {
			found = append(found, d)
		}
	}
	writeJSON(rc, found)
}

func writeJSON[T any](rc *fasthttp.RequestCtx, body T) {
	rc.SetContentType("application/json")
	if err := json.NewEncoder(rc).Encode(body); err != nil {
		workload.Fail(rc, fasthttp.StatusInternalServerError, err.Error())
	}
}
