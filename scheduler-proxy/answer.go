package proxy

import (
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// fallback is a failed answer from a handler, kept in case the later attempts say less.
type fallback struct {
	response *fasthttp.Response
	provider string
	// doubted is set if the last attempt's answer is a refusal that may be the platform's.
	doubted bool
}

func (f *fallback) keep(resp *fasthttp.Response, from string) {
	if f.response == nil || resp.StatusCode() >= fasthttp.StatusInternalServerError {
		f.response, f.provider = new(fasthttp.Response), from
		resp.CopyTo(f.response)
	}
}

// beats reports whether it says more than the last attempt's result. A doubted
// refusal must not hide a handler's error, or that the call may have run elsewhere.
func (f *fallback) beats(last remote.Result) bool {
	return f.response != nil && (last.NotRun || f.response.StatusCode() >= fasthttp.StatusInternalServerError && (last.Err != nil || f.doubted))
}

// weigh notes what an attempt means for the caller's answer. Its status is 0 if it has no response.
func (c *call) weigh(a dispatch.Attempt, o dispatch.Outcome, status int, answer bool, resp *fasthttp.Response) {
	from, ran := c.table.upstreams[a.Provider].Name, !o.NotRun && a.Reason != dispatch.WarmUp
	c.mayHaveRun = c.mayHaveRun || ran
	switch {
	case answer:
		c.provider, c.attempts, c.fallback.doubted = from, c.dispatch.Attempts, o.Failed && status/100 != 5 && status != 0
	case ran && status != 0 && c.provider == "":
		c.fallback.keep(resp, from)
	}
}

// conclude returns what attempt does, given the result of the attempt that ended the call.
func (c *call) conclude(result remote.Result, resp *fasthttp.Response) (verdict, error) {
	switch {
	case c.fallback.beats(result) && c.ctx.Err() == nil:
		c.fallback.response.CopyTo(resp)
		c.provider = c.fallback.provider
	case result.Err != nil:
		return c.verdict, &Error{Status: statusOf(result, c.mayHaveRun), NotRun: !c.mayHaveRun, Provider: c.provider, Err: result.Err}
	}
	return c.verdict, nil
}
