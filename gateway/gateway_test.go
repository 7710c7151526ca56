package gateway_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

func TestEveryRowArrivesInOrder(t *testing.T) {
	p := newPlant(t).start()
	p.produce(12_003) // more than one message holds, and ending in a short window
	p.finish()
	p.expectEveryRow(press)
	var slots []ngsild.Sample
	for _, w := range p.windows(press, "constant") {
		slots = append(slots, w.Resample()...)
	}
	if len(slots) != p.rows || slices.ContainsFunc(slots, func(s ngsild.Sample) bool { return s.Value != 1e-9 }) {
		t.Errorf("the unchanging sensor fills %d slots of %d, the last with %v", len(slots), p.rows, slots[len(slots)-1])
	}
	first := p.written(press)[0]
	stamp, _ := first.Stamp()
	if named := string(first.Attributes[ngsild.WindowStamp].Value); named != `{"epoch":"`+stamp.Epoch+`","seq":1}` || first.Attributes["counter"].UnitCode != "C62" {
		t.Errorf("the first write is %+v", first)
	}
}

func TestUnknownNodeDoesNotStopTheOthers(t *testing.T) {
	p := newPlant(t)
	p.machine().Sensors = append(p.machine().Sensors, gateway.Sensor{Node: "ns=2;s=Typo", Attribute: "typo", Sampling: period})
	p.start().await(func(s gateway.MachineStatus) bool {
		p.produce(100)                              // until the rows' clock reaches the refusal's
		return s.BadSensors["typo"] == "0x80340000" // BadNodeIdUnknown
	})
	p.finish()
	p.expectEveryRow(press)
	p.log.Await(t, "ns=2;s=Typo")
}

func TestALostConnectionLosesNothing(t *testing.T) {
	for name, fail := range map[string]func(*testkit.Link){"cut": (*testkit.Link).Cut, "black hole": (*testkit.Link).BlackHole} {
		t.Run(name, func(t *testing.T) {
			p := newPlant(t)
			p.machine().Security.Timeout = time.Second
			p.start().produce(25)
			fail(p.link)
			p.scan(100)
			p.log.Await(t, "no connection to the machine")
			p.link.Restore()
			p.await(func(s gateway.MachineStatus) bool { return s.Connected })
			p.produce(25)
			p.finish()
			p.expectEveryRow(press)
		})
	}
}

func TestAMachineThatIsOffAtTheStartIsWaitedFor(t *testing.T) {
	p := newPlant(t)
	p.machine().Security.Timeout = time.Second
	p.link.BlackHole()
	go func() {
		p.log.Await(t, "no connection to the machine")
		p.link.Restore()
	}()
	p.start().produce(25)
	p.finish()
	p.expectEveryRow(press)
}

func TestARestartGoesOnWhereItStopped(t *testing.T) {
	p := newPlant(t).start()
	p.produce(25)
	epoch := p.gateway.Machines()[0].Epoch
	p.finish()
	p.scan(100)
	p.start().produce(25)
	p.finish()
	if p.expectEveryRow(press); p.gateway.Machines()[0].Epoch != epoch {
		t.Error("the epoch has changed")
	}
}

func TestWhatCannotBeResumedIsAMarkedGap(t *testing.T) {
	p := newPlant(t).start()
	p.produce(20)
	p.finish()
	p.scan(100)
	p.machine().Window = 5
	p.start().produce(25)
	p.await(func(s gateway.MachineStatus) bool { return s.Gaps == 1 })
	p.finish()
	var gaps []string
	for _, w := range p.windows(press, "counter") {
		if w.Gap != "" {
			gaps = append(gaps, fmt.Sprint(w.Seq, " ", w.Gap))
		}
	}
	if want := []string{"3 the machine's configuration was changed"}; !slices.Equal(gaps, want) {
		t.Errorf("the gaps are %q, want %q", gaps, want)
	}
}

func TestWatchNeedsNoBrokerAndLeavesNothing(t *testing.T) {
	p, last := newPlant(t), make(chan float64, 100)
	stop := testkit.Run(t, func(ctx context.Context) error {
		return gateway.Watch(ctx, *p.machine(), p.config.Data, p.log.Logger(), func(windows []ngsild.Window) error {
			last <- windows[0].Last().Value
			return nil
		})
	})
	if err := p.server.AwaitSubscriber(t.Context()); err != nil {
		t.Fatal(err)
	}
	p.produce(13)
	if err := stop(); err != nil || len(last) != 2 || <-last != 9 || <-last != 12 {
		t.Errorf("rows 9 and 12 did not end its windows: %v", err)
	}
	testkit.Await(t, "the session's end", func() bool { sessions, _ := p.server.Held(); return sessions == 0 })
}

func TestWithoutCommandsThereIsNoJournal(t *testing.T) {
	p := newPlant(t).start()
	p.expect("404", "POST", "/commands/notify", "{}")
	if _, err := os.Stat(filepath.Join(gateway.Folder(p.config.Data), "commands")); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("its folder gives %v", err)
	}
}

func TestConfigurationErrors(t *testing.T) {
	client, _ := ngsild.NewClient("http://127.0.0.1:1026", nil)
	for cause, spoil := range map[string]func(*gateway.Machine){
		"two machines":           func(m *gateway.Machine) { m.Entity = "urn:other" },
		"not a URI":              func(m *gateway.Machine) { m.Entity = "caster" },
		`type "Casting Line"`:    func(m *gateway.Machine) { m.Type = "Casting Line" },
		"opc.tcp://":             func(m *gateway.Machine) { m.Endpoint = "http://plc" },
		"holds a login":          func(m *gateway.Machine) { m.Endpoint = "opc.tcp://a:b@plc" },
		"sampling intervals":     func(m *gateway.Machine) { m.Window = 1 << 30 },
		"gateway.maxRequest":     func(m *gateway.Machine) { m.Window = 20_000 },
		"choose one":             func(m *gateway.Machine) { m.Window, m.Span = 10, time.Second },
		"a multiple":             func(m *gateway.Machine) { m.Span = 150 * time.Millisecond },
		"is for single values":   func(m *gateway.Machine) { m.Heartbeat = time.Second },
		"cannot be aggregated":   func(m *gateway.Machine) { m.Single, m.Sensors[0].Aggregate = true, "mean" },
		"at least one sensor":    func(m *gateway.Machine) { m.Sensors = nil },
		"two sensors":            func(m *gateway.Machine) { m.Sensors = append(m.Sensors, m.Sensors...) },
		"not a node id":          func(m *gateway.Machine) { m.Sensors[0].Node = "Temperature" },
		"sampling is 50ns":       func(m *gateway.Machine) { m.Sensors[0].Sampling = 50 },
		"would erase":            func(m *gateway.Machine) { m.Sensors[0].Scale = new(0.0) },
		`aggregate is "median"`:  func(m *gateway.Machine) { m.Sensors[0].Aggregate = "median" },
		`"location" is reserved`: func(m *gateway.Machine) { m.Sensors[0].Attribute = "location" },
		"reserved":               func(m *gateway.Machine) { m.Sensors[0].Attribute = ngsild.WindowStamp },
	} {
		machine := func(entity string) gateway.Machine {
			return gateway.Machine{Entity: entity, Type: "T", Endpoint: "opc.tcp://plc", Sensors: []gateway.Sensor{{Node: `ns=3;s="DB1"."x"`, Attribute: "x"}}}
		}
		machines := []gateway.Machine{machine("urn:other"), machine("urn:m")}
		spoil(&machines[1])
		_, err := gateway.New(gateway.Config{Broker: client, Data: "data", Machines: machines})
		testkit.WantError(t, err, cause)
	}
}
