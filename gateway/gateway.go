// Package gateway carries machines' samples from OPC UA to an NGSI-LD broker.
//
// It subscribes to each machine's sensors, cuts their changes into aligned
// windows (see [ngsild.Window]), and upserts each set of windows as one write of
// the machine's entity, in order. It must be that entity's only writer.
package gateway

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Config is what a gateway needs.
type Config struct {
	Machines []Machine
	Broker   *ngsild.Client
	Logger   *slog.Logger
}

// Gateway serves a fixed set of machines.
type Gateway struct{ feeds []*feed }

// New checks the configuration. It connects to nothing.
func New(config Config) (*Gateway, error) {
	if len(config.Machines) == 0 {
		return nil, errors.New("no machine is configured; add one under machines")
	}
	if config.Broker == nil {
		return nil, ngsild.ErrNoBroker
	}
	g, seen := new(Gateway), map[string]bool{}
	for _, m := range config.Machines {
		if err := m.Validate(); err != nil {
			return nil, fmt.Errorf("machine %s: %w", m.Entity, err)
		}
		if seen[m.Entity] {
			return nil, fmt.Errorf("two machines have the entity %s, and would overwrite each other", m.Entity)
		}
		seen[m.Entity] = true
		g.feeds = append(g.feeds, &feed{
			machine: m, broker: config.Broker,
			logger: cmp.Or(config.Logger, slog.Default()).With("machine", m.Entity),
			cutter: newCutter(m, strings.ToLower(rand.Text()[:16])),
			queue:  make(chan []ngsild.Window, max(16, queueSamples/(len(m.Sensors)*(m.slots()+4)))),
		})
	}
	return g, nil
}

// Run serves the machines until ctx ends, waiting out any that is off and a broker
// that is down. It then flushes a last, short window, and tries for a few seconds
// to deliver what is queued; the error says what it could not. Call it once.
func (g *Gateway) Run(ctx context.Context) error {
	errs := make([]error, len(g.feeds))
	var feeds sync.WaitGroup
	for i, f := range g.feeds {
		feeds.Go(func() { errs[i] = f.run(ctx) })
	}
	feeds.Wait()
	return errors.Join(errs...)
}

// Status is one machine's counts since the start.
type Status struct {
	Entity string `json:"entity"`
	// Epoch is that of its windows.
	Epoch     string `json:"epoch"`
	Connected bool   `json:"connected"`
	// Samples counts the changes that the server reported.
	Samples int64 `json:"samples"`
	// Windows counts those cut; each is then written, rejected by the broker, or still queued.
	Windows  int64 `json:"windows"`
	Written  int64 `json:"written"`
	Rejected int64 `json:"rejected"`
}

// Status reports on each machine.
func (g *Gateway) Status() []Status {
	statuses := make([]Status, len(g.feeds))
	for i, f := range g.feeds {
		statuses[i] = Status{
			Entity: f.machine.Entity, Epoch: f.cutter.stamp.Epoch, Connected: f.connected.Load(), Samples: f.samples.Load(),
			Windows: f.windows.Load(), Written: f.written.Load(), Rejected: f.rejected.Load(),
		}
	}
	return statuses
}
