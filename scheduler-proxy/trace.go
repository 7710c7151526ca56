package proxy

import (
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

var headerTrace = []byte(trace.Header)

// do is [call.attempt] in a span.
func (c *call) do(function string, timeout time.Duration, resp *fasthttp.Response) (verdict, error) {
	kind := trace.Server
	if c.step != nil {
		kind = trace.Internal
	}
	span := c.proxy.tracer.Start(c.trace, kind, "call", function)
	if c.trace = span.Context; !span.Recording() {
		if c.trace.Valid() {
			_ = c.request.AddHeader(headerTrace, []byte(c.trace.String())) // it is well-formed
		}
		return c.attempt(function, timeout, resp)
	}
	c.traced = true
	v, err := c.attempt(function, timeout, resp)
	status, failure := resp.StatusCode(), err
	if refusal, ok := errors.AsType[*Error](err); ok {
		status = refusal.Status
	} else if status >= http.StatusInternalServerError {
		failure = errors.New(http.StatusText(status))
	}
	span.End(failure, slog.Int("http.response.status_code", status), slog.Uint64("pipit.call", v.number),
		slog.String("pipit.provider", v.provider), slog.Int("pipit.attempts", v.attempts))
	return v, err
}

// traceAttempt begins an attempt's span, and returns a request that names it.
func (c *call) traceAttempt(a *attempt, request *remote.Request) *remote.Request {
	a.span = c.proxy.tracer.Start(c.trace, trace.Client, "attempt", c.table.upstreams[a.Provider].Name)
	request = request.Fork()
	_ = request.AddHeader(headerTrace, []byte(a.span.String())) // it is well-formed
	return request
}

func (a *attempt) endSpan(kind outcomeKind, status int, err error) {
	if err == nil && kind != outcomeOK {
		err = errors.New(http.StatusText(status))
	}
	a.span.End(err, slog.String("pipit.reason", a.Reason.String()), slog.String("pipit.outcome", outcomeNames[kind]), slog.Int("http.response.status_code", status))
}
