package faas

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
)

// maxConflicts bounds how often one call starts over before it answers 503.
const maxConflicts = 12

// The first byte of a stored output says what follows, and so is its format version.
const (
	storedBody = 'B'
	storedSkip = 'S'
	// storedStep is followed by the state that a run's step found, after its length, and then by one of the others.
	storedStep = 'R'
)

// loaded is what the store held when a call first asked.
type loaded struct {
	host.Snapshot
	err error
}

// errCommitted stops a handler whose event has an output already.
var errCommitted = errors.New("an earlier delivery of this call has been committed")

// commitKey is needed even by a call without a key, to recognise its own commit when the store's answer is lost.
func (c *call) commitKey() string { return cmp.Or(c.key, c.id()) }

// load asks the store, unless the call has done so. A handler's goroutines hold c.mu for it.
func (c *call) load(ctx context.Context) error {
	if c.loaded != nil {
		return c.loaded.err
	}
	snapshot, err := c.instance.env.Entities.Load(ctx, c.scope, c.commitKey())
	again := c.run != nil && c.run.Again
	if found, output, isStep := cutStep(snapshot.Output); isStep {
		if snapshot.Output = output; again { // or its output would show the change twice
			snapshot.State = found
		}
	}
	if err != nil {
		err = fmt.Errorf("loading state: %w", err)
	} else if err = c.loadRecord(snapshot.State); err == nil && snapshot.Output != nil && !again {
		err = errCommitted
	}
	c.loaded = &loaded{snapshot, err}
	return err
}

// interrupted returns why the handler's outcome does not count, even if it ignored the error from [State].
func (c *call) interrupted() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.loaded == nil {
		return nil
	}
	return c.loaded.err
}

// once gives run one effect, however often its event is delivered: its output and
// the state that it changed commit together, and a duplicate replays that output.
func (c *call) once(ctx context.Context, run func() ([]byte, error)) ([]byte, error) {
	if c.instance.env.Entities == nil || c.key == "" && c.scope.Entity == "" {
		return run()
	}
	for conflicts := range maxConflicts {
		body, err := c.try(ctx, run)
		if !errors.Is(err, errLostRace) {
			return body, err
		}
		select { // rivals that all start over at once would collide again
		case <-time.After(rand.N(time.Millisecond << min(conflicts, 7))):
		case <-ctx.Done():
			return nil, fmt.Errorf("storing state: %w", ctx.Err())
		}
	}
	return nil, fmt.Errorf("storing state: %w, %d times in a row", host.ErrConflict, maxConflicts)
}

var errLostRace = errors.New("start over")

func (c *call) try(ctx context.Context, run func() ([]byte, error)) (body []byte, err error) {
	// A workflow records its steps itself. So they go to the entity's home, which may be far, only for its state.
	if c.loaded, c.states = nil, nil; c.run != nil || c.load(ctx) == nil {
		body, err = run()
	}
	switch cause := c.interrupted(); {
	case errors.Is(cause, errCommitted):
		c.replayed = true
		return openOutput(c.loaded.Output)
	case cause != nil:
		return nil, cause
	case c.loaded == nil, c.loaded.Output != nil, err != nil && !errors.Is(err, ErrSkip):
		return body, err
	}
	next := c.loaded.Snapshot
	if next.Output = append([]byte{storedBody}, body...); err != nil {
		next.Output = []byte{storedSkip}
	}
	output := next.Output
	if c.run != nil {
		next.Output = slices.Concat(binary.BigEndian.AppendUint32([]byte{storedStep}, uint32(len(next.State))), next.State, output)
	}
	if next.State, err = c.changedRecord(); err != nil {
		return nil, err
	}
	if next.State != nil || c.key != "" {
		err = c.instance.env.Entities.Commit(ctx, c.scope, c.commitKey(), next)
	}
	if errors.Is(err, host.ErrConflict) {
		return nil, errLostRace
	} else if err != nil {
		return nil, fmt.Errorf("storing state: %w", err)
	}
	return openOutput(output)
}

// cutStep divides the stored output of a run's step. The state that it found is nil if there was none.
func cutStep(stored []byte) (found, output []byte, isStep bool) {
	const head = 5
	if len(stored) < head || stored[0] != storedStep {
		return nil, nil, false
	}
	size, rest := binary.BigEndian.Uint32(stored[1:]), stored[head:]
	if size == 0 {
		return nil, rest, true
	} else if uint64(size) > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:size], rest[size:], true
}

func openOutput(stored []byte) ([]byte, error) {
	switch {
	case len(stored) > 0 && stored[0] == storedBody:
		return stored[1:], nil
	case len(stored) == 1 && stored[0] == storedSkip:
		return nil, ErrSkip
	}
	return nil, errors.New("the stored output has a format that this runtime does not read; update the function")
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:12])
}
