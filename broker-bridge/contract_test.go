package bridge_test

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// contract is a rig whose broker may be a real one. All its names are its own, and it deletes what it makes.
type contract struct {
	*rig
	broker   *ngsild.Client
	name     string
	entities []string
}

// TestContract is what Pipit asks of a broker. docs/bridge.md says how to run it on a real one.
func TestContract(t *testing.T) {
	t.Parallel()
	t.Run("embedded", func(t *testing.T) { runContract(newRig(t)) })
	t.Run("real", func(t *testing.T) {
		url, address := os.Getenv("PIPIT_TEST_BROKER_URL"), os.Getenv("PIPIT_TEST_BRIDGE_ADDRESS")
		if url == "" {
			t.Skip("PIPIT_TEST_BROKER_URL is not set")
		}
		r := newRig(t)
		client, err := ngsild.NewClient(url, nil)
		r.must(err)
		r.config.Broker = client.WithTenant(os.Getenv("PIPIT_TEST_BROKER_TENANT"))
		if address != "" {
			listener, err := net.Listen("tcp", address)
			r.must(err)
			r.config.URL = "http://" + address
			testkit.Run(t, func(ctx context.Context) error { return listen.Serve(ctx, listener, http.HandlerFunc(r.serveBridge)) })
		}
		runContract(r)
	})
}

func runContract(r *rig) {
	c := &contract{rig: r, broker: r.config.Broker, name: "PipitContract" + rand.Text()[:10]}
	c.config.Token = rand.Text()
	c.config.Triggers = []bridge.Trigger{{Name: c.name, Type: c.name, IDPattern: "watched", Attributes: []string{"flow"}, Q: "flow>0", Function: "judge"}}
	c.t.Cleanup(c.cleanUp) // after the bridge has stopped
	c.writesAndReads()
	c.refusals()
	c.pages()
	c.start()
	c.notifies()
	c.isRepaired()
}

func (c *contract) subscriptionPath() string {
	return "/subscriptions/urn:ngsi-ld:Subscription:" + c.name
}

func (c *contract) cleanUp() {
	paths := []string{c.subscriptionPath(), c.subscriptionPath() + "-next"}
	for _, id := range slices.Compact(slices.Sorted(slices.Values(c.entities))) {
		paths = append(paths, "/entities/"+id)
	}
	for _, path := range paths {
		if _, err := c.broker.Do(context.WithoutCancel(c.t.Context()), http.MethodDelete, path, nil); err != nil && !errors.Is(err, ngsild.ErrNotFound) {
			c.t.Errorf("%s is left in the broker: %v", path, err)
		}
	}
}

// entity makes one from the JSON of its attributes.
func (c *contract) entity(name, attributes string) (e ngsild.Entity) {
	id := "urn:ngsi-ld:" + c.name + ":" + name
	c.entities = append(c.entities, id)
	c.must(json.Unmarshal(fmt.Appendf(nil, `{"id":%q,"type":%q,%s}`, id, c.name, attributes), &e))
	return e
}

func (c *contract) upsert(entities ...ngsild.Entity) {
	c.t.Helper()
	c.must(c.broker.Upsert(c.t.Context(), entities...))
}

func (c *contract) read(id string) ngsild.Entity {
	c.t.Helper()
	e, err := c.broker.Entity(c.t.Context(), id)
	c.must(err)
	return e
}

func (c *contract) writesAndReads() {
	start := time.Date(2026, 3, 4, 8, 0, 0, 123456000, time.UTC)
	// One sample, which brokers take out of its array, and a value below their six decimals.
	window := ngsild.Window{
		Stamp: ngsild.Stamp{Epoch: "e", Seq: 1}, Start: start, End: start.Add(time.Second), Slots: 10,
		Samples: []ngsild.Sample{{Time: start, Value: 1.25e-9}},
	}
	text, err := json.Marshal(window)
	c.must(err)
	first := c.entity("a", `"line":{"object":"urn:ngsi-ld:Line:north"},"strain":{"value":`+string(text)+`,"unitCode":"C62","observedAt":"2026-03-04T09:00:00.123456789+01:00"}`)
	c.upsert(first)
	c.upsert(c.entity("a", `"note":"a \"b\" ü"`), c.entity("b", `"note":"new"`)) // one is updated and one created

	got := c.read(first.ID).Attributes
	var back ngsild.Window
	c.must(json.Unmarshal(got["strain"].Value, &back))
	if diff := cmp.Diff(window, back); diff != "" {
		c.t.Errorf("the window has changed:\n%s", diff)
	}
	var note string
	c.must(json.Unmarshal(got["note"].Value, &note))
	expect(c.t, []string{note, string(got["line"].Value), got["strain"].UnitCode, got["strain"].ObservedAt.Format(time.RFC3339Nano)},
		`a "b" ü`, `"urn:ngsi-ld:Line:north"`, "C62", "2026-03-04T08:00:00.123Z")

	c.must(c.broker.Replace(c.t.Context(), c.entity("a", `"note":"alone"`)))
	expect(c.t, []int{len(c.read(first.ID).Attributes)}, 1)
}

func (c *contract) refusals() {
	if _, err := c.broker.Entity(c.t.Context(), "urn:ngsi-ld:"+c.name+":none"); !errors.Is(err, ngsild.ErrNotFound) {
		c.t.Errorf("reading an entity that does not exist: %v", err)
	}
	good, err := json.Marshal(c.entity("good", `"note":"kept"`))
	c.must(err)
	err = upsert(c.t.Context(), c.broker, fmt.Appendf(nil, `[{"id":"not a URI","type":%q},%s]`, c.name, good))
	if !errors.Is(err, ngsild.ErrInvalid) {
		c.t.Errorf("a batch with a bad entity: %v", err)
	}
	c.read("urn:ngsi-ld:" + c.name + ":good")
}

func (c *contract) pages() {
	var many []ngsild.Entity
	for i := range 110 {
		many = append(many, c.entity(fmt.Sprint("many-", i), fmt.Sprintf(`"rank":%d`, i)))
	}
	c.upsert(many...)
	ids := map[string]bool{}
	for e, err := range c.broker.Entities(c.t.Context(), ngsild.Query{Type: c.name, Q: "rank>=5"}) {
		c.must(err)
		ids[e.ID] = true
	}
	expect(c.t, []int{len(ids)}, 105)
}

func (c *contract) flow(name string, flow int) ngsild.Entity {
	return c.entity(name, fmt.Sprintf(`"flow":%d`, flow))
}

// expectFlow waits for the nth event, which must be the only one since the last.
func (c *contract) expectFlow(n int64, flow int) {
	c.t.Helper()
	expect(c.t, c.flows(n), fmt.Sprintf("urn:ngsi-ld:%s:watched=%d", c.name, flow))
}

func (c *contract) notifies() {
	c.upsert(c.flow("other", 1), c.flow("watched", 0))
	c.upsert(c.flow("watched", 1))
	c.expectFlow(1, 1)
	c.upsert(c.entity("watched", `"note":"not watched"`))
	for flow := 2; flow <= 5; flow++ { // more than would pause it, if the bridge's answer counted as a failure
		c.upsert(c.flow("watched", flow))
		c.expectFlow(int64(flow), flow)
	}
	c.restart()
	if log := c.log.String(); strings.Count(log, "msg=subscribed") != 1 || strings.Contains(log, "had paused") {
		c.t.Error("the subscription has not been left alone")
	}
}

func (c *contract) isRepaired() {
	for i, harm := range [][2]string{{http.MethodPatch, `{"isActive":false}`}, {http.MethodPatch, `{"q":"flow<0"}`}, {http.MethodDelete}} {
		var body json.RawMessage
		if harm[1] != "" {
			body = json.RawMessage(harm[1])
		}
		_, err := c.broker.Do(c.t.Context(), harm[0], c.subscriptionPath(), body)
		c.must(err)
		c.upsert(c.flow("watched", 10+i))
		c.expectFlow(int64(i+1), 10+i)
	}
	c.upsert(c.flow("watched", 20))
	c.expectFlow(4, 20)

	c.stop()
	c.config.Triggers = []bridge.Trigger{{Name: c.name + "-next", Type: c.name, Function: "judge"}}
	c.start().log.Await(c.t, "deleted the subscription of a removed trigger")
	c.stop()
	_, err := c.broker.Do(c.t.Context(), http.MethodGet, c.subscriptionPath(), nil)
	if !errors.Is(err, ngsild.ErrNotFound) {
		c.t.Errorf("the subscription of a removed trigger: %v", err)
	}
}
