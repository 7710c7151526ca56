package faas

import (
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/pipit-fn/pipit/runtime/host"
)

var (
	errNoStore        = errors.New("no Redis is configured; set state.redis or PIPIT_STATE_REDIS")
	errOutsideHandler = errors.New("state is available only inside a handler; test it with faastest")
)

// State returns what the function keeps for the call's entity: a zero T at first.
// Change it in place. If the handler succeeds or skips, the state is stored as
// JSON together with the output; if it fails, nothing is.
//
// The store is a compare-and-set. When another call has changed the state in the
// meantime, the handler runs again on the new one, so no update is lost.
func State[T any](ctx context.Context) (*T, error) {
	c, function := current(ctx)
	switch {
	case c == nil || c.number == 0:
		return nil, errOutsideHandler
	case c.instance.env.Entities == nil:
		return nil, errNoStore
	case c.scope.Entity == "":
		return nil, badInput(fmt.Errorf("this function keeps state for each entity; name one in the header %s", host.HeaderEntity))
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := c.load(ctx); err != nil {
		return nil, err
	}
	if earlier, ok := c.states[function]; ok {
		state, same := earlier.(*T)
		if !same {
			return nil, Permanent(fmt.Errorf("the state is a %T and cannot also be a %T", earlier, state))
		}
		return state, nil
	}
	state := new(T)
	if hidden[T]() {
		return nil, Permanent(fmt.Errorf("%T has no exported field, so nothing of it would be stored", *state))
	}
	if stored := c.record.States[function]; stored != nil {
		if err := json.Unmarshal(stored, state); err != nil {
			return nil, fmt.Errorf("the stored state of %s does not fit %T: %w", c.scope.Entity, *state, err)
		}
	}
	c.states[function] = state
	return state, nil
}

// hidden reports whether T is a struct whose fields JSON would all leave out.
func hidden[T any]() bool {
	switch any(new(T)).(type) {
	case json.Marshaler, encoding.TextMarshaler:
		return false
	}
	t := reflect.TypeFor[T]()
	return t.Kind() == reflect.Struct && t.NumField() > 0 && !slices.ContainsFunc(reflect.VisibleFields(t), reflect.StructField.IsExported)
}

func (c *call) usedState() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.states) > 0
}
