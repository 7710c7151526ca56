// Command overheat is the README's first handler, served over HTTP.
package main

import (
	"context"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
)

// Caster is read from the machine's entity.
type Caster struct {
	Metal float64 `ngsi:"metalTemperature"`
}

// Health is written to the broker.
type Health struct {
	Overheated bool `ngsi:"overheated"`
}

// Overheat is called with each change of the machine.
var Overheat = faas.OnEntity("overheat", func(_ context.Context, c Caster) (Health, error) {
	return Health{Overheated: c.Metal > 935}, nil
})

func main() { httpfaas.Main(Overheat) }
