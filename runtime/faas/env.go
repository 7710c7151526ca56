package faas

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Env is what a host gives to an [Instance]. Package faasenv builds one; a
// handler never sees it. All fields are optional, but an instance does not
// start without what its kind of function needs.
type Env struct {
	Broker *ngsild.Client
	// Entities keeps [State], and the outputs that duplicates replay.
	Entities EntityStore
	Steps    StepStore
	Logger   *slog.Logger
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
	Read(ctx context.Context, key string, members []string) ([]StepInput, error)
	// Write stores an output and returns its key.
	Write(ctx context.Context, output StepOutput) (key string, err error)
	// Publish gives a draft that function wrote its final key, and returns that.
	// It changes nothing if key is final, or the draft has been published.
	Publish(ctx context.Context, function, key string) (string, error)
}

// StepInput is a value, or the news that the step that would have written it skipped.
type StepInput struct {
	Value   []byte
	Skipped bool
}

// StepOutput is a step's atomic Value or, if Members is not nil, a bundle's
// values by function name.
type StepOutput struct {
	Function string
	// InputKey names the run. Without one, outputs of the same non-empty Origin
	// share a new run, so that a repeated first step leaves nothing behind.
	InputKey, Origin string
	// Draft keeps the output under a key of its own until it is published.
	Draft   bool
	Value   []byte
	Members map[string][]byte
	// Skipped names the members that a bundle lacks because their steps skipped.
	Skipped []string
}
