package bridge_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// press is a machine whose sensor counts, behind a real gateway.
type press struct {
	*rig
	server  *uaserver.Server
	began   time.Time
	rows    int
	config  gateway.Config
	gateway atomic.Pointer[gateway.Gateway]
	halt    func() error
}

func newPress(t *testing.T) *press {
	p := &press{rig: newRig(t), server: uaserver.New([]string{"Counter"}), began: time.Now().Truncate(time.Second)}
	listener := testkit.Listen(t)
	testkit.Run(t, func(ctx context.Context) error { return p.server.Serve(ctx, listener) })
	p.rig.config.Token = "secret"
	p.config = gateway.Config{Broker: p.rig.config.Broker, Data: t.TempDir(), Token: "secret", Logger: p.log.Logger(), Machines: []gateway.Machine{{
		Entity: "urn:press", Type: "Machine", Endpoint: "opc.tcp://" + listener.Addr().String(),
		Sensors: []gateway.Sensor{{Node: "ns=2;s=Counter", Attribute: "counter", Sampling: time.Millisecond}},
	}}}
	p.rig.config.Gateways = []string{serve(t, func(w http.ResponseWriter, req *http.Request) {
		if g := p.gateway.Load(); g != nil {
			g.Handler().ServeHTTP(w, req)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	})}
	return p
}

func (p *press) startGateway() {
	g, err := gateway.New(p.config)
	p.must(err)
	p.must(g.Open())
	p.gateway.Store(g)
	p.halt = testkit.Run(p.t, func(ctx context.Context) error {
		err := g.Run(ctx)
		p.gateway.Store(nil)
		return errors.Join(err, g.Close())
	})
	testkit.Await(p.t, "the machine", func() bool { return g.Machines()[0].Connected })
}

// produce returns once the gateway has written more to the broker.
func (p *press) produce() {
	g := p.gateway.Load()
	before := g.Machines()[0].Written
	for range 50 {
		p.must(p.server.Scan(p.t.Context(), p.began.Add(time.Duration(p.rows)*time.Millisecond), []float64{float64(p.rows)}))
		p.rows++
	}
	p.must(p.server.AwaitDelivery(p.t.Context()))
	testkit.Await(p.t, "the writes", func() bool { s := g.Machines()[0]; return s.Written >= before+4 && s.Waiting == 0 })
}

// counted is the good values of an entity's counter, be that a window or a single value.
func (p *press) counted(e ngsild.Entity) (values []int) {
	var single int
	var w ngsild.Window
	if raw := e.Attributes["counter"].Value; json.Unmarshal(raw, &single) == nil {
		return []int{single}
	} else if string(raw) != `"unknown"` {
		p.must(json.Unmarshal(raw, &w))
	}
	for _, s := range w.Samples {
		if s.Usable() {
			values = append(values, int(s.Value))
		}
	}
	return values
}

func TestEveryValueOfARealGatewayArrivesOnceInOrder(t *testing.T) {
	t.Parallel()
	for name, shape := range map[string]func(*gateway.Config){
		"windows":       func(*gateway.Config) {},
		"single values": func(c *gateway.Config) { c.Machines[0].Single = true },
		"writes in parts": func(c *gateway.Config) {
			m := &c.Machines[0]
			for c.MaxRequest = 4 << 10; len(m.Sensors) < 30; {
				m.Sensors = append(m.Sensors, gateway.Sensor{Node: "ns=2;s=Counter", Attribute: fmt.Sprint("copy", len(m.Sensors)), Sampling: time.Millisecond})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := newPress(t)
			shape(&p.config)
			p.start()
			p.startGateway()
			p.produce()
			p.stop() // for long enough that the subscription is paused
			p.produce()
			p.start()
			p.produce()
			testkit.Await(t, "a fetch", func() bool { return p.status().Fetched > 0 })
			p.embedded.Store(broker.New(broker.Options{}))
			p.produce()
			p.stop()
			p.must(p.halt()) // which writes the last values
			p.startGateway()
			p.start()

			var got, want []int
			for i := range p.rows {
				want = append(want, i)
			}
			var keys []string
			testkit.Await(t, "the last value", func() bool {
				for _, c := range p.settle(0) {
					var e ngsild.Entity
					p.must(json.Unmarshal([]byte(c.body), &e))
					if len(e.Attributes) != len(p.config.Machines[0].Sensors)+1 || e.Partial() {
						t.Fatalf("%s is not a whole write", c.key)
					}
					got, keys = append(got, p.counted(e)...), append(keys, c.key)
				}
				return slices.Contains(got, p.rows-1)
			})
			if p.config.Machines[0].Single { // a value that is held is written again
				got = slices.Compact(got)
			}
			expect(t, got, want...)
			expect(t, keys, keysOf(strings.TrimSuffix(keys[0], "1"), 1, len(keys))...)
			if strings.Contains(p.log.String(), "events are missed") {
				t.Error("events are reported as missed")
			}
		})
	}
}

func TestAnotherWritersAttributeOfAMachineIsAnEventOfItsOwn(t *testing.T) {
	p := newPress(t)
	p.trigger().Attributes = []string{"flow"}
	p.start()
	p.startGateway()
	p.produce()
	testkit.Await(t, "the windows", func() bool { return p.status().Filtered >= 4 })
	p.must(p.halt()) // so the stamp stays as it is
	p.write(plain("urn:press", 1))
	p.write(plain("urn:press", 2))
	expect(t, p.flows(2), "urn:press=1", "urn:press=2")
}
