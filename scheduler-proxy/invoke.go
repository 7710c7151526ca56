package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
)

// Request is a call from within a program. Only Function must be set.
type Request struct {
	Function string
	// Method is POST if it is empty.
	Method string
	// Path lies under the function: it is empty, or starts with a slash. It is not escaped.
	Path   string
	Query  url.Values
	Header http.Header
	Body   []byte
}

// Response is a provider's answer, whatever its status.
type Response struct {
	Status int
	Header http.Header
	Body   []byte

	Provider string
	Attempts int
	// Call is its number in [Proxy.Decisions].
	Call uint64
	// NotRun is set if every provider refused the call before the handler could run.
	NotRun bool
}

// Invoke routes a call without an HTTP hop to the proxy. It ends with ctx, or by the function's
// timeout. If no provider answered, it returns an [*Error]. It keeps no part of the request.
func (p *Proxy) Invoke(ctx context.Context, r Request) (Response, error) {
	r.Body = bytes.Clone(r.Body) // a hedge may still be sending it after the answer
	resp, err := p.invoke(ctx, r, nil)
	if err != nil {
		return Response{}, err
	}
	return resp, nil
}

// invoke names the last provider and the attempts even if it fails.
func (p *Proxy) invoke(ctx context.Context, r Request, step *flow.Call) (Response, error) {
	if err := ctx.Err(); err != nil {
		return Response{}, &Error{Status: http.StatusServiceUnavailable, NotRun: true, Err: err}
	}
	var timeout time.Duration
	if deadline, ok := ctx.Deadline(); ok {
		timeout = max(time.Until(deadline), 1)
	}
	c := p.newCall(context.Background())
	defer c.release()
	if c.step = step; ctx.Done() != nil {
		// Attempts that outlast the answer are not cut off by a caller who then cancels. A deadline
		// ends them by itself, and so counts against a provider that hangs.
		var cancel context.CancelFunc
		c.ctx, cancel = context.WithCancel(context.Background())
		defer context.AfterFunc(ctx, func() {
			if !errors.Is(ctx.Err(), context.DeadlineExceeded) {
				cancel()
			}
		})()
	}
	if err := c.take(r); err != nil {
		return Response{}, badRequest(err)
	}

	var resp fasthttp.Response
	v, err := c.do(r.Function, timeout, &resp)
	if failure, failed := errors.AsType[*Error](err); failed {
		if errors.Is(failure.Err, os.ErrDeadlineExceeded) {
			failure.Err = timeoutError{failure.Err}
		}
		return Response{Provider: v.provider, Attempts: v.attempts}, failure
	}
	header := http.Header{}
	for name, value := range resp.Header.All() {
		header.Add(string(name), string(value))
	}
	header.Del(host.HeaderNotRun)
	return Response{resp.StatusCode(), header, resp.Body(), v.provider, v.attempts, v.number, !v.mayHaveRun}, nil
}

// timeoutError is also [context.DeadlineExceeded], which a program's callers look for.
type timeoutError struct{ error }

func (e timeoutError) Unwrap() []error { return []error{e.error, context.DeadlineExceeded} }

func (c *call) take(r Request) error {
	method := []byte(cmp.Or(r.Method, http.MethodPost))
	if err := c.request.Reset(r.Function, method, []byte(r.Path), []byte(r.Query.Encode())); err != nil {
		return err
	}
	for name, values := range r.Header {
		for _, value := range values {
			if err := c.addHeader([]byte(name), []byte(value)); err != nil {
				return err
			}
		}
	}
	c.request.Body = r.Body
	return nil
}
