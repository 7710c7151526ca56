package gateway_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/gateway"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/uaserver"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	period = time.Millisecond
	press  = "urn:m"
	token  = "secret"
)

// plant is a machine behind a link that can fail, a gateway, and the embedded broker with a note of what it takes.
type plant struct {
	t      *testing.T
	server *uaserver.Server
	link   *testkit.Link
	began  time.Time
	rows   int

	config  gateway.Config
	gateway *gateway.Gateway
	url     string
	stop    func() error
	log     testkit.Buffer

	broker http.Handler
	// refuse gives the status for a request that the broker is not to take, or 0.
	refuse  atomic.Pointer[func(body []byte) int]
	mu      sync.Mutex
	writes  map[string][]ngsild.Entity
	largest int
	// repeats is set if a gateway was stopped with a write in flight, which the next makes again.
	repeats bool
}

func newPlant(t *testing.T) *plant {
	t.Parallel()
	p := &plant{
		t: t, server: uaserver.New([]string{"Counter", "Constant"}), began: time.Now().Truncate(time.Second),
		broker: broker.New(broker.Options{}), writes: map[string][]ngsild.Entity{},
	}
	p.answer(0)
	listener, front := testkit.Listen(t), httptest.NewServer(p)
	t.Cleanup(front.Close)
	testkit.Run(t, func(ctx context.Context) error { return p.server.Serve(ctx, listener) })
	client, err := ngsild.NewClient(front.URL, nil)
	if err != nil {
		t.Fatal(err)
	}
	p.link = testkit.NewLink(t, listener.Addr().String())
	p.config = gateway.Config{Broker: client, Data: t.TempDir(), Token: token, Logger: p.log.Logger(), Machines: []gateway.Machine{{
		Entity: press, Type: "Machine", Endpoint: "opc.tcp://" + p.link.Address,
		Sensors: []gateway.Sensor{
			{Node: "ns=2;s=Counter", Attribute: "counter", Sampling: period, Unit: "C62"},
			{Node: "ns=2;s=Constant", Attribute: "constant", Sampling: period},
		},
	}}}
	return p
}

func (p *plant) machine() *gateway.Machine { return &p.config.Machines[0] }

// answer makes the broker fail with a status, or work again with 0.
func (p *plant) answer(status int) { p.refuse.Store(new(func([]byte) int { return status })) }

func (p *plant) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if status := (*p.refuse.Load())(body); status != 0 {
		w.WriteHeader(status)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	var batch []ngsild.Entity
	_ = json.Unmarshal(body, &batch) // a read has none
	for _, e := range batch {
		p.writes[e.ID] = append(p.writes[e.ID], e)
	}
	p.largest, r.Body = max(p.largest, len(body)), io.NopCloser(bytes.NewReader(body))
	p.broker.ServeHTTP(w, r)
}

// start runs a new gateway on the plant's folder, and waits for its machines.
func (p *plant) start() *plant {
	p.t.Helper()
	p.launch()
	for i := range p.gateway.Machines() {
		testkit.Await(p.t, "a connection", func() bool { return p.gateway.Machines()[i].Connected })
	}
	return p
}

// launch does not wait.
func (p *plant) launch() {
	p.t.Helper()
	g, err := gateway.New(p.config)
	if err == nil {
		err = g.Open()
	}
	if err != nil {
		p.t.Fatal(err)
	}
	routes := httptest.NewServer(g.Handler())
	p.gateway, p.url = g, routes.URL
	p.stop = testkit.Run(p.t, func(ctx context.Context) error {
		err := g.Run(ctx)
		routes.Close()
		return errors.Join(err, g.Close())
	})
}

func (p *plant) halt() {
	p.t.Helper()
	if err := p.stop(); err != nil {
		p.t.Fatal(err)
	}
	p.repeats = p.repeats || p.gateway.Status().Spool.Waiting > 0
}

// scan makes rows as fast as it can.
func (p *plant) scan(rows int) {
	for range rows {
		if err := p.server.Scan(p.t.Context(), p.began.Add(period*time.Duration(p.rows)), []float64{float64(p.rows), 1e-9}); err != nil {
			p.t.Error(err)
			return
		}
		p.rows++
	}
}

// produce scans, and waits until the gateway has it all.
func (p *plant) produce(rows int) {
	p.scan(rows)
	if err := p.server.AwaitDelivery(p.t.Context()); err != nil {
		p.t.Fatal(err)
	}
}

func (p *plant) await(done func(gateway.MachineStatus) bool) {
	p.t.Helper()
	testkit.Await(p.t, "the gateway", func() bool { return done(p.gateway.Machines()[0]) })
}

// finish stops the gateway once the broker has all.
func (p *plant) finish() {
	p.t.Helper()
	testkit.Await(p.t, "an empty spool", func() bool { return p.gateway.Status().Spool.Waiting == 0 })
	p.halt()
}

func (p *plant) written(entity string) []ngsild.Entity {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.writes[entity]
}

// windows returns an attribute's, which must have come once each and in order.
func (p *plant) windows(entity, attribute string) (all []ngsild.Window) {
	p.t.Helper()
	var last ngsild.Window
	for _, e := range p.written(entity) {
		var w ngsild.Window
		if err := json.Unmarshal(e.Attributes[attribute].Value, &w); err != nil {
			p.t.Fatal(err)
		}
		if w.Epoch != last.Epoch {
			last.Seq = 0
		} else if w.Seq == last.Seq && p.repeats {
			continue
		}
		if w.Seq != last.Seq+1 {
			p.t.Fatalf("window %d follows %d", w.Seq, last.Seq)
		}
		all, last = append(all, w), w
	}
	return all
}

// expectEveryRow wants each once and in order, and no gap marked.
func (p *plant) expectEveryRow(entity string) {
	p.t.Helper()
	row := 0
	for _, w := range p.windows(cmp.Or(entity, press), "counter") {
		for _, s := range w.Samples {
			if !s.Usable() { // from before the first scan
				continue
			}
			if s.Value != float64(row) || w.Gap != "" {
				p.t.Fatalf("row %d is %v, in a window with the gap %q", row, s, w.Gap)
			}
			row++
		}
	}
	if row != p.rows {
		p.t.Fatalf("%d of %d rows arrived", row, p.rows)
	}
}

// call makes a request of the gateway, and returns the status and body of the answer.
func (p *plant) call(method, path, body string) string {
	p.t.Helper()
	w, r := httptest.NewRecorder(), httptest.NewRequest(method, path, bytes.NewReader([]byte(body)))
	r.Header.Set("Authorization", "Bearer "+token)
	p.gateway.Handler().ServeHTTP(w, r)
	return w.Result().Status[:4] + w.Body.String()
}
