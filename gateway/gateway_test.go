package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const period = time.Millisecond

// plant is a machine behind a cable that can be pulled, and a broker that notes what it is sent.
type plant struct {
	t       *testing.T
	server  *uaserver.Server
	gateway *gateway.Gateway
	stop    func() error
	log     testkit.Buffer
	began   time.Time
	rows    int

	status   atomic.Int64 // the broker's answer
	unplug   atomic.Pointer[func()]
	mu       sync.Mutex
	entities []ngsild.Entity
}

func (p *plant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var batch []ngsild.Entity
	status := int(p.status.Load())
	if status == http.StatusNoContent && json.NewDecoder(r.Body).Decode(&batch) == nil {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.entities = append(p.entities, batch...)
	}
	w.WriteHeader(status)
}

// cable relays connections. Unplugging one stops its bytes without telling the gateway.
func (p *plant) cable(to string) string {
	listener := testkit.Listen(p.t)
	p.t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			far, err := net.Dial("tcp", to)
			if err != nil {
				return
			}
			p.unplug.Store(new(func() { _ = far.Close() }))
			go func() { _, _ = io.Copy(near, far) }()
			go func() {
				_, _ = io.Copy(far, near)
				_, _ = io.Copy(io.Discard, near)
				_, _ = near.Close(), far.Close()
			}()
		}
	}()
	return listener.Addr().String()
}

func startPlant(t *testing.T, extra ...gateway.Sensor) *plant {
	p := &plant{t: t, server: uaserver.New([]string{"Counter", "Constant"}), began: time.Now().Truncate(time.Second)}
	p.status.Store(http.StatusNoContent)
	listener, broker := testkit.Listen(t), httptest.NewServer(p)
	t.Cleanup(broker.Close)
	testkit.Run(t, func(ctx context.Context) error { return p.server.Serve(ctx, listener) })
	client, err := ngsild.NewClient(broker.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	p.gateway, err = gateway.New(gateway.Config{Broker: client, Logger: p.log.Logger(), Machines: []gateway.Machine{{
		Entity: "urn:m", Type: "Machine", Endpoint: "opc.tcp://" + p.cable(listener.Addr().String()),
		Sensors: append(extra,
			gateway.Sensor{Node: "ns=2;s=Counter", Attribute: "counter", Sampling: period, Unit: "C62"},
			gateway.Sensor{Node: "ns=2;s=Constant", Attribute: "constant", Sampling: period}),
	}}})
	if err != nil {
		t.Fatal(err)
	}
	p.stop = testkit.Run(t, p.gateway.Run)
	if err := p.server.AwaitSubscriber(t.Context()); err != nil {
		t.Fatal(err)
	}
	return p
}

// produce scans as fast as it can, and waits until the gateway has it all.
func (p *plant) produce(rows int) {
	for range rows {
		if err := p.server.Scan(p.t.Context(), p.began.Add(period*time.Duration(p.rows)), []float64{float64(p.rows), 1e-9}); err != nil {
			p.t.Fatal(err)
		}
		p.rows++
	}
	if err := p.server.AwaitDelivery(p.t.Context()); err != nil {
		p.t.Fatal(err)
	}
}

// slots stops the gateway, and returns the attribute's sample in every slot of every window.
func (p *plant) slots(attribute string) (samples []ngsild.Sample) {
	p.t.Helper()
	if err := p.stop(); err != nil {
		p.t.Fatal(err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	for i, e := range p.entities {
		var w ngsild.Window
		if err := json.Unmarshal(e.Attributes[attribute].Value, &w); err != nil || w.Seq != uint64(i+1) {
			p.t.Fatalf("write %d holds window %d: %v", i+1, w.Seq, err)
		}
		samples = append(samples, w.Resample()...)
	}
	return samples
}

func (p *plant) expectEveryRow() {
	p.t.Helper()
	counter, constant := p.slots("counter"), p.slots("constant")
	if len(counter) != p.rows || len(constant) != p.rows {
		p.t.Fatalf("%d and %d slots for %d rows", len(counter), len(constant), p.rows)
	}
	for row := range p.rows {
		if counter[row].Value != float64(row) || constant[row].Value != 1e-9 {
			p.t.Fatalf("row %d is %v and %v", row, counter[row], constant[row])
		}
	}
}

func TestEveryRowArrivesInOrder(t *testing.T) {
	p := startPlant(t)
	p.produce(12_003) // more than one message holds, and ending in a short window
	p.await(func(s gateway.Status) bool { return s.Written == s.Windows })
	p.expectEveryRow()
	if unit := p.entities[0].Attributes["counter"].UnitCode; unit != "C62" {
		t.Errorf("the unit is %q", unit)
	}
	stamp, _ := p.entities[0].Stamp()
	if named := string(p.entities[0].Attributes[ngsild.WindowStamp].Value); named != `{"epoch":"`+stamp.Epoch+`","seq":1}` {
		t.Errorf("the entity names the epoch %s, and its windows are of %q", named, stamp.Epoch)
	}
}

func (p *plant) await(done func(gateway.Status) bool) {
	p.t.Helper()
	testkit.Await(p.t, "the gateway", func() bool { return done(p.gateway.Status()[0]) })
}

func TestWindowsWaitForTheBroker(t *testing.T) {
	p := startPlant(t)
	p.status.Store(http.StatusServiceUnavailable)
	p.produce(55)
	p.log.Await(t, "cannot write to the broker")
	p.status.Store(http.StatusNoContent)
	p.expectEveryRow()
}

func TestRejectedWindowsAreCountedAndDoNotBlock(t *testing.T) {
	p := startPlant(t)
	p.status.Store(http.StatusBadRequest)
	p.produce(25)
	p.await(func(s gateway.Status) bool { return s.Rejected == 2 })
	p.log.Await(t, "the broker rejected a window")
}

func TestStopSaysWhatIsLost(t *testing.T) {
	t.Parallel()
	p := startPlant(t)
	p.status.Store(http.StatusServiceUnavailable)
	p.produce(25)
	testkit.WantError(t, p.stop(), "3 windows are lost")
}

func TestUnknownNodeDoesNotStopTheOthers(t *testing.T) {
	p := startPlant(t, gateway.Sensor{Node: "ns=2;s=Typo", Attribute: "typo", Sampling: period})
	p.produce(25)
	p.expectEveryRow()
	p.log.Await(t, "ns=2;s=Typo")
	if last := p.slots("typo")[24]; fmt.Sprintf("%X", uint32(last.Quality)) != "80340000" {
		t.Errorf("the unknown node reads %+v, want BadNodeIdUnknown", last)
	}
}

func TestSilentConnectionIsRebuilt(t *testing.T) {
	t.Parallel()
	p := startPlant(t)
	p.produce(25)
	(*p.unplug.Load())()
	p.log.Await(t, "no connection to the machine")
	if windows := p.gateway.Status()[0].Windows; windows < 3 {
		t.Errorf("%d windows: the short one was not flushed", windows)
	}
	p.await(func(s gateway.Status) bool { return s.Connected })
	p.produce(25)
	seen := map[float64]bool{}
	for _, s := range p.slots("counter") {
		seen[s.Value] = true
	}
	if len(seen) != 50 {
		t.Errorf("%d of 50 values arrived", len(seen))
	}
}

func TestConfigurationErrors(t *testing.T) {
	client, _ := ngsild.NewClient("http://127.0.0.1:1026", nil)
	for cause, spoil := range map[string]func(*gateway.Machine){
		"two machines":          func(m *gateway.Machine) { m.Entity = "urn:other" },
		"not a URI":             func(m *gateway.Machine) { m.Entity = "caster" },
		"opc.tcp://":            func(m *gateway.Machine) { m.Endpoint = "http://plc" },
		`"sign" is not support`: func(m *gateway.Machine) { m.Security.Mode = "sign" },
		"holds a login":         func(m *gateway.Machine) { m.Endpoint = "opc.tcp://a:b@plc" },
		"limit of 1 MiB":        func(m *gateway.Machine) { m.Window = 1 << 30 },
		"at least one sensor":   func(m *gateway.Machine) { m.Sensors = nil },
		"two sensors":           func(m *gateway.Machine) { m.Sensors = append(m.Sensors, m.Sensors...) },
		"not a node id":         func(m *gateway.Machine) { m.Sensors[0].Node = "Temperature" },
		"sampling is 50ns":      func(m *gateway.Machine) { m.Sensors[0].Sampling = 50 },
	} {
		machine := func(entity string) gateway.Machine {
			return gateway.Machine{Entity: entity, Type: "T", Endpoint: "opc.tcp://plc", Sensors: []gateway.Sensor{{Node: `ns=3;s="DB1"."x"`, Attribute: "x"}}}
		}
		machines := []gateway.Machine{machine("urn:other"), machine("urn:m")}
		spoil(&machines[1])
		_, err := gateway.New(gateway.Config{Broker: client, Machines: machines})
		testkit.WantError(t, err, cause)
	}
}
