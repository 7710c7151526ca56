package remote

import (
	"bytes"
	"errors"
	"net/http"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
)

// Result is how an exchange ended. Busy, Unreachable and Unfit each imply NotRun, which implies Failed.
type Result struct {
	// Err is set if there is no response. It holds no secret. A timeout is
	// [os.ErrDeadlineExceeded], and a cancelled context [context.Canceled].
	Err error
	// Failed is set if there is no response, or it is a 5xx or the platform's own refusal.
	Failed bool
	// NotRun is set if the handler cannot have run, so that any call may go elsewhere.
	NotRun bool
	// Busy is set if the provider was full.
	Busy bool
	// Unreachable is set if no function can be reached there.
	Unreachable bool
	// Unfit is set if this call cannot go there, which says nothing of the provider's health.
	Unfit bool
	// Ours is set if the response is from Pipit's runtime. Only then are Cold and Replayed known.
	Ours           bool
	Cold, Replayed bool
	// CPU is the percentage in the configured load header, or -1.
	CPU float64
}

func unanswered(err error, notRun bool) Result {
	return Result{Err: err, Failed: true, NotRun: notRun, CPU: -1}
}

func unfit(err error) Result {
	return Result{Err: err, Failed: true, NotRun: true, Unfit: true, CPU: -1}
}

// verdict is what an answer that is not from Pipit's runtime shows.
type verdict int

const (
	unmarked  verdict = iota // no more than its status says
	handlers                 // it is a foreign handler's own
	platforms                // the platform failed, perhaps after the handler ran
	notRun
	busy
	tooLarge
	abandoned // not run, though the status is 200
)

func (c *Client) judge(resp *fasthttp.Response) Result {
	h, status := &resp.Header, resp.StatusCode()
	result := Result{Failed: status >= 500, Ours: has(h, host.HeaderInstance), CPU: c.config.Load.fromHeader(h)}
	if c.config.Kind == OpenFaaS && !c.stamps.Load() && has(h, openFaaSStamp) && has(h, "X-Call-Id") {
		c.stamps.Store(true)
	}
	if result.Ours {
		result.Cold, result.Replayed = string(h.Peek(host.HeaderCold)) == "true", has(h, host.HeaderReplayed)
		return result
	}
	switch v := c.verdict(resp); v {
	case abandoned: // passed on, it would look like a success
		return unanswered(errors.New("the gateway gave up waiting for the function to scale up"), true)
	case notRun, busy, tooLarge:
		result.Failed, result.NotRun, result.Busy, result.Unfit = true, true, v == busy, v == tooLarge
	case platforms:
		result.Failed = true
	case unmarked, handlers:
	}
	return result
}

func (c *Client) verdict(resp *fasthttp.Response) verdict {
	v, status := unmarked, resp.StatusCode()
	switch kind := c.config.Kind; {
	case status >= 400 && has(&resp.Header, host.HeaderNotRun):
		v = notRun
	case kind == OpenFaaS:
		v = openFaaSVerdict(resp, c.stamps.Load())
	case kind == Nuclio:
		v = nuclioVerdict(resp)
	case kind == Knative:
		v = knativeVerdict(resp)
	case kind == Lambda:
		v = lambdaVerdict(resp)
	}
	switch {
	case status == http.StatusTooManyRequests && (v == unmarked || v == notRun):
		return busy
	case status == http.StatusRequestTimeout && v == unmarked:
		return platforms
	}
	return v
}

// openFaaSStamp is added by the gateway to every call that it passes on, after scaling up.
const openFaaSStamp = "X-Start-Time"

func openFaaSVerdict(resp *fasthttp.Response, stamps bool) verdict {
	h, status := &resp.Header, resp.StatusCode()
	if part := h.Peek("X-Openfaas-Internal"); len(part) > 0 && status >= 400 {
		// The middleware stands before the handler. The proxy's 503 is for no endpoints, but its 500 can follow a call.
		if string(part) == "faas-middleware" || string(part) == "proxy" && status == http.StatusServiceUnavailable {
			return notRun
		}
		return platforms
	}
	switch {
	case has(h, "X-Duration-Seconds"): // the watchdog has timed the handler
		return handlers
	case has(h, openFaaSStamp):
		return unmarked
	case (status == http.StatusNotFound || status == http.StatusInternalServerError) && hasPrefix(resp.Body(), "error finding function "):
		return notRun
	case stamps && status == http.StatusOK && h.ContentLength() == 0:
		return abandoned
	}
	return unmarked
}

func nuclioVerdict(resp *fasthttp.Response) verdict {
	switch {
	case resp.StatusCode() != http.StatusServiceUnavailable:
		return unmarked
	case resp.Header.ContentLength() == 0: // no worker came free
		return busy
	case hasPrefix(resp.Body(), `{"error":"Server not ready",`):
		return notRun
	}
	return unmarked
}

// knativeVerdict passes over the 503 for a wait that timed out, whose text is any Go handler's too.
func knativeVerdict(resp *fasthttp.Response) verdict {
	if resp.StatusCode() == http.StatusServiceUnavailable && string(bytes.TrimSpace(resp.Body())) == "pending request queue full" {
		return busy
	}
	return unmarked
}

func lambdaVerdict(resp *fasthttp.Response) verdict {
	if !has(&resp.Header, "X-Amzn-Errortype") {
		return handlers
	}
	switch resp.StatusCode() {
	case http.StatusForbidden:
		return notRun
	case http.StatusRequestEntityTooLarge:
		return tooLarge
	}
	return unmarked
}

func has(h *fasthttp.ResponseHeader, name string) bool { return len(h.Peek(name)) > 0 }
