package proxy

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/scheduler-proxy/policy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

func server(t *testing.T, handler http.HandlerFunc) string {
	s := httptest.NewServer(handler)
	t.Cleanup(s.Close)
	return s.URL
}

func answering(status int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for _, name := range headers {
			w.Header().Set(name, "x")
		}
		w.WriteHeader(status)
	}
}

// refusing is an address on which nothing can listen: port 0.
const refusing = "http://127.0.0.1:0"

// at returns plain providers named a, b and so on.
func at(urls ...string) (providers []provider.Config) {
	for i, url := range urls {
		providers = append(providers, provider.Config{Name: string(rune('a' + i)), Kind: provider.HTTP, URL: url})
	}
	return providers
}

var idempotent = []Function{{Name: "f", Idempotent: true}}

var hedging = Budgets{Hedges: new(0.4)}

// open hedges only if asked to, as a busy machine would otherwise add attempts at random.
func open(t testing.TB, config Config) *Proxy {
	t.Helper()
	config.Budgets.Hedges = cmp.Or(config.Budgets.Hedges, new(0.0))
	config.Logger = cmp.Or(config.Logger, slog.New(slog.DiscardHandler))
	p, err := New(config)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func listenFor(t *testing.T, p *Proxy) (url string, stop func() error) {
	listener := testkit.Listen(t)
	return listen.URL(listener), testkit.Run(t, func(ctx context.Context) error { return p.Serve(ctx, listener) })
}

func serve(t *testing.T, config Config) string {
	url, _ := listenFor(t, open(t, config))
	return url
}

// gate is a provider that holds its calls until it is opened, at the latest when the test ends.
type gate struct {
	url     string
	arrived atomic.Int64
	open    func()
}

func newGate(t *testing.T) *gate {
	opened := make(chan struct{})
	g := &gate{open: sync.OnceFunc(func() { close(opened) })}
	g.url = server(t, func(w http.ResponseWriter, r *http.Request) {
		g.arrived.Add(1)
		<-opened
		_, _ = io.Copy(w, r.Body)
	})
	t.Cleanup(g.open)
	return g
}

func (g *gate) await(t *testing.T, calls int64) {
	t.Helper()
	testkit.Await(t, "the calls at the provider", func() bool { return g.arrived.Load() >= calls })
}

// later posts a call, and returns a function that waits for its status and body.
func later(url string) func() string {
	done := make(chan string, 1)
	go func() {
		got, _ := testkit.Post(url, "payload")
		done <- got
	}()
	return func() string { return <-done }
}

type answer struct {
	status int
	header http.Header
	body   string
}

func post(t *testing.T, url string, header http.Header) answer {
	t.Helper()
	req, err := http.NewRequest(http.MethodPost, url, strings.NewReader("payload"))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = header
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = resp.Body.Close() }()
	body, _ := io.ReadAll(resp.Body)
	return answer{resp.StatusCode, resp.Header, string(body)}
}

func TestWhatReachesEachKindOfProvider(t *testing.T) {
	base := server(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		w.Header().Set("X-Nuclio-Filestream-Path", "/a/file")
		w.Header().Set("X-Own", "kept")
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprintf(w, "%s %s %q %q", r.RequestURI, body, r.Header["X-Nuclio-Target"],
			[]string{r.Header.Get("Idempotency-Key"), r.Header.Get("Authorization") + r.Header.Get("Cookie"), strings.Join(r.Header["Link"], "+")})
	})
	const rest = `?q=a%26b payload %s ["k" "" "a+b"]`
	for want, p := range map[string]provider.Config{
		"/function/f/x%20y/%252e//a%2Fb(1)" + strings.Replace(rest, "%s", "[]", 1): {Kind: provider.OpenFaaS, URL: base + "/"},
		"/x%20y/%252e//a%2Fb(1)" + strings.Replace(rest, "%s", `["f"]`, 1):         {Kind: provider.Nuclio, URL: base},
		"/v/f/x%20y/%252e//a%2Fb(1)" + strings.Replace(rest, "%s", "[]", 1):        {Kind: provider.HTTP, URL: base + "/v/{function}"},
	} {
		p.Name = "p"
		got := post(t, serve(t, Config{Providers: []provider.Config{p}, Token: "secret"})+"/function/f/x%20y/%252e//a%2Fb(1)?q=a%26b", http.Header{
			"Authorization": {"Bearer secret"}, "Cookie": {"a=b"}, "Idempotency-Key": {"k"}, "X-Nuclio-Target": {"other"}, "Link": {"a", "b"},
		})
		if got.status != http.StatusTeapot || got.body != want {
			t.Errorf("%s: got %d %s\nwant %s", p.Kind, got.status, got.body, want)
		}
		if got.header.Get("X-Own") != "kept" || got.header.Get("X-Nuclio-Filestream-Path") != "" || got.header.Get(HeaderProvider) != "p" {
			t.Errorf("%s: headers %v", p.Kind, got.header)
		}
	}
}

func TestFailover(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	good := server(t, answering(http.StatusOK))
	for name, c := range map[string]struct {
		first            string
		kind             provider.Kind
		once, idempotent int // the status that the caller gets
	}{
		"refused connection":     {first: refusing, once: 200, idempotent: 200},
		"platform's 429":         {first: server(t, answering(429)), once: 200, idempotent: 200},
		"Nuclio has no worker":   {first: server(t, answering(503)), kind: provider.Nuclio, once: 200, idempotent: 200},
		"the shim has no child":  {first: server(t, answering(503, host.HeaderNotRun)), once: 200, idempotent: 200},
		"platform's 504":         {first: server(t, answering(504)), once: 504, idempotent: 200},
		"broken connection":      {first: server(t, hangUp), once: 502, idempotent: 200},
		"handler's error":        {first: server(t, answering(503, host.HeaderInstance)), kind: provider.Nuclio, once: 503, idempotent: 200},
		"handler's panic":        {first: server(t, answering(500, host.HeaderInstance)), once: 500, idempotent: 200},
		"not deployed there":     {first: server(t, answering(404)), once: 404, idempotent: 200},
		"handler's own 4xx stay": {first: server(t, answering(422, host.HeaderInstance)), once: 422, idempotent: 422},
	} {
		url := serve(t, Config{
			Providers: []provider.Config{{Name: "first", Kind: cmp.Or(c.kind, provider.OpenFaaS), URL: c.first}, {Name: "second", Kind: provider.HTTP, URL: good}},
			Functions: []Function{{Name: "idempotent", Idempotent: true}}, Policy: policy.First,
		})
		once, idempotent := post(t, url+"/function/once", nil), post(t, url+"/function/idempotent", nil)
		if once.status != c.once || idempotent.status != c.idempotent {
			t.Errorf("%s: got %d and, if idempotent, %d; want %d and %d", name, once.status, idempotent.status, c.once, c.idempotent)
		}
	}
}

func TestNotRunIsSaidOnlyOfAllAttempts(t *testing.T) {
	second := provider.Config{Name: "b", Kind: provider.HTTP, URL: server(t, answering(503, host.HeaderNotRun))}
	for first, want := range map[string]string{refusing: "true", server(t, answering(504)): ""} {
		url := serve(t, Config{Providers: []provider.Config{{Name: "a", Kind: provider.HTTP, URL: first}, second}, Functions: []Function{{Name: "f", Idempotent: true}}, Policy: policy.First})
		if got := post(t, url+"/function/f", nil).header.Get(host.HeaderNotRun); got != want {
			t.Errorf("after %s: got %q, want %q", first, got, want)
		}
	}
}

func TestALoginGoesOnlyToItsProvider(t *testing.T) {
	busy := strings.Replace(server(t, answering(429)), "//", "//edge:secret@", 1)
	echo := server(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["Authorization"]) })
	url := serve(t, Config{Providers: []provider.Config{{Name: "a", Kind: provider.HTTP, URL: busy}, {Name: "b", Kind: provider.HTTP, URL: echo}}, Policy: policy.First})
	if got := post(t, url+"/function/f", nil); got.body != "[]" {
		t.Errorf("the second provider got %s", got.body)
	}
}

func TestAProviderThatLacksTheFunctionAttractsNoCalls(t *testing.T) {
	url := serve(t, Config{Providers: []provider.Config{
		{Name: "lacks", Kind: provider.OpenFaaS, URL: server(t, answering(404))},
		{Name: "has", Kind: provider.OpenFaaS, URL: server(t, answering(200, host.HeaderInstance))},
	}})
	refused := 0
	for range 50 {
		if post(t, url+"/function/f", nil).status != 200 {
			refused++
		}
	}
	if refused > 3 { // a 404 could be a handler's own, so a call that is not idempotent keeps it
		t.Errorf("%d calls were refused", refused)
	}
}

func TestAConflictIsNeverTakenForNotRun(t *testing.T) {
	var calls atomic.Int64
	redeployed := server(t, func(w http.ResponseWriter, r *http.Request) {
		if calls.Add(1) == 1 {
			answering(200, host.HeaderInstance)(w, r)
			return
		}
		w.WriteHeader(http.StatusConflict)
	})
	url := serve(t, Config{Providers: []provider.Config{{Name: "a", Kind: provider.HTTP, URL: redeployed}, {Name: "b", Kind: provider.HTTP, URL: redeployed}}, Policy: policy.First})
	post(t, url+"/function/f", nil)
	if got := post(t, url+"/function/f", nil); got.status != 409 || calls.Load() != 2 {
		t.Errorf("got %d, and the handler ran %d times for two calls", got.status, calls.Load())
	}
}

func TestAForeignHandlersOwn4xxStays(t *testing.T) {
	foreign := server(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/missing" {
			http.NotFound(w, r)
		}
	})
	url := serve(t, Config{
		Providers: []provider.Config{{Name: "a", Kind: provider.HTTP, URL: foreign}, {Name: "b", Kind: provider.HTTP, URL: foreign}},
		Functions: []Function{{Name: "f", Idempotent: true}}, Policy: policy.First,
	})
	post(t, url+"/function/f", nil)
	if got := post(t, url+"/function/f/missing", nil); got.status != 404 || got.header.Get(HeaderAttempts) != "1" {
		t.Errorf("got %+v", got)
	}
}

func TestDeadline(t *testing.T) {
	release := make(chan struct{})
	defer close(release)
	url := serve(t, Config{Providers: []provider.Config{{Name: "hung", Kind: provider.HTTP, URL: server(t, func(http.ResponseWriter, *http.Request) { <-release })}}})
	if got := post(t, url+"/function/f", http.Header{host.HeaderTimeout: {"300"}}); got.status != 504 || !strings.Contains(got.body, "provider hung") {
		t.Errorf("got %+v", got)
	}
}

func TestDQNLeavesAProviderThatGoesDown(t *testing.T) {
	var down atomic.Bool
	var wasted atomic.Int64
	edge := server(t, func(w http.ResponseWriter, _ *http.Request) {
		if down.Load() {
			wasted.Add(1)
			w.WriteHeader(http.StatusTooManyRequests)
		}
	})
	url := serve(t, Config{Providers: []provider.Config{{Name: "edge", Kind: provider.HTTP, URL: edge}, {Name: "cloud", Kind: provider.HTTP, URL: server(t, answering(200))}}})
	if got := post(t, url+"/function/f", nil); got.header.Get(HeaderProvider) != "edge" {
		t.Errorf("the first call went to %s", got.header.Get(HeaderProvider))
	}
	down.Store(true)
	for range 100 {
		if got := post(t, url+"/function/f", nil); got.status != 200 {
			t.Fatalf("got %+v", got)
		}
	}
	if wasted.Load() > 20 {
		t.Errorf("%d of 100 calls were tried on the provider that is down", wasted.Load())
	}
}

func TestRefusals(t *testing.T) {
	url := serve(t, Config{Providers: []provider.Config{{Name: "off", Kind: provider.HTTP, URL: refusing}}, Token: "secret"})
	token := http.Header{"Authorization": {"Bearer secret"}}
	for _, c := range []struct {
		path   string
		header http.Header
		status int
		cause  string
	}{
		{"/healthz", nil, 200, "OK"},
		{"/function/f", nil, 401, "token"},
		{"/other", token, 404, "/function/NAME"},
		{"/function/f/%2e%2e/%2e%2e/system", token, 400, ".. segment"},
		{"/function/", token, 400, "cannot name a function"},
		{"/function/a@b", token, 400, "cannot name a function"},
		{"/function/f", http.Header{"Authorization": {"Bearer secret"}, host.HeaderTimeout: {"soon"}}, 400, host.HeaderTimeout},
		{"/function/f", token, 503, "did not run"},
	} {
		if got := post(t, url+c.path, c.header); got.status != c.status || !strings.Contains(got.body, c.cause) {
			t.Errorf("%s: got %d %s, want %d with %q", c.path, got.status, got.body, c.status, c.cause)
		}
	}
}

func TestMadeUpNamesAreBoundedAndSpareThoseInUse(t *testing.T) {
	p := open(t, Config{Providers: at(server(t, answering(200))), Functions: []Function{{Name: "listed"}}})
	for range 100 {
		invoke(t, p, "used")
	}
	for i := range 3 * maxUnlisted {
		invoke(t, p, fmt.Sprint("f", i))
	}
	table := p.table.Load()
	if len(table.routes) != maxUnlisted+1 || table.routes["listed"] == nil || table.routes["used"] == nil {
		t.Errorf("%d routes; listed is %v and used %v", len(table.routes), table.routes["listed"], table.routes["used"])
	}
	if text := metricsOf(t, p); strings.Contains(text, `"f1"`) || !strings.Contains(text, `calls_total{function="(unlisted)",outcome="ok"} 3172`) {
		t.Errorf("the metrics are\n%s", text)
	}
}

func TestEveryProviderIsTriedIfNoneRanTheCall(t *testing.T) {
	busy := server(t, answering(429))
	p := open(t, Config{Providers: at(refusing, busy, refusing, busy, refusing, server(t, answering(200))), Policy: policy.First})
	if got := invoke(t, p, "f"); got.Provider != "f" || got.Attempts != 6 || got.NotRun {
		t.Errorf("got %+v", got)
	}
}

func TestOverloadIsRefusedAtOnce(t *testing.T) {
	for cause, limit := range map[string]func(*Config){
		"proxy.maxInFlight":  func(c *Config) { c.MaxInFlight = 2 },
		"at its maxInFlight": func(c *Config) { c.Providers[0].MaxInFlight = 2 },
	} {
		held := newGate(t)
		config := Config{Providers: at(held.url)}
		limit(&config)
		url := serve(t, config) + "/function/f"
		first, second := later(url), later(url)
		held.await(t, 2)
		got := post(t, url, nil)
		if got.status != 429 || !strings.Contains(got.body, cause) || got.header.Get("Retry-After") == "" || got.header.Get(host.HeaderNotRun) == "" {
			t.Errorf("got %+v, want %q", got, cause)
		}
		held.open()
		if a, b, c := first(), second(), later(url)(); a != "200 payload" || b != a || c != a {
			t.Errorf("got %q and %q, and afterwards %q", a, b, c)
		}
	}
}

func TestStoppingLetsCallsFinish(t *testing.T) {
	held := newGate(t)
	url, stop := listenFor(t, open(t, Config{Providers: at(held.url)}))
	call := later(url + "/function/f")
	held.await(t, 1)
	stopped := make(chan error)
	go func() { stopped <- stop() }()
	testkit.Await(t, "the port to close", func() bool {
		conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
		return err != nil || conn.Close() != nil
	})
	held.open()
	if got, err := call(), <-stopped; got != "200 payload" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestWrongConfigurations(t *testing.T) {
	one := at(refusing)
	for cause, config := range map[string]Config{
		"no provider is configured":        {},
		"two providers are named a":        {Providers: append(at(refusing), one...)},
		"the most is 64":                   {Providers: make([]provider.Config, 65)},
		"provider a: ":                     {Providers: at("nowhere")},
		"has edge: true":                   {Providers: one, Functions: []Function{{Name: "f", Label: policy.EdgeOnly}}},
		"want balanced, low-latency":       {Providers: one, Functions: []Function{{Name: "f", Label: "fast"}}},
		"the weight failure is 2":          {Providers: one, Functions: []Function{{Name: "f", Weights: Weights{Failure: new(2.0)}}}},
		"every weight is 0":                {Providers: one, Functions: []Function{{Name: "f", Label: policy.LowLatency, Weights: Weights{Latency: new(0.0), Failure: new(0.0)}}}},
		"the budget hedges is NaN":         {Providers: one, Budgets: Budgets{Hedges: new(math.NaN())}},
		"only the extended DQN":            {Providers: one, Policy: policy.Greedy, Learn: true, Data: t.TempDir()},
		"needs a folder":                   {Providers: one, Learn: true},
		"has a URL for the function other": {Providers: []provider.Config{{Name: "a", Kind: provider.HTTP, URLs: map[string]string{"f": refusing}}}, Functions: []Function{{Name: "other"}}},
	} {
		_, err := New(config)
		testkit.WantError(t, err, cause)
	}
}
