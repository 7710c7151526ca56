package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const atBroker = "broker"

// stage is where an entity of some type is seen on its way.
type stage struct{ place, entityType, hop string }

var stages = []stage{
	{atBroker, "Machine", "OPC UA publish, gateway and its fsync"},
	{anomaly.Name, "Machine", "broker, bridge and its fsync, proxy"},
	{atBroker, anomaly.ResultType, "anomaly and Redis"},
	{alarm.Name, anomaly.ResultType, "broker, bridge and its fsync, proxy"},
	{atBroker, ngsild.CommandType, "alarm and Redis"},
}

// trace notes what passes, by one process's clock. Nothing is parsed until the run is over.
type trace struct {
	mu sync.Mutex
	// first is the source time of the first window's last sample.
	first          time.Time
	samples, halts []time.Time
	sightings      []sighting
}

type sighting struct {
	place string
	at    time.Time
	body  []byte
}

func (t *trace) sampled(source time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.samples = append(t.samples, time.Now()); t.first.IsZero() {
		t.first = source
	}
}

func (t *trace) saw(place string, body []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.sightings = append(t.sightings, sighting{place, time.Now(), bytes.Clone(body)})
}

func (t *trace) halted() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.halts = append(t.halts, time.Now())
}

// ways returns when each window was first at each stage, and the windows that led to commands, in order.
func (t *trace) ways() (ways map[int][]time.Time, commanded []int) {
	ways = map[int][]time.Time{}
	for _, s := range t.sightings {
		entities := make([]ngsild.Entity, 1)
		if json.Unmarshal(s.body, &entities[0]) != nil && json.Unmarshal(s.body, &entities) != nil {
			continue
		}
		for _, e := range entities {
			source := e.ObservedAt()
			for c := range e.Commands() {
				source = c.IssuedAt
			}
			i := slices.IndexFunc(stages, func(at stage) bool { return at.place == s.place && at.entityType == e.Type })
			window := int(source.Sub(t.first).Round(commandWindow) / commandWindow)
			if i != len(ways[window]) { // a repeat, or no stage
				continue
			}
			if ways[window] = append(ways[window], s.at); i == len(stages)-1 {
				commanded = append(commanded, window)
			}
		}
	}
	return ways, commanded
}

// hops returns the time of each, and last of the whole way.
func (t *trace) hops() ([]timing, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	ways, commanded := t.ways()
	if len(commanded) != len(t.halts) || len(commanded) < commandsTimed {
		return nil, fmt.Errorf("%d anomalies gave %d commands, and the machine got %d", commandsTimed+commandsUntimed, len(commanded), len(t.halts))
	}
	var hops []timing
	for _, s := range stages {
		hops = append(hops, timing{name: s.hop})
	}
	hops = append(hops, timing{name: "broker, gateway and its fsync, OPC UA call"}, timing{name: "the whole, from last sample to command"})
	for n := commandsUntimed; n < len(commanded); n++ {
		way := slices.Concat(t.samples[commanded[n]:commanded[n]+1], ways[commanded[n]], t.halts[n:n+1])
		for i := range way[1:] {
			hops[i].add(way[i+1].Sub(way[i]))
		}
		hops[len(hops)-1].add(t.halts[n].Sub(way[0]))
	}
	return hops, nil
}
