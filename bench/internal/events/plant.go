// Package events loads the bridge: it notifies as a broker does, lists what it has
// written as a gateway does, and takes the calls in place of the proxy and the function.
package events

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/pipit-fn/pipit/internal/history"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// What the bridge must be configured with.
const (
	Trigger = "bench"
	Type    = "Machine"
)

const (
	idPrefix, epoch = "urn:ngsi-ld:Machine:", "k3v6qzj2m7xw4hfa"
	samples         = 10
)

// Shape says what is notified. An entity has a window of ten samples for each of its sensors.
type Shape struct {
	// Entities must be a multiple of PerNotification.
	Entities, PerNotification, Sensors int
}

// Plant is the entities, and how far each has come at both ends.
type Plant struct {
	Shape
	machines []machine
	batches  []batch
	tally
}

type machine struct {
	id string
	// parts is its JSON, cut where the seq goes.
	parts [][]byte
	// called is the seq of its last call.
	called atomic.Uint64
}

// batch is the machines that share their notifications.
type batch struct {
	machines []machine
	// answered is the seq of the last notification that was taken.
	answered atomic.Uint64
	// due holds when the latest were to be sent, by seq.
	due [1 << 10]atomic.Pointer[time.Time]
}

// NewPlant gives each entity readings of its own, with three decimals. Only its seq changes.
func NewPlant(shape Shape) *Plant {
	p := &Plant{Shape: shape, machines: make([]machine, shape.Entities), batches: make([]batch, shape.Entities/shape.PerNotification)}
	random := rand.New(rand.NewPCG(1, 2))
	for i := range p.machines {
		m := &p.machines[i]
		m.id = idPrefix + strconv.Itoa(i)
		m.parts = bytes.SplitAfter(entity(m.id, shape.Sensors, random), []byte(`"seq":`))
		for j := 1; j < len(m.parts); j++ {
			m.parts[j] = m.parts[j][len("1"):]
		}
	}
	for i := range p.batches {
		p.batches[i].machines = p.machines[i*shape.PerNotification:][:shape.PerNotification]
	}
	return p
}

// entity is the first write of a machine, as Orion-LD notifies it.
func entity(id string, sensors int, random *rand.Rand) []byte {
	const period, observed = 10 * time.Millisecond, `,"observedAt":"2026-03-04T08:00:00.100Z"}`
	start := time.Date(2026, 3, 4, 8, 0, 0, 0, time.UTC)
	text := fmt.Appendf(nil, `{"id":%q,"type":%q`, id, Type)
	for sensor := range sensors {
		var all []ngsild.Sample
		for i := -1; i < samples; i++ {
			all = append(all, ngsild.Sample{Time: start.Add(time.Duration(i) * period), Value: math.Round(random.Float64()*1e6) / 1e3})
		}
		window, _ := json.Marshal(ngsild.Window{ // its span is valid
			Stamp: ngsild.Stamp{Epoch: epoch, Seq: 1}, Start: start, End: start.Add(samples * period), Slots: samples, Held: &all[0], Samples: all[1:],
		})
		text = fmt.Appendf(text, `,"sensor%d":{"type":"Property","value":%s%s`, sensor, window, observed)
	}
	return fmt.Appendf(text, `,%q:{"type":"Property","value":{"epoch":%q,"seq":1}%s}`, ngsild.WindowStamp, epoch, observed)
}

func (m *machine) appendTo(b []byte, seq uint64) []byte {
	b = append(b, m.parts[0]...)
	for _, part := range m.parts[1:] {
		b = append(strconv.AppendUint(b, seq, 10), part...)
	}
	return b
}

// EventSize is the length of an entity's JSON.
func (p *Plant) EventSize() int { return len(p.machines[0].appendTo(nil, 1)) }

// Epochs is what a gateway would list.
func (p *Plant) Epochs() []history.Epoch {
	rows := make([]history.Epoch, len(p.machines))
	for i := range rows {
		rows[i] = history.Epoch{ID: p.machines[i].id, Type: Type, Epoch: epoch, First: 1, Last: p.batches[i/p.PerNotification].answered.Load()}
	}
	return rows
}
