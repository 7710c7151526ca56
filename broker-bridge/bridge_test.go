package bridge_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const subscription = "urn:ngsi-ld:Subscription:watch"

// rig is a bridge between the embedded broker and a proxy that notes its calls.
type rig struct {
	t      *testing.T
	bridge *bridge.Bridge
	broker *ngsild.Client
	stop   func() error
	log    testkit.Buffer
	down   atomic.Bool // the bridge cannot be reached

	mu     sync.Mutex
	calls  []call
	answer func(key string, attempt int) int
}

type call struct{ key, path, tenant, entity, authorization, body string }

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	c := call{req.Header.Get("Idempotency-Key"), req.URL.Path, req.Header.Get("NGSILD-Tenant"), req.Header.Get("X-Pipit-Entity"), req.Header.Get("Authorization"), string(body)}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.calls = append(r.calls, c)
	if r.answer != nil {
		attempt := len(slices.DeleteFunc(slices.Clone(r.calls), func(other call) bool { return other.key != c.key }))
		w.WriteHeader(r.answer(c.key, attempt))
	}
}

func start(t *testing.T, token string, answer func(key string, attempt int) int) *rig {
	r := &rig{t: t, answer: answer}
	serve := func(handler http.Handler) string {
		server := httptest.NewServer(handler)
		t.Cleanup(server.Close)
		return server.URL
	}
	own := serve(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if r.down.Load() {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		r.bridge.Handler().ServeHTTP(w, req)
	}))
	client, err := ngsild.NewClient(serve(broker.New(broker.Options{Logger: r.log.Logger()})), nil)
	if err != nil {
		t.Fatal(err)
	}
	r.broker = client.WithTenant("plant")
	// One from an earlier configuration, whose filter must not survive.
	if _, err := r.broker.Do(t.Context(), "POST", "/subscriptions", []byte(`{"id":"`+subscription+`","type":"Subscription","entities":[{"type":"Machine"}],"q":"never==1","notification":{"endpoint":{"uri":"`+own+`"}}}`)); err != nil {
		t.Fatal(err)
	}
	r.bridge, err = bridge.New(bridge.Config{
		Triggers: []bridge.Trigger{{Name: "watch", Type: "Machine", Function: "judge"}},
		Broker:   r.broker, URL: own, ProxyURL: serve(r), Token: token, Logger: r.log.Logger(),
	})
	if err != nil {
		t.Fatal(err)
	}
	r.stop = testkit.Run(t, r.bridge.Run)
	<-r.bridge.Subscribed()
	return r
}

func machine(id string, seq int) string {
	return fmt.Sprintf(`{"id":%q,"type":"Machine","flow":{"type":"Property","value":{"epoch":"e","seq":%d}}}`, id, seq)
}

func (r *rig) write(entity string) {
	r.t.Helper()
	var e ngsild.Entity
	if err := json.Unmarshal([]byte(entity), &e); err != nil {
		r.t.Fatal(err)
	}
	if err := r.broker.Upsert(r.t.Context(), e); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) post(body string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	r.bridge.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodPost, "/notify", strings.NewReader(body)))
	return w
}

func (r *rig) notify(id string, entities ...string) {
	r.t.Helper()
	w := r.post(fmt.Sprintf(`{"id":%q,"subscriptionId":%q,"data":[%s]}`, id, subscription, strings.Join(entities, ",")))
	if w.Code != http.StatusOK || w.Body.Len() != 0 {
		r.t.Fatalf("answered %d %s", w.Code, w.Body)
	}
}

// keys waits until n events are dealt with, and returns the calls' keys without their common start.
func (r *rig) keys(n int64) (keys []string) {
	r.t.Helper()
	testkit.Await(r.t, "the events", func() bool { s := r.bridge.Status()[0]; return s.Delivered+s.Failed >= n })
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, c := range r.calls {
		keys = append(keys, strings.TrimPrefix(c.key, "watch/plant/urn:"))
	}
	return keys
}

func expect(t *testing.T, got []string, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestAWriteBecomesACall(t *testing.T) {
	r := start(t, "secret", nil)
	r.write(machine("urn:a/ü", 7))
	expect(t, r.keys(1), "a%2F%C3%BC/e/7")
	if c := r.calls[0]; c.path != "/function/judge" || c.tenant != "plant" || c.entity != "urn:a/ü" || c.authorization != "Bearer secret" || !strings.Contains(c.body, `"seq":7`) {
		t.Errorf("the call is %+v", c)
	}
	if w := r.post(`{}`); w.Code != http.StatusUnauthorized {
		t.Errorf("a notification without the secret got %d", w.Code)
	}
}

func TestRetriesKeepEachEntitysOrder(t *testing.T) {
	otherDone := false
	r := start(t, "", func(key string, _ int) int {
		otherDone = otherDone || strings.HasSuffix(key, "b/e/2")
		if strings.HasSuffix(key, "a/e/1") && !otherDone { // a is stuck until b has passed it
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	r.notify("n", machine("urn:a", 1), machine("urn:a", 2), machine("urn:b", 1), machine("urn:b", 2), machine("urn:a", 3))
	ofA := slices.DeleteFunc(r.keys(5), func(key string) bool { return key[0] != 'a' })
	expect(t, slices.Compact(ofA), "a/e/1", "a/e/2", "a/e/3")
}

func TestWhatIsRepeated(t *testing.T) {
	statuses := []int{400, 422, 500, 503, 429, 404, 204}
	r := start(t, "", func(key string, attempt int) int {
		status := statuses[key[len(key)-1]-'1']
		if attempt > 1 && status != 500 {
			return http.StatusOK
		}
		return status
	})
	for seq := range statuses {
		r.notify("n", machine("urn:a", seq+1))
	}
	if got := strings.ReplaceAll(strings.Join(r.keys(7), ""), "a/e/", ""); got != "123334455667" {
		t.Errorf("calls by seq: %s", got)
	}
	if failed := r.bridge.Status()[0].Failed; failed != 3 {
		t.Errorf("%d events failed, want 3", failed)
	}
}

func TestOvertakingAndGaps(t *testing.T) {
	t.Parallel()
	r := start(t, "", nil)
	r.notify("n", machine("urn:a", 1))
	r.keys(1)
	r.notify("n", machine("urn:a", 3), machine("urn:a", 2), machine("urn:a", 6))
	expect(t, r.keys(4), "a/e/1", "a/e/2", "a/e/3", "a/e/6")
	if missed := r.bridge.Status()[0].Missed; missed != 2 {
		t.Errorf("%d events are counted as missed, want 2", missed)
	}
	r.notify("n", strings.Replace(machine("urn:a", 5), `"e"`, `"new"`, 1), machine("urn:b", 9), machine("urn:a", 7))
	r.keys(7)
	if missed := r.bridge.Status()[0].Missed; missed != 6 {
		t.Errorf("%d events are counted as missed, want 4 more: those of the new epoch, and none for the new entity or the straggler", missed)
	}
}

func TestAStuckEntityLeavesRoomForOthers(t *testing.T) {
	t.Parallel()
	var cured atomic.Bool
	defer cured.Store(true)
	r := start(t, "", func(key string, _ int) int {
		if strings.Contains(key, "urn:stuck") && !cured.Load() {
			return http.StatusTooManyRequests
		}
		return http.StatusOK
	})
	large := func(id string) string { // 16 of them fill the queue
		return `{"id":"` + id + `","type":"Machine"` + strings.Repeat(" ", 4<<20-1000) + `}`
	}
	for range 16 {
		r.notify("", large("urn:stuck"))
	}
	r.notify("", large("urn:stuck")) // with a 200, since refusals pause the subscription
	r.log.Await(t, "the queue is full")
	r.notify("", large("urn:healthy"))
	r.keys(1)
}

func TestKeysOfEntitiesWithoutWindows(t *testing.T) {
	r := start(t, "", nil)
	plain := `{"id":"urn:a","type":"Machine","flow":1}`
	r.notify("first", plain, plain)
	r.notify("first", plain) // the broker's own retry
	r.notify("second", plain)
	keys := r.keys(4)
	if keys[0] != keys[2] || keys[0] == keys[1] || keys[0] == keys[3] {
		t.Errorf("only the retry should share a key: %q", keys)
	}
}

func TestMalformedNotifications(t *testing.T) {
	r := start(t, "", nil)
	with := func(data string) string { return `{"subscriptionId":"` + subscription + `","data":` + data + `}` }
	for body, want := range map[string]string{
		``:                                     "400 the notification is not JSON",
		`[]`:                                   "400 the notification is a JSON array",
		`{"data":[]}`:                          `400 the notification has no "subscriptionId"`,
		with(`null`):                           `400 the notification has no "data"`,
		with(`{}`):                             `400 the notification's "data" cannot be a JSON object`,
		with(`[{"type":"Machine"}]`):           `400 data[0]: the entity has no "id"`,
		with(`[{"id":"urn:\n","type":"M"}]`):   `400 data[0]: the entity's id "urn:\n" has a control`,
		`{"subscriptionId":"urn:x","data":[]}`: `404 no trigger has the subscription "urn:x"`,
		strings.Repeat(" ", 17<<20):            "413 the notification is over 16 MiB",
	} {
		w := r.post(body)
		var answer struct{ Error string }
		_ = json.Unmarshal(w.Body.Bytes(), &answer)
		if got := fmt.Sprint(w.Code, " ", answer.Error); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	r.notify("n", `5`, machine("urn:a", 1))
	expect(t, r.keys(1), "a/e/1")
	r.log.Await(t, "part of a notification is malformed")
}

func TestSubscriptionIsRevivedAndRemade(t *testing.T) {
	t.Parallel()
	r := start(t, "", nil)
	writeUntilDelivered := func() {
		before := r.bridge.Status()[0].Delivered
		testkit.Await(t, "a notification", func() bool {
			r.write(machine("urn:a", 1))
			return r.bridge.Status()[0].Delivered > before
		})
	}
	r.down.Store(true)
	testkit.Await(t, "the pause", func() bool {
		r.write(machine("urn:a", 1))
		return strings.Contains(r.log.String(), "had paused the subscription")
	})
	r.down.Store(false)
	writeUntilDelivered()

	if _, err := r.broker.Do(t.Context(), "DELETE", "/subscriptions/"+subscription, nil); err != nil {
		t.Fatal(err)
	}
	testkit.Await(t, "a new subscription", func() bool { return strings.Count(r.log.String(), "msg=subscribed") == 2 })
	writeUntilDelivered()
}

func TestStopDeliversWhatItCanAndSaysWhatIsLost(t *testing.T) {
	t.Parallel()
	r := start(t, "", func(key string, attempt int) int {
		if strings.Contains(key, "urn:stuck") || attempt == 1 {
			return http.StatusServiceUnavailable
		}
		return http.StatusOK
	})
	r.notify("n", machine("urn:stuck", 1), machine("urn:stuck", 2), machine("urn:a", 1), machine("urn:a", 2))
	testkit.WantError(t, r.stop(), "2 events are lost")
	if w := r.post(`{"subscriptionId":"` + subscription + `","data":[` + machine("urn:a", 3) + `]}`); w.Code != http.StatusServiceUnavailable {
		t.Errorf("a stopped bridge answered %d", w.Code)
	}
}
