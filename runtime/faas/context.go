package faas

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// call is one invocation, or an instance's start (number 0).
type call struct {
	instance      *instance
	number        uint64
	ctx           deadline
	body          []byte
	scope         host.Scope
	key, stateKey string
	trigger       *Trigger
	run           *host.Run
	span          trace.Span
	report        host.StepReport
	drafts        []string // the keys of those that it has written

	replayed bool
	mu       sync.Mutex // a handler may call State from several goroutines
	loaded   *loaded    // nil until the store has been asked
	record   record
	states   map[string]any // what State has handed out, by function name
}

type (
	callKey     struct{}
	functionKey struct{}
)

func (c *call) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, callKey{}, c)
}

// withFunction says which member of a bundle is running.
func withFunction(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, functionKey{}, name)
}

// current returns the call and the name of the running function, or nil outside a handler.
func current(ctx context.Context) (*call, string) {
	c, ok := ctx.Value(callKey{}).(*call)
	if !ok {
		return nil, ""
	}
	if name, ok := ctx.Value(functionKey{}).(string); ok {
		return c, name
	}
	return c, c.scope.Function
}

func (c *call) id() string { return c.instance.id + "-" + strconv.FormatUint(c.number, 10) }

func (c *call) logger(function string) *slog.Logger {
	logger := c.instance.env.Logger.With("function", function, "invocation", c.id(), c.span.Attr())
	if c.scope.Entity != "" {
		logger = logger.With("entity", c.scope.Entity)
	}
	if c.run != nil {
		logger = logger.With("run", c.run.ID)
	}
	return logger
}

// Invocation describes the running call. Its deadline is the context's.
type Invocation struct {
	// ID is new for each delivery, and is in every line of its log.
	ID string
	// IdempotencyKey is the same for each delivery of an event. Pass it on with
	// effects outside Pipit, such as webhooks, which may happen more than once.
	IdempotencyKey string
	Tenant, Entity string
	// Trigger is nil for an HTTP request.
	Trigger *Trigger
	// Run is the id of the workflow's run, if the call is a step of one.
	Run string
	// Traceparent is the call's place in a W3C trace, or "". Send it as the header of that name
	// to have a service that the handler calls join the trace.
	Traceparent string
}

// Trigger describes an event from one of the platform's own triggers, or the bridge's reminder.
type Trigger struct {
	// Kind is the platform's word, such as cron, mqtt or kafka-cluster, or else reminder, and Name the trigger's.
	Kind string `json:"kind"`
	Name string `json:"name,omitempty"`
	// ID is the platform's id of the event.
	ID    string `json:"id,omitempty"`
	Topic string `json:"topic,omitempty"`
	// Partition and Offset are the place in a stream, and zero for other events.
	Partition int   `json:"partition,omitempty"`
	Offset    int64 `json:"offset,omitempty"`
	// Time is the message's, or else that of its arrival.
	Time time.Time `json:"time"`
	// Headers are the message's own, which may be binary.
	Headers map[string][]byte `json:"headers,omitempty"`
}

// Info describes the call that ctx belongs to. Outside a handler it is zero.
func Info(ctx context.Context) Invocation {
	c, _ := current(ctx)
	if c == nil {
		return Invocation{}
	}
	return Invocation{ID: c.id(), IdempotencyKey: c.key, Tenant: c.scope.Tenant, Entity: c.scope.Entity, Trigger: c.trigger, Run: c.runID(), Traceparent: c.span.String()}
}

// Logger returns a logger that names the function, the invocation, the entity and the trace.
func Logger(ctx context.Context) *slog.Logger {
	c, function := current(ctx)
	if c == nil {
		return slog.Default()
	}
	return c.logger(function)
}

// Broker returns the client of the call's tenant. With no broker configured it
// is nil, and its methods return [ngsild.ErrNoBroker].
func Broker(ctx context.Context) *ngsild.Client {
	c, _ := current(ctx)
	if c == nil {
		return nil
	}
	return c.instance.env.Broker.WithTenant(c.scope.Tenant)
}
