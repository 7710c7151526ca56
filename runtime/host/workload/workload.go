// Package workload is the process that a platform runs. It meets OpenFaaS's
// workload contract without a watchdog, and it is the child of the Nuclio shim and
// of pipit dev. Hosts use it; handlers do not.
package workload

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/frames"
	"github.com/pipit-fn/pipit/runtime/host/logs"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// The headers with which /_/ready says what it serves. It gives the longest call
// in [host.HeaderTimeout].
const (
	HeaderName = "X-Pipit-Function"
	HeaderKind = "X-Pipit-Kind"
)

// Service is what a process serves.
type Service struct {
	Name string
	Kind host.Kind
	// Start, if set, gates readiness. Calls are not held back for it.
	Start func(context.Context) error
	// Handle serves every path but the probes' and /_/metrics. The context ends if the caller hangs up.
	Handle func(context.Context, *fasthttp.RequestCtx)
	// Admit is as for a [Server], and also guards /_/metrics.
	Admit func(*fasthttp.RequestCtx) bool
	// Close, if set, runs after the last call.
	Close func()
	// Tracer, if set, has its spans counted in the metrics.
	Tracer *trace.Tracer
}

// Main serves what open returns, as the environment says. It returns after SIGTERM
// or SIGINT, once the calls under way have finished. If the service cannot start,
// it prints why and exits with status 1.
func Main(open func() (Service, error)) {
	if err := run(open); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(open func() (Service, error)) error {
	set, err := readSettings()
	if err = errors.Join(err, logs.SetDefault()); err != nil {
		return err
	}
	ctx, stop := untilStopped(set.supervised)
	defer stop()
	service, err := open()
	if err != nil {
		return err
	}
	if service.Close != nil {
		defer service.Close()
	}
	p := &process{Service: service, settings: set}
	if set.address == frames.FramesAddress {
		return p.run(ctx, p.serveFrames)
	} else if strings.HasPrefix(set.address, "frames-") {
		return errors.New("the shim is from a later pipit than the function's runtime; run pipit update, and build again")
	}
	network, address := "tcp", set.address
	if path, ok := strings.CutPrefix(address, "unix:"); ok {
		network, address = "unix", path
	}
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	if !set.supervised {
		slog.Info("listening", "function", service.Name, "address", listener.Addr().String())
	}
	return p.run(ctx, func(ctx context.Context) error { return p.serveHTTP(ctx, listener) })
}

func untilStopped(supervised bool) (context.Context, func()) {
	if !supervised {
		return signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	}
	// A terminal's Ctrl-C is for the supervisor, and its log may close before we do.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGPIPE)
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		stop()
		time.Sleep(time.Second) // nobody is left to take an answer
		os.Exit(1)
	}()
	return ctx, stop
}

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
