package faas

import (
	"bytes"
	"context"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const recordVersion = 1

var (
	errNoStore        = errors.New("no Redis is configured; set state.redis or PIPIT_STATE_REDIS")
	errOutsideHandler = errors.New("state is available only inside a handler; test it with faastest")
)

// record is what is stored for one function and entity.
type record struct {
	Version    int          `json:"version"`
	LastResult ngsild.Stamp `json:"lastResult,omitzero"`
	// LastInput is the stamp of the entity that LastResult was made from.
	LastInput ngsild.Stamp               `json:"lastInput,omitzero"`
	States    map[string]json.RawMessage `json:"states,omitempty"`
	changed   bool
}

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

// nextStamp numbers the result of an input. Without a store each is an epoch of its
// own, which the deliveries of one event share. A result that would replace that
// of a later input gets none.
func (c *call) nextStamp(input ngsild.Stamp) (_ ngsild.Stamp, ok bool) {
	if input.Epoch == c.record.LastInput.Epoch && input.Seq < c.record.LastInput.Seq {
		return ngsild.Stamp{}, false
	}
	c.record.LastInput = input
	stamp := &c.record.LastResult
	if stamp.Epoch == "" {
		stamp.Epoch = newID()
		if c.instance.env.Entities == nil && c.key != "" {
			stamp.Epoch = digest(c.key)
		}
	}
	stamp.Seq++
	c.record.changed = true
	return *stamp, true
}

func (c *call) loadRecord(stored []byte) error {
	c.record, c.states = record{Version: recordVersion, States: map[string]json.RawMessage{}}, map[string]any{}
	if stored == nil {
		return nil
	}
	if err := json.Unmarshal(stored, &c.record); err != nil {
		return fmt.Errorf("the stored state of %s is damaged: %w", c.scope.Entity, err)
	}
	if c.record.Version != recordVersion {
		return fmt.Errorf("the stored state of %s has format version %d and this runtime reads %d; update the function", c.scope.Entity, c.record.Version, recordVersion)
	}
	return nil
}

func (c *call) usedState() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.states) > 0
}

// changedRecord returns the record to store, or nil if the call changed nothing.
func (c *call) changedRecord() ([]byte, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for function, state := range c.states {
		encoded, err := json.Marshal(state)
		if err != nil {
			return nil, Permanent(fmt.Errorf("the handler's state cannot be stored: %w", err))
		}
		if !bytes.Equal(encoded, c.record.States[function]) {
			c.record.States[function], c.record.changed = encoded, true
		}
	}
	if !c.record.changed {
		return nil, nil
	}
	return json.Marshal(c.record)
}
