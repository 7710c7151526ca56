package alarm

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Function is the function to deploy.
var Function = New()

// New returns a copy of the function that holds settings of its own.
func New() *faas.Function { return newFunction(&keeper{now: time.Now}) }

// NewObserved is [New] for a program that runs the workflow itself. It gives each image's
// outcome to observe, even if the call then fails because someone could not be told of it.
func NewObserved(observe func(Outcome)) *faas.Function {
	return newFunction(&keeper{now: time.Now, observe: observe})
}

func newFunction(k *keeper) *faas.Function {
	return faas.Either(faas.JSON(Name, k.handle, faas.OnStart(k.start)), faas.Step(Name, k.conclude))
}

// handle answers with the alarm's entity. A finding that changes nothing skips.
func (k *keeper) handle(ctx context.Context, r request) (ngsild.Entity, error) {
	if r.command != nil {
		return k.obey(ctx, *r.command)
	}
	return k.weigh(ctx, *r.finding)
}

// request is one or the other.
type request struct {
	finding *Finding
	command *Command
}

func (r *request) UnmarshalJSON(data []byte) (err error) {
	var e ngsild.Entity
	entityErr := e.UnmarshalJSON(data)
	if entityErr == nil {
		finding, err := decode[Finding](e)
		r.finding = &finding
		return err
	}
	var has struct{ ID, Action json.RawMessage }
	if json.Unmarshal(data, &has) != nil || has.ID == nil && has.Action == nil {
		return errors.New(`the input is neither an entity with a verdict, nor a command such as {"action": "acknowledge", "alarm": "ID"}`)
	}
	if has.ID == nil {
		r.command, err = decodeCommand(data)
		return err
	}
	return entityErr
}
