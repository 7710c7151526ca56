package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	defaultWindow    = 10
	defaultHeartbeat = 10 * time.Second
	// maxSlots is the most that a handler reads, and maxOpen bounds the memory of a machine's open window.
	maxSlots, maxOpen = 100_000, 1_000_000
	// maxSingles is low because each change is a write of all the sensors.
	maxSingles = 100
	// maxWrite is the largest notification that Orion-LD sends by default. The two
	// sizes after it are the most that a sensor and a sample of a number add to a write.
	maxWrite, sensorBytes, sampleBytes Size = 8 << 20, 450, 70
)

// Machine is an OPC UA server's sensors, and the entity that they are written to.
type Machine struct {
	Entity   string   `yaml:"entity"`
	Type     string   `yaml:"type"`
	Endpoint string   `yaml:"endpoint"`
	Security Security `yaml:"security"`
	// Window is how many of the fastest sensor's sampling intervals a window spans. The default is 10.
	Window int `yaml:"window"`
	// Span is a window's length in time instead. Such windows end at multiples of it.
	Span time.Duration `yaml:"span"`
	// Single writes each change at once instead, as a plain value, and all values again after Heartbeat (10s) without one.
	Single    bool          `yaml:"single"`
	Heartbeat time.Duration `yaml:"heartbeat"`
	// Publishing is how often the server sends changes. The default is a hundredth of a window, from 2ms to 100ms.
	Publishing time.Duration  `yaml:"publishing"`
	Sensors    []Sensor       `yaml:"sensors"`
	Commands   []command.Spec `yaml:"commands"`
}

// Security says how the connection is protected, and who logs in.
type Security = uaclient.Security

// Validate reports the first thing wrong with the machine.
func (m Machine) Validate() error {
	switch {
	case m.Entity == "" || m.Type == "":
		return errors.New("a machine needs an entity and a type")
	case len(m.Sensors) == 0:
		return errors.New("a machine needs at least one sensor")
	}
	seen := map[string]bool{}
	for _, s := range m.Sensors {
		if err := s.Validate(); err != nil {
			return err
		}
		if seen[s.Attribute] {
			return fmt.Errorf("two sensors have the attribute %q", s.Attribute)
		}
		seen[s.Attribute] = true
	}
	_, err := ngsild.Entity{ID: m.Entity, Type: m.Type}.MarshalJSON()
	return cmp.Or(err, m.server("", nil).Validate(), m.checkShape())
}

func (m Machine) checkShape() error {
	switch {
	case m.Window < 0 || m.Span < 0 || m.Heartbeat < 0:
		return errors.New("window, span and heartbeat cannot be negative")
	case m.Publishing != 0 && (m.Publishing < time.Millisecond || m.Publishing > time.Second):
		return fmt.Errorf("publishing is %s; want 1ms to 1s, or a dead connection would go unnoticed", m.Publishing)
	case m.Window > 0 && m.Span > 0, m.Single && (m.Window > 0 || m.Span > 0):
		return errors.New("choose one of window, span and single")
	case m.Heartbeat > 0 && !m.Single:
		return errors.New("heartbeat is for single values; a window is written even if nothing has changed")
	case m.Single && slices.ContainsFunc(m.Sensors, func(s Sensor) bool { return s.Aggregate != "" }):
		return errors.New("single values cannot be aggregated; give a window or a span")
	case m.Single && len(m.Sensors) > maxSingles:
		return fmt.Errorf("single is for up to %d sensors, as each change is a write of them all; give a span and aggregate: last", maxSingles)
	case m.Span%m.step() != 0:
		return fmt.Errorf("span is %s; want a multiple of the shortest sampling, %s", m.Span, m.step())
	case m.slots() > min(maxSlots, maxOpen/len(m.Sensors)):
		return fmt.Errorf("a window has %d sampling intervals, and the limit for %d sensors is %d; shorten it or sample less often", m.slots(), len(m.Sensors), min(maxSlots, maxOpen/len(m.Sensors)))
	}
	if whole, _ := m.writeSize(); whole > maxWrite {
		return fmt.Errorf("%d sensors in windows of %d could pass the broker's limit of %s a notification; shorten the window or split the machine", len(m.Sensors), m.slots(), maxWrite)
	}
	return nil
}

func (m Machine) server(data string, logger *slog.Logger) uaclient.Server {
	return uaclient.Server{Endpoint: m.Endpoint, Security: m.Security, Data: data, Logger: logger}
}

// writeSize returns the most that a write of numbers takes, and one sensor of it.
func (m Machine) writeSize() (whole, largest Size) {
	for _, s := range m.Sensors {
		size := sensorBytes
		if !m.plain(s) {
			size += sampleBytes * Size(m.slots())
		}
		whole, largest = whole+size, max(largest, size)
	}
	return whole, largest
}

// plain reports whether a sensor is written as one value, not as a window.
func (m Machine) plain(s Sensor) bool { return m.Single || s.Aggregate != "" }

func (m Machine) slots() int {
	if m.Span > 0 {
		return int(m.Span / m.step())
	}
	return cmp.Or(m.Window, defaultWindow)
}

// step is the length of a slot: the shortest sampling interval.
func (m Machine) step() time.Duration {
	return slices.MinFunc(m.Sensors, func(a, b Sensor) int { return cmp.Compare(a.sampling(), b.sampling()) }).sampling()
}

func (m Machine) plan() shape.Plan {
	p := shape.Plan{Step: m.step(), Slots: m.slots(), OnTheClock: m.Span > 0}
	if m.Single {
		p.Heartbeat = cmp.Or(m.Heartbeat, defaultHeartbeat)
	}
	for _, s := range m.Sensors {
		p.Sensors = append(p.Sensors, shape.Sensor{Sampling: s.sampling(), Scale: *cmp.Or(s.Scale, new(1.0)), Offset: s.Offset, Deadband: s.Deadband})
	}
	return p
}

// request asks for publishing that is much faster than the windows, so that a window's
// last sample waits little, and for keep-alives that end a window without changes in time.
func (m Machine) request() uaclient.Request {
	r := uaclient.Request{
		Publishing: cmp.Or(m.Publishing, min(max(m.step()*time.Duration(m.slots())/100, 2*time.Millisecond), 100*time.Millisecond)),
		KeepAlive:  min(max(m.step(), 100*time.Millisecond), time.Second),
	}
	for _, s := range m.Sensors {
		r.Items = append(r.Items, uaclient.Item{Node: s.Node, Sampling: s.sampling()})
	}
	return r
}
