package host

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Env is what a host gives to an [Instance]. Package faasenv builds one; a
// handler never sees it. All fields are optional, but an instance does not
// start without what its kind of function needs.
type Env struct {
	Broker *ngsild.Client
	// Entities keeps faas.State, and the outputs that duplicates replay.
	Entities EntityStore
	Steps    StepStore
	Logger   *slog.Logger
	// Tracer gives each call a span. Without one, a caller's trace is still logged and passed on.
	Tracer *trace.Tracer
	// Setting returns a function's setting, or "".
	Setting func(function, name string) string
	// Timeout bounds a call. The default is 30 seconds; a caller can shorten it.
	Timeout time.Duration
}

// ErrConflict is how an [EntityStore] refuses a commit. The call then starts over.
var ErrConflict = errors.New("another call committed first")

// EntityStore keeps state and outputs for each [Scope], as opaque bytes.
type EntityStore interface {
	// Load reads the scope's state and any output committed under key, as of one moment.
	Load(ctx context.Context, scope Scope, key string) (Snapshot, error)
	// Commit stores next.Output under key and, unless it is nil, next.State, or
	// neither. It returns [ErrConflict] if key has an output, or if there is
	// state to store and the scope is no longer at next.Version.
	Commit(ctx context.Context, scope Scope, key string, next Snapshot) error
}

// Scope says whose state is meant. Entity is empty for a call that names none;
// such a call has an output but no state.
type Scope struct{ Function, Tenant, Entity string }

// Snapshot is a scope as one call sees it. State and Output are nil when absent.
type Snapshot struct {
	// Version counts the commits that stored state.
	Version       int64
	State, Output []byte
}

// StepStore keeps the Skylark state that passes between steps.
type StepStore interface {
	// Read returns an input for each member: from a bundle, the output of the
	// function so named ("" is the bundle's own); from atomic state, its one value.
	Read(ctx context.Context, source StepSource, members []string) ([]StepInput, error)
	// Write stores an output.
	Write(ctx context.Context, output StepOutput) (StepReceipt, error)
	// Publish gives a draft that function wrote its final key, and returns that.
	// It changes nothing if key is final, or the draft has been published.
	Publish(ctx context.Context, function, key string) (string, error)
	// Discard deletes a draft that will never be published.
	Discard(ctx context.Context, key string) error
}

// StepSource is the state that a step reads.
type StepSource struct {
	Key string
	// Run is nil outside a workflow.
	Run *Run
}

// ErrUnreadable marks a failure of [StepStore.Read] that lies with the state or its node, not with the reader's choice of members.
var ErrUnreadable = errors.New("reading the input state")

// StepInput is a value, or the news that the step that would have written it skipped.
type StepInput struct {
	Value   []byte
	Skipped bool
	// Storage is the address of the node that it came from, and Local says that this is the reader's.
	Storage string
	Local   bool
}

// StepReceipt says where an output was stored.
type StepReceipt struct {
	Key string
	// Host is the node that the election chose for the next step, if any.
	Host string
	// Notes say what did not go as asked.
	Notes []string
	// Strays is set if a write that failed may have arrived all the same.
	Strays bool
}

// StepOutput is a step's atomic Value or, if Members is not nil, a bundle's
// values by function name.
type StepOutput struct {
	Function string
	// Run, or else InputKey, names the run. Without either, outputs of the same non-empty
	// Origin share a new run, so that a repeated first step leaves nothing behind.
	Run              *Run
	InputKey, Origin string
	// Draft keeps the output under a key of its own until it is published.
	Draft   bool
	Value   []byte
	Members map[string][]byte
	// Skipped names the members that a bundle lacks because their steps skipped.
	Skipped []string
}
