package bridge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/secure"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

const (
	// maxCalls bounds a trigger's calls in flight.
	maxCalls = 256
	// A call's connection counts as dead at callGrace past the function's timeout, which is the
	// one that should strike. Until the proxy has told that, it is at callTimeout, past any that it allows.
	callGrace, callTimeout = 5 * time.Second, 11 * time.Minute
	dialTimeout            = 5 * time.Second
	// maxCause is how much of a failure's body is kept, and maxAnswer how much of any is held at once.
	maxCause, maxAnswer = 1 << 10, 64 << 10
)

// caller makes one trigger's calls to the proxy.
type caller struct {
	url, token string
	client     *fasthttp.Client
	turns      chan struct{}
	// told is the function's timeout, or 0.
	told atomic.Int64
}

type call struct {
	key, tenant, entity, body string
	// trigger is the header that marks a reminder.
	trigger string
	trace   trace.Context
}

// newCaller's connections are closed when ctx ends, which is how fasthttp's calls are cut short.
func newCaller(ctx context.Context, url, token string, trust *tls.Config) *caller {
	dialer := net.Dialer{Timeout: dialTimeout}
	return &caller{url: url, token: token, turns: make(chan struct{}, maxCalls), client: &fasthttp.Client{
		Name: "pipit-bridge", MaxConnsPerHost: maxCalls, WriteTimeout: time.Minute, TLSConfig: trust,
		StreamResponseBody: true, MaxResponseBodySize: maxAnswer, ReadBufferSize: 16 << 10,
		ConnPoolStrategy: fasthttp.LIFO, // taken in turn, the connections of a burst would never fall idle and close
		Dial: func(address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, "tcp", address)
			if err != nil {
				return nil, err
			}
			return boundConn{conn, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
		},
	}}
}

type boundConn struct {
	net.Conn
	unbind func() bool
}

func (c boundConn) Close() error {
	c.unbind()
	return c.Conn.Close()
}

// await takes a turn, which call or pass must end. It returns false if ctx ends first.
func (c *caller) await(ctx context.Context) bool {
	if ctx.Err() != nil {
		return false
	}
	select {
	case c.turns <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (c *caller) pass() { <-c.turns }

// call returns the answer's status, or 0 if there was none.
func (c *caller) call(call call) (int, error) {
	defer c.pass()
	req, resp := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(req)
	defer fasthttp.ReleaseResponse(resp)
	req.SetRequestURI(c.url)
	req.Header.SetMethod(fasthttp.MethodPost)
	req.Header.SetContentType("application/json")
	req.Header.Set(host.HeaderIdempotencyKey, call.key)
	req.Header.Set(host.HeaderEntity, call.entity)
	if call.trigger != "" {
		req.Header.Set(host.HeaderTrigger, call.trigger)
	}
	if call.trace.Valid() {
		req.Header.Set(trace.Header, call.trace.String())
	}
	if call.tenant != "" {
		req.Header.Set(host.HeaderTenant, call.tenant)
	}
	if c.token != "" {
		req.Header.Set(fasthttp.HeaderAuthorization, "Bearer "+c.token)
	}
	req.SetBodyString(call.body)
	if err := c.exchange(req, resp); err != nil {
		return 0, err
	}
	status, body := resp.StatusCode(), resp.BodyStream()
	if body == nil {
		body = bytes.NewReader(resp.Body())
	}
	var failure error
	if status/100 != 2 {
		cause, _ := io.ReadAll(io.LimitReader(body, maxAnswer))
		cause = secure.Redact(cause, c.token) // first, or a token could be cut in two
		failure = fmt.Errorf("status %d: %s", status, bytes.TrimSpace(cause[:min(len(cause), maxCause)]))
	}
	if _, err := io.Copy(io.Discard, body); err != nil {
		resp.SetConnectionClose() // the status stands, but the connection cannot be used again
	}
	return status, failure
}

func (c *caller) exchange(req *fasthttp.Request, resp *fasthttp.Response) error {
	told, limit := c.told.Load(), callTimeout
	if told > 0 {
		limit = min(time.Duration(told)+callGrace, limit)
	}
	err := c.client.DoTimeout(req, resp, limit)
	if errors.Is(err, fasthttp.ErrTimeout) {
		c.client.CloseIdleConnections()                              // they may be as dead
		c.told.CompareAndSwap(told, min(2*told, int64(callTimeout))) // or the timeout was raised
		return fmt.Errorf("the proxy has not answered in %s", limit)
	} else if err != nil {
		return err
	}
	if ms, err := fasthttp.ParseUint(resp.Header.Peek(host.HeaderTimeout)); err == nil {
		c.told.Store(int64(ms) * int64(time.Millisecond))
	}
	return nil
}
