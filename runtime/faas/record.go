package faas

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const recordVersion = 1

// record is what is stored for one function and entity.
type record struct {
	Version    int          `json:"version"`
	LastResult ngsild.Stamp `json:"lastResult,omitzero"`
	// LastInput is the stamp of the entity that LastResult was made from.
	LastInput ngsild.Stamp               `json:"lastInput,omitzero"`
	States    map[string]json.RawMessage `json:"states,omitempty"`
	changed   bool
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
