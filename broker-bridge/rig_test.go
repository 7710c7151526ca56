package bridge_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/history"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const subscription = "urn:ngsi-ld:Subscription:watch"

// rig is a bridge between the embedded broker and a proxy that notes its calls.
type rig struct {
	t      *testing.T
	config bridge.Config
	bridge *bridge.Bridge
	stop   func()
	log    testkit.Buffer
	// handler is nil while the bridge cannot be reached.
	handler    atomic.Pointer[http.Handler]
	brokerAway atomic.Bool
	// embedded is replaced to have the broker restart without its data.
	embedded atomic.Pointer[broker.Broker]
	// serving is held for reading by each of the broker's requests, whose notifications follow its answer.
	serving sync.RWMutex

	mu     sync.Mutex
	calls  []call
	answer func(key string, attempt int) int
	tries  map[string]int
}

type call struct {
	key, path, body string
	header          http.Header
}

func (r *rig) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, _ := io.ReadAll(req.Body)
	c := call{req.Header.Get("Idempotency-Key"), req.URL.Path, string(body), req.Header}
	r.mu.Lock()
	r.calls = append(r.calls, c)
	r.tries[c.key]++
	answer, attempt := r.answer, r.tries[c.key]
	r.mu.Unlock()
	if answer != nil {
		w.WriteHeader(answer(c.key, attempt))
	}
}

func (r *rig) answerWith(answer func(key string, attempt int) int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.answer = answer
}

func always(status int) func(string, int) int { return func(string, int) int { return status } }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newRig's configuration can be changed before each start.
func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{t: t, tries: map[string]int{}}
	r.embedded.Store(broker.New(broker.Options{}))
	client, err := ngsild.NewClient(serve(t, func(w http.ResponseWriter, req *http.Request) {
		r.serving.RLock()
		defer r.serving.RUnlock()
		if r.brokerAway.Load() {
			w.WriteHeader(http.StatusBadGateway)
		} else {
			r.embedded.Load().ServeHTTP(w, req)
		}
	}), nil)
	r.must(err)
	r.config = bridge.Config{
		Triggers: []bridge.Trigger{{Name: "watch", Type: "Machine", Function: "judge"}},
		Broker:   client.WithTenant("plant"), ProxyURL: serve(t, r.ServeHTTP), Data: t.TempDir(), Logger: r.log.Logger(),
	}
	r.config.URL = serve(t, r.serveBridge)
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%+v\n%s", r.bridge.Status(), &r.log)
		}
	})
	return r
}

func (r *rig) serveBridge(w http.ResponseWriter, req *http.Request) {
	if handler := r.handler.Load(); handler != nil {
		(*handler).ServeHTTP(w, req)
	} else {
		w.WriteHeader(http.StatusBadGateway)
	}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) trigger() *bridge.Trigger { return &r.config.Triggers[0] }

// start returns once the bridge has subscribed, and has seen what the broker holds.
func (r *rig) start() *rig {
	r.t.Helper()
	b, err := bridge.New(r.config)
	r.must(err)
	r.must(b.Open())
	r.bridge = b
	r.handler.Store(new(b.Handler()))
	stop := testkit.Run(r.t, b.Run)
	r.stop = sync.OnceFunc(func() {
		r.handler.Store(nil)
		r.must(stop())
		r.must(b.Close())
	})
	r.t.Cleanup(r.stop)
	testkit.Await(r.t, "the subscriptions", b.Ready)
	return r
}

func (r *rig) restart() {
	r.t.Helper()
	r.stop()
	r.start()
}

// killed returns the folder that a kill would leave now. The spool must be at rest but for its marks of what is done.
func (r *rig) killed() string {
	dir := r.t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(r.config.Data)); err != nil {
		r.t.Error(err)
	}
	return dir
}

// machine is a gateway's write, and result a function's.
func machine(id, epoch string, seq int) string {
	return fmt.Sprintf(`{"id":%q,"type":"Machine","flow":{"type":"Property","value":%d},"windowStamp":{"type":"Property","value":{"epoch":%q,"seq":%[2]d}}}`, id, seq, epoch)
}

func result(id, epoch string, seq int) string {
	return strings.Replace(machine(id, epoch, seq), "windowStamp", "resultStamp", 1)
}

func plain(id string, flow int) string {
	return fmt.Sprintf(`{"id":%q,"type":"Machine","flow":{"type":"Property","value":%d}}`, id, flow)
}

func series(id, epoch string, from, to int) (entities []string) {
	for seq := from; seq <= to; seq++ {
		entities = append(entities, machine(id, epoch, seq))
	}
	return entities
}

// write, while the bridge cannot be reached, returns only once the notification has failed.
func (r *rig) write(entities ...string) {
	r.t.Helper()
	r.must(upsert(r.t.Context(), r.config.Broker, []byte("["+strings.Join(entities, ",")+"]")))
	if r.handler.Load() == nil {
		r.serving.Lock()
		defer r.serving.Unlock()
	}
}

func (r *rig) request(method, path, body string, header ...string) *httptest.ResponseRecorder {
	w, req := httptest.NewRecorder(), httptest.NewRequest(method, path, strings.NewReader(body))
	for pair := range slices.Chunk(header, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	r.bridge.Handler().ServeHTTP(w, req)
	return w
}

func (r *rig) post(id string, entities ...string) *httptest.ResponseRecorder {
	return r.request("POST", "/notify", fmt.Sprintf(`{"id":%q,"subscriptionId":%q,"data":[%s]}`, id, subscription, strings.Join(entities, ",")))
}

func (r *rig) notify(entities ...string) {
	r.t.Helper()
	if w := r.post("", entities...); w.Code != http.StatusOK || w.Header().Get("Content-Length") != "0" {
		r.t.Fatalf("answered %d %s", w.Code, w.Body)
	}
}

func (r *rig) status() bridge.TriggerStatus { return r.bridge.Status().Triggers[0] }

// settle waits until this bridge has dealt with n events and has no more, and returns the calls since the last time.
func (r *rig) settle(n int64) []call {
	r.t.Helper()
	testkit.Await(r.t, "the events", func() bool { s := r.status(); return s.Delivered+s.Failed+s.Stale+s.Lost >= n && s.Queued == 0 })
	r.mu.Lock()
	defer r.mu.Unlock()
	calls := r.calls
	r.calls = nil
	return calls
}

// keys is settle for the calls' keys, without their common start.
func (r *rig) keys(n int64) (keys []string) {
	r.t.Helper()
	for _, c := range r.settle(n) {
		keys = append(keys, strings.TrimPrefix(c.key, "watch/plant/urn:"))
	}
	return keys
}

// flows is settle for the entities and their values.
func (r *rig) flows(n int64) (flows []string) {
	r.t.Helper()
	for _, c := range r.settle(n) {
		var e ngsild.Entity
		r.must(json.Unmarshal([]byte(c.body), &e))
		flows = append(flows, e.ID+"="+string(e.Attributes["flow"].Value))
	}
	return flows
}

func expect[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func keysOf(prefix string, from, to int) (keys []string) {
	for seq := from; seq <= to; seq++ {
		keys = append(keys, prefix+strconv.Itoa(seq))
	}
	return keys
}

// fakeGateway holds every window of its rows, and gives at most three at a time.
type fakeGateway struct {
	away, blackHole atomic.Bool
	polls           atomic.Int64

	mu   sync.Mutex
	rows []history.Epoch
}

func (r *rig) addGateway() *fakeGateway {
	g, token := new(fakeGateway), r.config.Token
	r.config.Gateways = append(r.config.Gateways, serve(r.t, func(w http.ResponseWriter, req *http.Request) {
		switch {
		case g.blackHole.Load():
			<-req.Context().Done()
		case g.away.Load(), strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ") != token:
			w.WriteHeader(http.StatusBadGateway)
		default:
			g.serve(w, req)
		}
	}))
	return g
}

// An epoch's age in seconds: begun after any trigger of a test, or long before.
const young, old = 0, 3600

func (g *fakeGateway) holds(id, epoch string, age float64, first, last uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	row := history.Epoch{ID: id, Type: "Machine", Tenant: "plant", Epoch: epoch, Age: age, First: first, Last: last}
	if i := slices.IndexFunc(g.rows, func(e history.Epoch) bool { return e.ID == id && e.Epoch == epoch }); i >= 0 {
		g.rows[i] = row
	} else {
		g.rows = append(g.rows, row)
	}
}

func (g *fakeGateway) serve(w http.ResponseWriter, req *http.Request) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if req.URL.Path == "/entities" {
		g.polls.Add(1)
		_ = json.NewEncoder(w).Encode(g.rows)
		return
	}
	from, _ := strconv.Atoi(req.FormValue("from"))
	to, _ := strconv.Atoi(req.FormValue("to"))
	for _, row := range g.rows {
		if row.ID == req.FormValue("entity") && row.Epoch == req.FormValue("epoch") {
			from = max(from, int(row.First))
			fmt.Fprintf(w, "[%s]", strings.Join(series(row.ID, row.Epoch, from, min(to, from+2)), ","))
			return
		}
	}
	w.WriteHeader(http.StatusNotFound)
}

func upsert(ctx context.Context, broker *ngsild.Client, entities []byte) error {
	_, err := broker.Do(ctx, http.MethodPost, "/entityOperations/upsert?options=update", entities)
	return err
}
