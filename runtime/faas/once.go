package faas

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"
)

// maxConflicts bounds how often one call starts over before it answers 503.
const maxConflicts = 12

// The first byte of a stored output says what follows, and so is its format version.
const (
	storedBody = 'B'
	storedSkip = 'S'
)

// once gives run one effect, however often its event is delivered: its output and
// the state that it changed commit together, and a duplicate replays that output.
func (c *call) once(ctx context.Context, run func() ([]byte, error)) ([]byte, error) {
	store := c.instance.env.Entities
	if store == nil || c.key == "" && c.scope.Entity == "" {
		return run()
	}
	// A call without a key still needs one, to recognise its own commit when
	// the store's answer is lost.
	key := cmp.Or(c.key, c.id())
	for conflicts := range maxConflicts {
		snapshot, err := store.Load(ctx, c.scope, key)
		if err != nil {
			return nil, fmt.Errorf("loading state: %w", err)
		}
		if err := c.loadRecord(snapshot.State); err != nil {
			return nil, err
		}
		if snapshot.Output != nil {
			c.replayed = true
			return openOutput(snapshot.Output)
		}

		body, err := run()
		switch {
		case err == nil:
			snapshot.Output = append([]byte{storedBody}, body...)
		case errors.Is(err, ErrSkip):
			snapshot.Output = []byte{storedSkip}
		default:
			return nil, err
		}
		if snapshot.State, err = c.changedRecord(); err != nil {
			return nil, err
		}
		if snapshot.State != nil || c.key != "" {
			err = store.Commit(ctx, c.scope, key, snapshot)
		}
		if err == nil {
			return openOutput(snapshot.Output)
		} else if !errors.Is(err, ErrConflict) {
			return nil, fmt.Errorf("storing state: %w", err)
		}
		select { // rivals that all start over at once would collide again
		case <-time.After(rand.N(time.Millisecond << min(conflicts, 7))):
		case <-ctx.Done():
			return nil, fmt.Errorf("storing state: %w", ctx.Err())
		}
	}
	return nil, fmt.Errorf("storing state: %w, %d times in a row", ErrConflict, maxConflicts)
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
