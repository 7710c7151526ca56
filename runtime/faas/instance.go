package faas

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/internal/batch"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	defaultTimeout = 30 * time.Second
	// maxHeader bounds the header values that become part of stored keys.
	maxHeader = 2048
)

// instance is a [host.Instance].
type instance struct {
	fn  *Function
	env host.Env
	id  string

	results *batch.Sender[*resultWrite]

	starting chan struct{} // held while the start hooks run
	started  int           // hooks that have succeeded, guarded by starting
	ready    atomic.Bool
	calls    atomic.Uint64
}

// Instance is for hosts. It returns a copy of the function that has not started yet.
func (f *Function) Instance(env host.Env) host.Instance {
	env.Logger = cmp.Or(env.Logger, slog.Default())
	env.Timeout = cmp.Or(env.Timeout, defaultTimeout)
	return &instance{fn: f, env: env, id: newID(), results: newResultWriter(), starting: make(chan struct{}, 1)}
}

func newID() string { return strings.ToLower(rand.Text()[:16]) }

func (in *instance) Kind() host.Kind { return in.fn.kind }

func (in *instance) Ready() bool { return in.ready.Load() }

func (in *instance) Start(ctx context.Context) (err error) {
	select {
	case in.starting <- struct{}{}:
		defer func() { <-in.starting }()
	case <-ctx.Done():
		return fmt.Errorf("function %s is still starting: %w", in.fn.name, ctx.Err())
	}
	switch {
	case in.fn.kind == host.KindEntity && in.env.Broker == nil:
		return fmt.Errorf("function %s writes its results to a broker, but %w", in.fn.name, ngsild.ErrNoBroker)
	case (in.fn.kind == host.KindStep || in.fn.asStep != nil) && in.env.Steps == nil:
		return fmt.Errorf("function %s stores its output, but %w", in.fn.name, errNoStore)
	}
	ctx, cancel := context.WithCancel(ctx) // so that it ends at the same point on every host
	defer cancel()
	c := &call{instance: in, scope: host.Scope{Function: in.fn.name}}
	defer c.recoverTo(&err)
	for _, hook := range in.fn.starts[in.started:] {
		if err := hook.run(withFunction(c.attach(ctx), hook.function)); err != nil {
			// Only the text is kept: a failed start is retried, whatever its kind.
			return fmt.Errorf("starting function %s: %s", hook.function, err.Error())
		}
		in.started++
	}
	in.ready.Store(true)
	return nil
}

func (in *instance) Invoke(ctx context.Context, req host.Request) host.Response {
	c := &call{instance: in, number: in.calls.Add(1), body: req.Body, scope: host.Scope{Function: in.fn.name}}
	resp := host.Response{Status: http.StatusOK, Instance: in.id}
	resp.Cold = c.number == 1 || !in.Ready()

	timeout, err := c.readHeaders(req.Header)
	c.span = in.env.Tracer.Start(c.span.Context, trace.Server, "serve", in.fn.name)
	began := time.Now()
	c.ctx = deadline{parent: ctx, call: c, at: began.Add(timeout)}
	defer c.ctx.end()
	if ctx = &c.ctx; err == nil && !in.Ready() {
		err = in.Start(ctx)
		began = time.Now()
	}
	if err == nil {
		resp.Body, err = c.serve(ctx)
		resp.Duration, resp.Replayed = time.Since(began), c.replayed
	}
	if c.run != nil && c.function().kind == host.KindStep {
		resp.Step = new(c.report)
	}
	if err == nil {
		if resp.ContentType = c.function().contentType; c.report.Inline {
			resp.ContentType = contentBytes
		}
		c.endSpan(&resp, nil)
		return resp
	}
	resp.Status, resp.Body = statusOf(err), nil
	if resp.Status != http.StatusNoContent {
		Logger(ctx).Warn("call failed", "status", resp.Status, "error", err)
		resp.ContentType = contentJSON
		resp.Body, _ = json.Marshal(map[string]string{"error": err.Error()}) // strings always encode
	}
	c.endSpan(&resp, err)
	return resp
}

// readHeaders fills in c and returns how long it may run.
func (c *call) readHeaders(header func(string) string) (time.Duration, error) {
	timeout := c.instance.env.Timeout
	if header == nil {
		return timeout, nil
	}
	var err error
	read := func(name string) string {
		value := header(name)
		if len(value) > maxHeader {
			err = badInput(fmt.Errorf("the header %s is over %d bytes", name, maxHeader))
			return ""
		}
		return value
	}
	c.span.Context = trace.Parse(header(trace.Header))
	c.key, c.stateKey = read(host.HeaderIdempotencyKey), read(host.HeaderStateKey)
	c.scope.Tenant, c.scope.Entity = read(host.HeaderTenant), read(host.HeaderEntity)
	if text := header(host.HeaderTrigger); text != "" {
		c.trigger = new(Trigger)
		if parseErr := json.Unmarshal([]byte(text), c.trigger); parseErr != nil {
			return timeout, badInput(fmt.Errorf("the header %s does not describe a trigger: %w", host.HeaderTrigger, parseErr))
		}
	}
	if text := header(host.HeaderRun); text != "" {
		if runErr := c.join(text); runErr != nil {
			return timeout, runErr
		}
	}
	if text := read(host.HeaderTimeout); text != "" {
		ms, parseErr := strconv.ParseUint(text, 10, 32)
		if parseErr != nil || ms == 0 {
			return timeout, badInput(fmt.Errorf("the header %s is %q; want a positive whole number", host.HeaderTimeout, text))
		}
		timeout = min(timeout, time.Duration(ms)*time.Millisecond)
	}
	return timeout, err
}

func (c *call) serve(ctx context.Context) (body []byte, err error) {
	defer c.recoverTo(&err)
	return c.function().serve(ctx, c)
}

// recoverTo turns a panic into an error. Its text may hold anything, so it stays in the log.
func (c *call) recoverTo(err *error) {
	if cause := recover(); cause != nil {
		c.logger(c.scope.Function).Error("handler panicked", "panic", cause, "stack", string(debug.Stack()))
		*err = &statusError{http.StatusInternalServerError, errors.New("the handler panicked; its log has the cause, under invocation " + c.id())}
	}
}
