package faas_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/alicebob/miniredis/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

type pump struct {
	Flow float64 `ngsi:"flow"`
}

type volume struct {
	Total float64 `ngsi:"total"`
}

var totalFlow = faas.OnEntity("total-flow", func(ctx context.Context, p pump) (volume, error) {
	total, err := faas.State[float64](ctx)
	if err != nil || p.Flow < 0 {
		return volume{math.NaN()}, err
	}
	*total += p.Flow
	return volume{*total}, nil
})

// recorder is a broker that notes what it is sent.
type recorder struct {
	mu      sync.Mutex
	status  int
	written []ngsild.Entity
}

func (r *recorder) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	var batch []ngsild.Entity
	if r.status == http.StatusNoContent && json.NewDecoder(req.Body).Decode(&batch) == nil {
		r.written = append(r.written, batch...)
	}
	w.WriteHeader(r.status)
}

func (r *recorder) answer(status int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status = status
}

func startTotalFlow(t *testing.T) (host.Instance, *recorder) {
	broker := &recorder{status: http.StatusNoContent}
	server := httptest.NewServer(broker)
	t.Cleanup(server.Close)
	return totalFlow.Instance(open(t, faasenv.Config{BrokerURL: server.URL, RedisURL: "redis://" + miniredis.RunT(t).Addr()})), broker
}

func flow(value int) string {
	return fmt.Sprintf(`{"id":"urn:pump","type":"Pump","flow":{"value":%d,"observedAt":"2026-03-04T08:00:00Z"}}`, value)
}

func TestResultGoesToACompanion(t *testing.T) {
	instance, broker := startTotalFlow(t)
	expect(t, invoke(t, instance, flow(2)), 200, `"total"`)
	if len(broker.written) != 1 {
		t.Fatalf("%d entities were written", len(broker.written))
	}
	result := broker.written[0]
	stamp, _ := result.Stamp()
	got := fmt.Sprintf("%s %s %s %s %d %s", result.ID, result.Type, result.Attributes[ngsild.ResultOf].Value,
		result.Attributes["total"].Value, stamp.Seq, result.ObservedAt().Format("15:04"))
	if want := `urn:pump:total-flow TotalFlowResult "urn:pump" 2 1 08:00`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}

	own, _ := json.Marshal(result)
	expect(t, invoke(t, instance, string(own)), 422, "would loop")
	expect(t, invoke(t, instance, `{"id":"urn:pump","type":"Pump"}`), 400, `\"flow\" is missing`)
	expect(t, invoke(t, instance, flow(-1)), 422, "NaN")
	broker.answer(http.StatusBadRequest)
	expect(t, invoke(t, instance, flow(1)), 422, "writing the result")
}

func TestWriteBackIsRepeatedButNeverGoesBack(t *testing.T) {
	instance, broker := startTotalFlow(t)
	send := func(key string, value, status int) {
		t.Helper()
		expect(t, invoke(t, instance, flow(value), host.HeaderIdempotencyKey, key), status, "")
	}
	broker.answer(http.StatusBadGateway)
	send("first", 2, 503)
	broker.answer(http.StatusNoContent)
	send("first", 2, 200)
	send("second", 3, 200)
	send("first", 2, 200)
	broker.expect(t, "#1=2", "#2=5")
}

// expect compares the results written, each by its number and total.
func (r *recorder) expect(t *testing.T, want ...string) {
	t.Helper()
	var got []string
	for _, result := range r.written {
		stamp, _ := result.Stamp()
		got = append(got, fmt.Sprintf("#%d=%s", stamp.Seq, result.Attributes["total"].Value))
	}
	if !cmp.Equal(got, want) {
		t.Errorf("written: %v, want %v", got, want)
	}
}

func TestALateWindowCountsButDoesNotReplaceALaterResult(t *testing.T) {
	instance, broker := startTotalFlow(t)
	for _, seq := range []int{6, 5, 5, 7} {
		body := fmt.Sprintf(`{"id":"urn:pump","type":"Pump","flow":%d,"other":{"value":{"epoch":"e","seq":%[1]d}}}`, seq)
		expect(t, invoke(t, instance, body, host.HeaderIdempotencyKey, fmt.Sprint(seq)), 200, "")
	}
	broker.expect(t, "#1=6", "#2=18")
}
