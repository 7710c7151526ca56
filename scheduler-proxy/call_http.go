package proxy

import (
	"bytes"
	"context"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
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
