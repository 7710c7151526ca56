package proxy

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/learn"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// headerLoadLasts is how long a CPU load from a response's header counts.
const headerLoadLasts = 5 * time.Second

// call is one on its way through the proxy. One goroutine at a time uses it.
type call struct {
	proxy   *Proxy
	ctx     context.Context
	request remote.Request
	// exclusive is set if two attempts must not run at once.
	exclusive bool
	// raced is set if attempts may outlast the answer. The request's body is then theirs.
	raced bool
	// step is set for a workflow's.
	step *flow.Call
	// trace is the caller's span, and then the call's. If that is exported, traced is set.
	trace  trace.Context
	traced bool

	table    *table
	route    *route
	dispatch dispatch.Call
	began    time.Duration
	lesson   *learn.Lesson
	fallback fallback
	verdict
}

// verdict is what the caller is told, besides the provider's response.
type verdict struct {
	number   uint64
	provider string
	attempts int
	// mayHaveRun is set if any attempt can have reached the handler.
	mayHaveRun bool
}

// attempt is one that has been decided on.
type attempt struct {
	dispatch.Attempt
	// entry is its number in the journal.
	entry    uint64
	began    time.Duration
	exchange *remote.Exchange
	span     trace.Span
}

var calls = sync.Pool{New: func() any { return new(call) }}

func (p *Proxy) newCall(ctx context.Context) *call {
	c := calls.Get().(*call)
	*c = call{proxy: p, ctx: ctx, request: c.request}
	return c
}

// release returns the call to the pool, unless attempts may still be using it.
func (c *call) release() {
	if !c.raced {
		c.request.Body = nil
		*c = call{request: c.request}
		calls.Put(c)
	}
}

var headerEntity, headerStateKey = []byte(host.HeaderEntity), []byte(host.HeaderStateKey)

// addHeader copies one of the caller's. A call about an entity or a step's state is never
// raced: its result has one writer, and a late duplicate could overwrite a newer one.
func (c *call) addHeader(name, value []byte) error {
	if len(name) == len(headerTrace) && bytes.EqualFold(name, headerTrace) {
		c.trace = trace.Parse(string(value))
		return nil
	}
	c.exclusive = c.exclusive || bytes.EqualFold(name, headerEntity) || bytes.EqualFold(name, headerStateKey)
	return c.request.AddHeader(name, value)
}

// attempt fills in resp, or returns an [*Error]. A timeout of 0 is the function's.
func (c *call) attempt(function string, timeout time.Duration, resp *fasthttp.Response) (verdict, error) {
	a, scout, err := c.begin(function, timeout)
	if err != nil {
		return c.verdict, err
	}
	// Most calls need no other goroutine.
	for {
		c.start(&a)
		if hedgeAt := c.dispatch.HedgeAt; scout.Reason != dispatch.None || hedgeAt != 0 && (!a.exchange.Wait(c.proxy.began.Add(hedgeAt)) || !a.exchange.Whole()) {
			return c.race(a, scout, resp)
		}
		result := a.exchange.Finish(resp)
		answer, next := c.end(a, result, resp)
		if answer {
			return c.conclude(result, resp)
		}
		a = next
	}
}

func (c *call) begin(function string, timeout time.Duration) (first, scout attempt, err error) {
	p := c.proxy
	p.mu.Lock()
	defer p.mu.Unlock()
	p.calls++
	c.table, c.began, c.number = p.table.Load(), p.now(), p.calls
	c.route = c.table.route(function, p.metrics)
	r := c.route
	r.usedAt = c.began
	switch {
	case r.dispatch.Allowed == 0:
		err = c.refuse(fasthttp.StatusNotFound, "no provider has a URL for the function "+r.Name)
	case p.inFlight >= c.table.MaxInFlight:
		err = c.refuse(fasthttp.StatusTooManyRequests, fmt.Sprintf("the proxy is serving its limit of %d calls (proxy.maxInFlight)", p.inFlight))
	}
	if err != nil {
		return first, scout, err
	}
	traits := dispatch.Traits{Avoid: r.avoid, Exclusive: c.exclusive || r.OneAtATime}
	if c.step != nil {
		c.describeStep(&traits)
	}
	limit := r.Timeout + traits.Grace
	traits.Deadline = c.began + min(cmp.Or(timeout, limit), limit)
	c.dispatch, first.Attempt, scout.Attempt = r.dispatch.Begin(c.began, traits)
	if r.avoid = 0; first.Reason == dispatch.None {
		return first, scout, c.refuse(fasthttp.StatusTooManyRequests, "every provider of "+r.Name+" is at its maxInFlight, or has a queue that would outlast the call")
	}
	if p.inFlight++; c.table.learner != nil && c.step == nil { // a step's time is mostly its state's
		c.lesson = c.table.learner.Begin(r.Name, &c.table.site.Situation, first.Provider)
	}
	c.note(&first, c.began)
	c.note(&scout, c.began)
	return first, scout, nil
}

func (c *call) refuse(status int, cause string) error {
	c.route.metrics.calls[outcomeRefused].Inc()
	return &Error{Status: status, NotRun: true, Err: errors.New(cause)}
}

// note follows each decision, under the lock.
func (c *call) note(a *attempt, now time.Duration) {
	if a.Reason != dispatch.None {
		a.began, a.entry = now, c.proxy.journal.add(c, a.Attempt, now)
	}
}

func (c *call) start(a *attempt) {
	u, request := &c.table.upstreams[a.Provider], &c.request
	if a.Reason == dispatch.WarmUp {
		request = new(remote.Request)
		// The name and the path have been checked. Without a path, the function is ours.
		_ = request.Reset(c.route.Name, []byte(fasthttp.MethodGet), []byte(cmp.Or(u.client.WarmPath(), "/_/ready")), nil)
	}
	if c.traced {
		request = c.traceAttempt(a, request)
	}
	if deadline := c.proxy.began.Add(a.Deadline); a.Movable {
		a.exchange = u.client.StartMovable(c.ctx, request, deadline)
	} else {
		a.exchange = u.client.Start(c.ctx, request, deadline)
	}
}

// end notes an attempt's result, and reports whether that is the answer, or what to try next.
func (c *call) end(a attempt, result remote.Result, resp *fasthttp.Response) (answer bool, next attempt) {
	p, u, r, status := c.proxy, &c.table.upstreams[a.Provider], c.route, 0
	if result.Err == nil {
		status = resp.StatusCode()
	}
	p.mu.Lock()
	now := p.now()
	if result.CPU >= 0 {
		c.table.site.ReportCPU(now, a.Provider, result.CPU, headerLoadLasts)
	}
	c.review()
	outcome := r.judge(a.Attempt, result, status)
	if c.step != nil && status != 0 {
		c.discountState(a, now-a.began, &resp.Header, &outcome)
	}
	answer, next.Attempt = c.dispatch.End(now, a.Attempt, outcome)
	c.note(&next, now)
	kind := kindOf(outcome, status)
	p.journal.close(a.entry, kind, now-a.began)
	if answer {
		p.inFlight--
		price, cpu := c.table.site.Burden(now, a.Provider)
		c.lesson.End(now-c.began, c.dispatch.Attempts, price, cpu, outcome.Failed)
	}
	s := &r.standings[a.Provider]
	if s.failures++; !outcome.Failed {
		s.failures = 0
	}
	failures := s.failures
	p.mu.Unlock()

	c.weigh(a.Attempt, outcome, status, answer, resp)
	if u.metrics.observe(a.Reason, kind, now-a.began); c.traced {
		a.endSpan(kind, status, result.Err)
	}
	if answer {
		r.metrics.observe(kind, now-c.began)
	}
	if outcome.Failed && !outcome.Void && backoff.Notable(failures) && u.metrics.mayLog(now) {
		cause := cmp.Or(result.Err, fmt.Errorf("status %d", status))
		p.logger.Warn("provider failed", "provider", u.Name, "function", r.Name, "failures", failures, "error", cause, c.trace.Attr())
	}
	return answer, next
}

// review narrows the further attempts, under the lock, if the caller has gone or the configuration has changed.
func (c *call) review() {
	if c.ctx.Err() != nil {
		c.dispatch.Abandon()
	}
	if t := c.proxy.table.Load(); t != c.table {
		t.bar(c)
	}
}
