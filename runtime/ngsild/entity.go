// Package ngsild is the NGSI-LD entity model and a client for a context broker.
//
// It writes only what Orion-LD, Scorpio and Stellio all accept, and reads the
// normalized, concise and key-value forms that they send. It imports only the
// standard library.
package ngsild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Entity is a thing in the broker, such as a machine or an alarm.
type Entity struct {
	ID         string
	Type       string
	Attributes map[string]Attribute
}

// ObservedAt is the latest observation time among the attributes, or zero.
func (e Entity) ObservedAt() time.Time {
	var latest time.Time
	for _, a := range e.Attributes {
		if a.ObservedAt.After(latest) {
			latest = a.ObservedAt
		}
	}
	return latest
}

// MarshalJSON writes the normalized form. It refuses an id, type, name or value that
// a broker would refuse, with a clearer message than the broker's.
func (e Entity) MarshalJSON() ([]byte, error) { return e.appendJSON(make([]byte, 0, 1024)) }

func (e Entity) appendJSON(b []byte) ([]byte, error) {
	if err := CheckID(e.ID); err != nil {
		return nil, err
	}
	if e.Type == "" {
		return nil, fmt.Errorf("entity %s has no type", e.ID)
	} else if err := checkRunes("type", e.Type, notInNames); err != nil {
		return nil, err
	}
	b = appendText(append(b, `{"id":`...), e.ID)
	b, err := appendAttributes(appendText(append(b, `,"type":`...), e.Type), e.Attributes)
	if err != nil {
		return nil, fmt.Errorf("entity %s: %w", e.ID, err)
	}
	return append(b, '}'), nil
}

// UnmarshalJSON reads any of the three forms. The system members (@context,
// scope and the broker's own timestamps) are left out, as are all types but the first.
func (e *Entity) UnmarshalJSON(data []byte) error {
	if data = bytes.Trim(data, space); !json.Valid(data) || data[0] != '{' {
		return fmt.Errorf("an entity must be a JSON object, not %s", excerpt(data))
	}
	members := readMembers(bytes.Clone(data))
	*e = Entity{Attributes: make(map[string]Attribute, len(members))}
	if e.ID, _ = readText(members["id"]); e.ID == "" {
		return errors.New(`the entity has no "id" string`)
	}
	if e.Type, _ = readText(members["type"]); e.Type == "" {
		var types []string
		if json.Unmarshal(members["type"], &types) == nil && len(types) > 0 {
			e.Type = types[0]
		}
	}
	if e.Type == "" {
		return fmt.Errorf(`entity %s has no "type" string`, e.ID)
	}
	for name, raw := range members {
		if entityMembers[name] {
			continue
		}
		a, err := parseAttribute(raw, 0)
		if err != nil {
			return fmt.Errorf("entity %s: attribute %q: %w", e.ID, name, err)
		}
		e.Attributes[name] = a
	}
	return nil
}

// excerpt shortens JSON text for an error message.
func excerpt(data []byte) string {
	const limit = 60
	if len(data) > limit {
		return string(data[:limit]) + "..."
	}
	return string(data)
}
