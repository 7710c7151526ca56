package dev

import (
	"context"
	secret "crypto/rand"
	"math/rand/v2"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/functions/wildfire/preprocess"
	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// site is a kind of provider. The round trips are those of Scherer's experiments.
type site struct {
	name                        string
	nearest, farthest, keepWarm time.Duration
}

var sites = []site{
	{"edge", 5 * time.Millisecond, 15 * time.Millisecond, 8 * time.Second},
	{"private", 16 * time.Millisecond, 25 * time.Millisecond, 30 * time.Second},
	{"public", 25 * time.Millisecond, 40 * time.Millisecond, time.Minute},
}

// healthPath is how the proxy warms a function. It is no call.
const healthPath = "_/health"

// coldStart draws from a normal distribution, kept within 300 to 500 ms.
func coldStart() time.Duration {
	return time.Duration(min(max(400+33*rand.NormFloat64(), 300), 500) * float64(time.Millisecond))
}

func (s *stack) startProviders(ctx context.Context) error {
	env, closeEnv, err := s.Config.FunctionConfig(s.Logger).Open()
	if err != nil {
		return err
	}
	s.parts.finally(closeEnv)
	env.Tracer = s.tracer
	if err := s.tryFunctions(ctx, env); err != nil {
		return err
	}
	env.Setting = s.Config.Setting
	s.Config.Providers = nil
	for _, site := range sites {
		p := &emulated{site: site, env: env, stack: s, token: secret.Text(), sandboxes: map[string]*sandbox{}}
		address, err := s.parts.serve(func(ctx context.Context, l net.Listener) error { return workload.Serve(ctx, l, p.handle, time.Minute) })
		if err != nil {
			return err
		}
		s.Config.Providers = append(s.Config.Providers, provider.Config{
			Name: site.name, Kind: provider.OpenFaaS, URL: "http://" + address, KeepWarm: site.keepWarm, Edge: site.name == "edge",
			Auth: provider.Auth{Token: p.token},
		})
	}
	return nil
}

// emulated is a provider that runs the real functions behind an emulated link and emulated cold starts.
type emulated struct {
	site
	env   host.Env
	stack *stack
	// token keeps its port for the proxy alone.
	token string

	mu        sync.Mutex
	sandboxes map[string]*sandbox
}

type sandbox struct {
	handle          fasthttp.RequestHandler
	readyAt, usedAt time.Time
}

// exchange is a call and its answer, valid only while it is being looked at.
type exchange struct {
	provider, function string
	request            *fasthttp.Request
	response           *fasthttp.Response
}

func (p *emulated) handle(rc *fasthttp.RequestCtx) {
	if !listen.AdmitFast(rc, p.token) {
		return
	}
	// The whole round trip comes first, so that the time to the write-back includes it.
	time.Sleep(p.nearest + rand.N(p.farthest-p.nearest))
	name, path, _ := strings.Cut(strings.TrimPrefix(string(rc.Path()), "/function/"), "/")
	s, x := p.stack, exchange{p.name, name, &rc.Request, &rc.Response}
	if !p.obeyLab(rc) {
		return
	}
	if name == preprocess.Name && len(rc.Request.Body()) > 0 {
		s.console.KeepImage(rc.Request.Body())
	}
	if s.workbench.serves(name) { // it is one process for all providers, and never cold
		if path == healthPath {
			return
		}
		s.workbench.handle(rc, path)
		s.observer.answered(x, describe(s.workbench.kind, p.env.Steps, x))
		if prebuilt[name] != nil {
			s.observer.served(x)
		}
		return
	}
	if prebuilt[name] == nil {
		workload.Fail(rc, fasthttp.StatusNotFound, "no function is named "+name+"; pipit dev runs "+s.running())
		return
	}
	box := p.sandbox(name)
	wait := time.Until(box.readyAt)
	time.Sleep(wait)
	if path == healthPath {
		return
	}
	box.handle(rc)
	if wait > 0 { // the instance does not know of the emulated start
		rc.Response.Header.Set(host.HeaderCold, "true")
	}
	s.observer.served(x)
}

// obeyLab delays a call, or else refuses it and returns false. A provider that has been stopped is cold when it is back.
func (p *emulated) obeyLab(rc *fasthttp.RequestCtx) bool {
	switch p.stack.lab.provider(p.name) {
	case console.Slow:
		time.Sleep(slowdown)
	case console.Stopped:
		p.mu.Lock()
		defer p.mu.Unlock()
		clear(p.sandboxes)
		rc.Response.Header.Set(host.HeaderNotRun, "true")
		workload.Fail(rc, fasthttp.StatusServiceUnavailable, "the provider "+p.name+" has been stopped from the console")
		return false
	}
	return true
}

// sandbox returns the function's sandbox, starting a new one if it has been idle too long.
func (p *emulated) sandbox(name string) sandbox {
	p.mu.Lock()
	defer p.mu.Unlock()
	now, box := time.Now(), p.sandboxes[name]
	if box == nil || now.Sub(box.usedAt) > p.keepWarm {
		env := p.env
		env.Tracer = env.Tracer.Named(name)
		box = &sandbox{handle: workload.Handler(prebuilt[name]().Instance(env)), readyAt: now.Add(coldStart())}
		p.sandboxes[name] = box
	}
	box.usedAt = now
	return *box
}
