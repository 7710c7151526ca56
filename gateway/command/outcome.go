package command

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// OutcomeType is the type of the entities that a gateway answers in. Each has the id of a
// command's entity followed by ":outcome", and a property for each of the commands there.
const OutcomeType = "CommandOutcome"

const outcomeSuffix = ":outcome"

// Result says how a command ended.
type Result string

// The results. Only Done and Unknown may have moved the machine.
const (
	Done Result = "done"
	// Refused and Expired commands were never sent.
	Refused Result = "refused"
	Expired Result = "expired"
	// Failed means that the machine's server said no.
	Failed Result = "failed"
	// Unknown means that the command may have run. It is not sent again.
	Unknown Result = "unknown"
)

// Outcome is a gateway's answer to a command.
type Outcome struct {
	// ID is the command's.
	ID     string    `json:"id"`
	Status Result    `json:"status"`
	Cause  string    `json:"cause,omitempty"`
	At     time.Time `json:"at"`
	// Outputs are a method's: a string's text, and the JSON of any other value.
	Outputs Outputs `json:"outputs,omitempty"`
}

// Outputs are text, because brokers round numbers.
type Outputs []string

// UnmarshalJSON also reads a list of one that a broker has reduced to its element.
func (o *Outputs) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*o = Outputs{toText(data)}
		return nil
	}
	return json.Unmarshal(data, (*[]string)(o))
}

// ReadOutcome returns the latest outcome of the named command of an entity, which is zero if there is none.
func ReadOutcome(ctx context.Context, broker *ngsild.Client, entity, name string) (Outcome, error) {
	e, err := broker.Entity(ctx, entity+outcomeSuffix)
	if errors.Is(err, ngsild.ErrNotFound) {
		err = nil
	}
	var o Outcome
	_ = json.Unmarshal(e.Attributes[name].Value, &o) // what is not an outcome gives way to the next one
	return o, err
}

func (o Outcome) write(ctx context.Context, broker *ngsild.Client, machine string, k key) error {
	if o.Status == Unknown { // the broker may have what a damaged journal has lost
		if held, err := ReadOutcome(ctx, broker, k.Entity, k.Name); err != nil || held.ID == o.ID {
			return err
		}
	}
	property, err := ngsild.NewProperty(o)
	if err != nil {
		return err
	}
	return broker.Upsert(ctx, ngsild.Entity{ID: k.Entity + outcomeSuffix, Type: OutcomeType, Attributes: map[string]ngsild.Attribute{
		ngsild.CommandFor: ngsild.NewRelationship(machine), k.Name: property,
	}})
}
