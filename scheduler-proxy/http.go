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

// The headers that the proxy adds to a response.
const (
	// HeaderProvider names the provider whose answer it is.
	HeaderProvider = "X-Pipit-Provider"
	// HeaderAttempts counts the attempts that were made.
	HeaderAttempts = "X-Pipit-Attempts"
	// HeaderCall is the call's number in [Proxy.Decisions].
	HeaderCall = "X-Pipit-Call"
)

var headerEntity, headerStateKey = []byte(host.HeaderEntity), []byte(host.HeaderStateKey)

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

func (p *Proxy) handleCall(rc *fasthttp.RequestCtx, path []byte) {
	c := p.newCall(context.Background())
	defer c.release()
	name, _, _ := bytes.Cut(path, []byte("/"))
	function := string(name)
	timeout, err := c.read(rc, function, path[len(function):])
	var v verdict
	if err == nil {
		v, err = c.do(function, timeout, &rc.Response)
	}
	if c.raced {
		rc.Request.SwapBody(nil) // the server would reuse it
	}
	header := &rc.Response.Header
	if err != nil {
		_ = fail(rc, err)
	}
	if v.mayHaveRun {
		header.Del(host.HeaderNotRun)
	} else {
		header.Set(host.HeaderNotRun, "true")
	}
	if v.provider != "" {
		var digits [20]byte
		header.Set(HeaderProvider, v.provider)
		header.SetBytesV(HeaderAttempts, strconv.AppendInt(digits[:0], int64(v.attempts), 10))
		header.SetBytesV(HeaderCall, strconv.AppendUint(digits[:0], v.number, 10))
		if c.exclusive { // so that a bridge can tell a slow call from a dead connection
			header.SetBytesV(host.HeaderTimeout, strconv.AppendInt(digits[:0], c.route.Timeout.Milliseconds(), 10))
		}
	}
}

// read takes the call from a request, and returns the caller's timeout, or 0.
func (c *call) read(rc *fasthttp.RequestCtx, function string, path []byte) (timeout time.Duration, err error) {
	if err := c.request.ResetEscaped(function, rc.Method(), path, rc.URI().QueryString()); err != nil {
		return 0, badRequest(err)
	}
	for name, value := range rc.Request.Header.All() {
		if err := c.addHeader(name, value); err != nil {
			return 0, badRequest(err)
		}
	}
	c.request.Body = rc.Request.Body()
	return timeoutOf(rc)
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
