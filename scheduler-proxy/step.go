package proxy

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/flow"
)

// scheduler is the proxy, as its workflows use it.
type scheduler struct{ *Proxy }

func (s scheduler) Sites(function string) (sites []flow.Site) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.table.Load()
	r := t.route(function, s.metrics)
	// An election adds times, so a cost is restated as the time that would weigh as much.
	const leastWeight = 0.01
	weight := max(r.dispatch.Weights.Latency, leastWeight)
	for _, o := range r.dispatch.Observe(s.now()) {
		u := &t.upstreams[o.Provider]
		sites = append(sites, flow.Site{Provider: u.Name, Node: u.node(), CostMs: round(o.Cost / weight), Warm: isWarm(&o)})
	}
	return sites
}

func (s scheduler) Call(ctx context.Context, step flow.Call) (flow.Answer, error) {
	resp, err := s.invoke(ctx, Request{Function: step.Function, Header: step.Header, Body: step.Body}, &step)
	answer := flow.Answer{Status: resp.Status, Header: resp.Header, Body: resp.Body, Provider: resp.Provider, Attempts: resp.Attempts}
	if failure, failed := errors.AsType[*Error](err); failed {
		return answer, &flow.Error{Status: failure.Status, NotRun: failure.NotRun, Err: failure}
	}
	return answer, nil
}

// describeStep fills in the traits of a call that is a workflow's step.
func (c *call) describeStep(traits *dispatch.Traits) {
	traits.Exclusive, traits.Placed, traits.Barred = true, c.step.Placed, dispatch.All
	traits.Transfer = make([]time.Duration, len(c.table.upstreams))
	least := maxTimeout
	for i := range c.table.upstreams {
		route, found := c.routeTo(i)
		if !found {
			continue
		}
		traits.Barred &^= dispatch.Set(0).With(i)
		if traits.Transfer[i] = route.Bring + route.Onward + route.Later; route.Avoid {
			traits.Avoid = traits.Avoid.With(i)
		} else {
			least = min(least, route.Bring+route.Onward)
		}
	}
	if least < maxTimeout {
		traits.Grace = 3 * least // links are shared
	}
}

func (c *call) routeTo(provider int) (flow.Route, bool) {
	i := slices.IndexFunc(c.step.Routes, func(r flow.Route) bool { return r.Provider == c.table.upstreams[provider].Name })
	if i < 0 {
		return flow.Route{}, false
	}
	return c.step.Routes[i], true
}

// discountState keeps the state's time, and its loss, out of what is learnt of a provider.
func (c *call) discountState(a attempt, took time.Duration, header *fasthttp.ResponseHeader, o *dispatch.Outcome) {
	var report host.StepReport
	if json.Unmarshal(header.Peek(host.HeaderStep), &report) != nil {
		return
	}
	o.Void, o.Moved = o.Void || report.Unreadable, time.Duration((report.ReadMs+report.WriteMs)*float64(time.Millisecond))
	if route, _ := c.routeTo(a.Provider); len(c.step.Body) > 0 { // the input went with the request
		ran, _ := strconv.ParseFloat(string(header.Peek(host.HeaderDuration)), 64) // 0 if it is absent
		o.Moved += max(min(route.Bring, took-time.Duration(ran*float64(time.Millisecond))), 0)
	}
}
