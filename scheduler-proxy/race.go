package proxy

import (
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/scheduler-proxy/internal/dispatch"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// race is a call with several attempts under way. Those that lose are left to finish,
// as a platform would run them anyway, and their times are what the proxy learns from.
type race struct {
	*call
	running  int
	finished chan finish
}

type finish struct {
	attempt
	result   remote.Result
	response *fasthttp.Response
}

// race goes on from an attempt that has started, and a scout, if any, that has not.
func (c *call) race(started, scout attempt, resp *fasthttp.Response) (verdict, error) {
	c.raced = true
	r := &race{call: c, finished: make(chan finish)}
	r.await(started)
	r.launch(scout)
	hedge := time.NewTimer(0)
	defer hedge.Stop()
	for {
		if hedge.Stop(); c.dispatch.HedgeAt != 0 {
			hedge.Reset(c.dispatch.HedgeAt - c.proxy.now())
		}
		select {
		case <-hedge.C:
			r.launch(c.hedge())
		case f := <-r.finished:
			answer, next := r.end(f)
			r.launch(next)
			if !answer {
				continue
			}
			f.response.Header.CopyTo(&resp.Header)
			resp.SetBodyRaw(f.response.Body())
			v, err := c.conclude(f.result, resp)
			go r.drain()
			return v, err
		}
	}
}

func (r *race) launch(a attempt) {
	if a.Reason != dispatch.None {
		r.start(&a)
		r.await(a)
	}
}

func (r *race) await(a attempt) {
	r.running++
	go func() {
		response := new(fasthttp.Response)
		r.finished <- finish{a, a.exchange.Finish(response), response}
	}()
}

func (r *race) end(f finish) (answer bool, next attempt) {
	r.running--
	return r.call.end(f.attempt, f.result, f.response)
}

func (r *race) drain() {
	for r.running > 0 {
		r.end(<-r.finished)
	}
}

func (c *call) hedge() (a attempt) {
	c.proxy.mu.Lock()
	defer c.proxy.mu.Unlock()
	now := c.proxy.now()
	c.review()
	a.Attempt = c.dispatch.Hedge(now)
	c.note(&a, now)
	return a
}
