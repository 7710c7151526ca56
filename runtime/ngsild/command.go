package ngsild

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"time"
)

const (
	// CommandType is the type of the entities that hold commands.
	CommandType = "Command"
	// CommandFor is the relationship from such an entity, or from its outcome, to the machine.
	CommandFor = "commandFor"

	maxCommandID, maxCommandBytes = 128, 4096
)

// Command asks a machine's gateway to run one of the commands that it lists.
type Command struct {
	Machine string `json:"machine"`
	Name    string `json:"name"`
	// Arguments are text, such as "1.5" or "true", because brokers round numbers.
	Arguments []string `json:"arguments,omitempty"`
	// ID tells a repeat, which is not run again, from a new command.
	ID string `json:"id"`
	// IssuedAt is the time of the event or decision behind it, and orders a machine's commands.
	IssuedAt time.Time `json:"issuedAt"`
	Deadline time.Time `json:"deadline"`
	// Traceparent, if set, is the W3C trace that the gateway's work on it joins.
	Traceparent string `json:"traceparent,omitempty"`
}

// commandValue is the value of a command's attribute.
type commandValue struct {
	ID        string          `json:"id"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	IssuedAt  time.Time       `json:"issuedAt"`
	Deadline  time.Time       `json:"deadline"`
	// Traceparent is raw, so that a wrong one does not keep a machine from halting.
	Traceparent json.RawMessage `json:"traceparent,omitempty"`
}

// Entity returns what an issuer writes to the broker. Each of its commands has an
// entity of its own, so that no write of another command can erase a halt.
func (c Command) Entity(issuer string) (Entity, error) {
	if err := errors.Join(CheckID(c.Machine), CheckName(c.Name), c.check()); err != nil {
		return Entity{}, err
	} else if c.Name == CommandFor {
		return Entity{}, fmt.Errorf("%q is reserved and cannot name a command", c.Name)
	}
	value := commandValue{ID: c.ID, IssuedAt: c.IssuedAt.UTC(), Deadline: c.Deadline.UTC()}
	if len(c.Arguments) > 0 {
		value.Arguments, _ = json.Marshal(c.Arguments) // strings always encode
	}
	if c.Traceparent != "" {
		value.Traceparent, _ = json.Marshal(c.Traceparent)
	}
	property, err := NewProperty(value)
	e := Entity{
		ID: c.Machine + ":" + issuer + ":command:" + c.Name, Type: CommandType,
		Attributes: map[string]Attribute{CommandFor: NewRelationship(c.Machine), c.Name: property},
	}
	return e, errors.Join(err, CheckID(e.ID))
}

func (c Command) check() error {
	size := len(c.Name)
	for _, argument := range c.Arguments {
		size += len(argument) + 1
	}
	switch {
	case c.ID == "" || len(c.ID) > maxCommandID:
		return fmt.Errorf("a command needs an id of 1 to %d bytes", maxCommandID)
	case c.IssuedAt.IsZero() || !c.Deadline.After(c.IssuedAt):
		return errors.New("a command needs issuedAt, and a deadline after that")
	case size > maxCommandBytes:
		return fmt.Errorf("a command's name and arguments have %d bytes; the limit is %d", size, maxCommandBytes)
	}
	return nil
}

// Commands yields the commands in an entity of [CommandType], by name. One that is
// malformed comes with the cause, and has only its machine, its name and perhaps its id.
func (e Entity) Commands() iter.Seq2[Command, error] {
	return func(yield func(Command, error) bool) {
		var machine string
		if e.Type != CommandType || json.Unmarshal(e.Attributes[CommandFor].Value, &machine) != nil {
			return
		}
		for _, name := range slices.Sorted(maps.Keys(e.Attributes)) {
			if name != CommandFor && !yield(parseCommand(machine, name, e.Attributes[name])) {
				return
			}
		}
	}
}

func parseCommand(machine, name string, a Attribute) (Command, error) {
	var value commandValue
	var arguments []string
	err := json.Unmarshal(a.Value, &value)
	switch {
	case err != nil:
		err = errors.New(`a command must look like {"id": "a1", "issuedAt": "2026-03-04T08:00:00Z", "deadline": "2026-03-04T08:00:05Z"}`)
	case len(a.Others) > 0:
		err = errors.New("a command's attribute must have one instance")
	default:
		arguments, err = parseArguments(value.Arguments)
	}
	c := Command{machine, name, arguments, value.ID, value.IssuedAt, value.Deadline, ""}
	_ = json.Unmarshal(value.Traceparent, &c.Traceparent)
	if err == nil {
		err = c.check()
	}
	if err != nil {
		return Command{Machine: machine, Name: name, ID: value.ID[:min(len(value.ID), maxCommandID)]}, err
	}
	return c, nil
}

func parseArguments(raw json.RawMessage) (arguments []string, _ error) {
	if len(raw) == 0 {
		return nil, nil
	}
	if raw[0] != '[' { // brokers reduce an array of one to its element
		raw = fmt.Appendf(nil, "[%s]", raw)
	}
	var texts []*string
	if json.Unmarshal(raw, &texts) != nil || slices.Contains(texts, nil) {
		return nil, errors.New(`a command's arguments must be text, such as ["1.5"], because brokers round numbers`)
	}
	for _, text := range texts {
		arguments = append(arguments, *text)
	}
	return arguments, nil
}
