package console_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/valyala/fasthttp"

	bridge "github.com/pipit-fn/pipit/broker-bridge"
	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/config"
	"github.com/pipit-fn/pipit/internal/console"
	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/ngsild"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

const token, redisPassword, providerPassword, providerKey = `the "site's" <token>`, "redis-password", "provider-p@ssword", "provider-key"

// site is the console of a proxy, with a broker, Redis, a bridge, and a provider
// that has the real alarm function and one, vent, that is called for each Oven.
type site struct {
	t       *testing.T
	config  config.Config
	console *console.Console
	proxy   *proxy.Proxy
	broker  *ngsild.Client
	redis   *miniredis.Miniredis
	bridge  *bridge.Bridge
	// url is the console's, and proxyURL the proxy's own.
	url, proxyURL   string
	stop, stopStore func() error
	// refusal is vent's answer, unless it is empty. vented counts the calls that it has taken.
	refusal atomic.Pointer[string]
	vented  atomic.Int64
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func serve(t *testing.T, handler http.Handler) (url string, stop func() error) {
	l := testkit.Listen(t)
	return listen.URL(l), testkit.Run(t, func(ctx context.Context) error { return listen.Serve(ctx, l, handler) })
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s, quiet := &site{t: t, redis: miniredis.RunT(t)}, slog.New(slog.DiscardHandler)
	s.refusal.Store(new(""))
	s.redis.RequireAuth(redisPassword)
	var brokerURL string
	brokerURL, s.stopStore = serve(t, broker.New(broker.Options{Logger: quiet}))
	providerPort, proxyPort, bridgePort := testkit.Listen(t), testkit.Listen(t), testkit.Listen(t)
	s.proxyURL = listen.URL(proxyPort)
	s.config = must(config.Parse("the test", fmt.Sprintf(`
token: %q
broker: {url: %q}
state: {redis: "redis://:%s@%s"}
proxy: {url: %q}
bridge: {url: %q}
providers: [{name: hall, kind: openfaas, url: "http://%s@%s", auth: {headers: {X-Key: %s}}}]
triggers: [{name: ovens, type: Oven, function: vent}]
workflows: [{name: venting, steps: [vent]}]
`, token, brokerURL, redisPassword, s.redis.Addr(), s.proxyURL, listen.URL(bridgePort), url.UserPassword("pipit", providerPassword), providerPort.Addr(), providerKey), config.Sections...))
	s.broker = must(s.config.BrokerClient())
	t.Cleanup(s.broker.Close)

	env, closeEnv, err := faasenv.Config{BrokerURL: brokerURL, RedisURL: s.config.State.Redis, Logger: quiet}.Open()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(closeEnv)
	alarms := workload.Handler(alarm.New().Instance(env))
	testkit.Run(t, func(ctx context.Context) error {
		return workload.Serve(ctx, providerPort, func(rc *fasthttp.RequestCtx) {
			if refusal := *s.refusal.Load(); string(rc.Path()) == "/function/alarm" {
				alarms(rc)
			} else if refusal != "" {
				workload.Fail(rc, http.StatusUnprocessableEntity, refusal)
			} else if string(rc.Path()) == "/function/vent" {
				s.vented.Add(1)
			}
		}, time.Second)
	})
	s.proxy = must(proxy.New(must(s.config.ProxyConfig("", quiet))))
	testkit.Run(t, func(ctx context.Context) error { return s.proxy.Serve(ctx, proxyPort) })

	s.bridge = must(bridge.New(s.config.BridgeConfig(s.broker, "", t.TempDir(), quiet)))
	if err := s.bridge.Open(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.bridge.Close() })
	testkit.Run(t, func(ctx context.Context) error { return listen.Serve(ctx, bridgePort, s.bridge.Handler()) })
	testkit.Run(t, s.bridge.Run)
	<-s.bridge.Subscribed()

	s.console = must(console.New(s.config, console.Options{Proxy: s.proxy, Hosts: []string{"pipit.example"}}))
	t.Cleanup(s.console.Close)
	s.url, s.stop = serve(t, s.console)
	return s
}

// ask hands the console a request with the token, and with pairs of a header's name and value.
func ask(c *console.Console, method, path string, body io.Reader, header ...string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequest(method, "http://127.0.0.1:8090"+console.Path+path, body), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+token)
	for i := 0; i < len(header); i += 2 {
		if r.Header.Set(header[i], header[i+1]); header[i] == "Host" {
			r.Host = header[i+1]
		}
	}
	c.ServeHTTP(w, r)
	return w
}

// call returns the status and the body of a route's answer. With a body it is a POST.
func (s *site) call(route, body string, header ...string) string {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	w := ask(s.console, method, "api/"+route, strings.NewReader(body), header...)
	return fmt.Sprintf("%d %s", w.Code, w.Body)
}

func (s *site) expect(route, body string, parts ...string) string {
	s.t.Helper()
	got := s.call(route, body)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			s.t.Errorf("%s %.100s:\ngot  %.600s\nwant %s", route, body, got, part)
		}
	}
	return got
}

func (s *site) await(route, part string) {
	s.t.Helper()
	testkit.Await(s.t, part+" in "+route, func() bool { return strings.Contains(s.call(route, ""), part) })
}

func (s *site) write(entities ...ngsild.Entity) {
	s.t.Helper()
	if err := s.broker.Upsert(s.t.Context(), entities...); err != nil {
		s.t.Fatal(err)
	}
}

var began = time.Now().Truncate(time.Second)

func windowStart(seq int) time.Time { return began.Add(time.Duration(seq) * time.Second) }

// machine is a write of the gateway's, in which heat is 100 times seq, then bad, and then one more.
func machine(id string, seq int) ngsild.Entity {
	stamp, start := ngsild.Stamp{Epoch: "e", Seq: uint64(seq)}, windowStart(seq)
	heat := must(ngsild.NewProperty(ngsild.Window{Stamp: stamp, Start: start, End: windowStart(seq + 1), Slots: 4, Samples: []ngsild.Sample{
		{Time: start, Value: 100 * float64(seq)}, {Time: start.Add(time.Second / 4), Value: math.NaN(), Quality: 0x80000000}, {Time: start.Add(time.Second / 2), Value: 100*float64(seq) + 1},
	}}))
	heat.ObservedAt, heat.UnitCode = windowStart(seq+1), "KEL"
	return ngsild.Entity{ID: id, Type: "Machine", Attributes: map[string]ngsild.Attribute{"heat": heat, ngsild.WindowStamp: must(ngsild.NewProperty(stamp))}}
}

// result is one of anomaly, whose threshold is 1. Its window is so long that no machine goes quiet during a test.
func result(id string, seq int, score float64) ngsild.Entity {
	r := anomaly.Result{Verdict: anomaly.Normal, Score: &score, Threshold: 1, Model: "m.onnx", WindowStart: new(began.Add(-time.Hour)), WindowEnd: windowStart(seq + 1)}
	if score > 1 {
		r.Verdict = anomaly.Anomalous
	}
	e := must(must(ngsild.NewMapping[anomaly.Result]()).Encode(r))
	e.ID, e.Type = id+":anomaly", anomaly.ResultType
	e.Attributes[ngsild.ResultOf], e.Attributes[ngsild.ResultStamp] = ngsild.NewRelationship(id), must(ngsild.NewProperty(ngsild.Stamp{Epoch: "r", Seq: uint64(seq)}))
	return e
}

// raise has the alarm function raise one for a machine.
func (s *site) raise(id string) {
	s.t.Helper()
	for seq := 1; seq <= 3; seq++ {
		answer, err := s.proxy.Invoke(s.t.Context(), proxy.Request{Function: alarm.Name, Body: must(json.Marshal(result(id, seq, 7)))})
		if err != nil || answer.Status >= http.StatusMultipleChoices {
			s.t.Fatalf("the alarm function: %v %s", err, answer.Body)
		}
	}
}

// bury makes a dead letter of an oven that has a label, with that label as its error.
func (s *site) bury(id, label string) bridge.Letter {
	s.t.Helper()
	s.refusal.Store(&label)
	before := len(s.bridge.Letters(""))
	s.write(ngsild.Entity{ID: id, Type: "Oven", Attributes: map[string]ngsild.Attribute{"label": must(ngsild.NewProperty(label))}})
	testkit.Await(s.t, "a dead letter", func() bool { return len(s.bridge.Letters("")) > before })
	return s.bridge.Letters("")[before]
}
