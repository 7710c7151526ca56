package workload

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
)

type process struct {
	Service
	settings
	started, stopping atomic.Bool
	inFlight          atomic.Int64
	meter             meter
}

// run serves until ctx ends or the start fails.
func (p *process) run(ctx context.Context, serve func(context.Context) error) error {
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	failed := make(chan error, 1)
	go func() {
		defer stop()
		if p.Start != nil {
			if err := p.Start(ctx); err != nil {
				failed <- err
				return
			}
		}
		p.started.Store(true)
		select {
		case <-ctx.Done():
			p.stopping.Store(true)
			time.Sleep(p.linger) // the platform still sends calls until it has noticed
		case <-serving.Done():
		}
	}()
	defer context.AfterFunc(ctx, func() {
		if !p.started.Load() {
			stop() // a start hook may ignore its context
		}
	})()

	err := serve(serving)
	select {
	case startErr := <-failed:
		if ctx.Err() == nil {
			err = errors.Join(startErr, err)
		}
	default:
	}
	return err
}

func (p *process) serveHTTP(ctx context.Context, listener net.Listener) error {
	watched := watch(listener, p.timeout)
	defer watched.stop()
	server := p.server
	server.Admit = p.Admit
	server.Handler = func(rc *fasthttp.RequestCtx) {
		c := rc.Conn().(*conn)
		c.begin()
		defer c.end()
		p.handle(c.ctx, rc)
		if p.stopping.Load() {
			rc.SetConnectionClose() // so that the caller's next one goes to another replica
		}
	}
	return server.Serve(ctx, watched)
}

func (p *process) handle(ctx context.Context, rc *fasthttp.RequestCtx) {
	switch string(rc.Path()) {
	case "/_/health":
		rc.SetBodyString("OK")
	case "/_/ready":
		p.ready(rc)
	case "/_/metrics":
		if p.Admit == nil || p.Admit(rc) {
			p.metrics(rc)
		}
	default:
		p.call(ctx, rc)
	}
}

func (p *process) ready(rc *fasthttp.RequestCtx) {
	rc.Response.Header.Set(HeaderName, p.Name)
	rc.Response.Header.Set(HeaderKind, string(p.Kind))
	rc.Response.Header.Set(host.HeaderTimeout, strconv.FormatInt(p.timeout.Milliseconds(), 10))
	switch {
	case !p.started.Load():
		Fail(rc, fasthttp.StatusServiceUnavailable, "the function has not started")
	case p.stopping.Load():
		Fail(rc, fasthttp.StatusServiceUnavailable, "the function is stopping")
	case p.maxInFlight > 0 && p.inFlight.Load() >= p.maxInFlight:
		p.refuse(rc)
	default:
		rc.SetBodyString("OK")
	}
}

func (p *process) call(ctx context.Context, rc *fasthttp.RequestCtx) {
	began := time.Since(startedAt)
	defer p.inFlight.Add(-1)
	if n := p.inFlight.Add(1); p.maxInFlight > 0 && n > p.maxInFlight {
		p.refuse(rc)
	} else {
		p.Handle(ctx, rc)
	}
	p.meter.count(rc.Response.StatusCode(), time.Since(startedAt)-began)
}

func (p *process) refuse(rc *fasthttp.RequestCtx) {
	rc.Response.Header.Set(host.HeaderNotRun, "true")
	Fail(rc, fasthttp.StatusTooManyRequests, fmt.Sprintf("the function is serving its limit of %d calls (max_inflight)", p.maxInFlight))
}
