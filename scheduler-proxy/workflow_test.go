package proxy

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/valyala/fasthttp"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/host/workload"
	"github.com/pipit-fn/pipit/runtime/skylark"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// continuum is the nodes a, b and cloud in a line. Each serves the steps one, two and three, which add their names to their input.
type continuum struct {
	t      *testing.T
	config Config
	stores map[string]*miniredis.Miniredis
	home   *miniredis.Miniredis
	elect  *httptest.Server

	mu sync.Mutex
	// hook runs in each step, and ran lists them as STEP@NODE.
	hook func(ctx context.Context, step string) error
	ran  []string
}

func newContinuum(t *testing.T) *continuum {
	c := &continuum{t: t, stores: map[string]*miniredis.Miniredis{}, home: miniredis.RunT(t)}
	home, quiet := "redis://"+c.home.Addr(), slog.New(slog.DiscardHandler)
	var nodes []elect.Node
	for _, name := range []string{"a", "b", "cloud"} {
		c.stores[name] = miniredis.RunT(t)
		nodes = append(nodes, elect.Node{Name: name, Address: c.stores[name].Addr(), Type: elect.Edge, Storage: true})
	}
	topology, _ := elect.NewTopology(nodes, []elect.Link{
		{Source: "a", Target: "b", Latency: 25 * time.Millisecond, Bandwidth: 0.05}, {Source: "b", Target: "cloud", Latency: 50 * time.Millisecond, Bandwidth: 0.01},
	})
	c.elect = httptest.NewServer(elect.NewService("a", topology, quiet).Handler(""))
	t.Cleanup(c.elect.Close)
	c.config = Config{
		Workflows: []Workflow{{Name: "w", Steps: []string{"one", "two", "three"}, Tail: "Cloud"}},
		State:     State{Redis: home, Elect: c.elect.URL}, Lease: time.Second,
	}
	for _, n := range nodes {
		env, closeEnv, err := faasenv.Config{RedisURL: home, Logger: quiet, Skylark: skylark.Config{Local: "redis://" + n.Address, Elect: c.elect.URL, Head: n.Name}}.Open()
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(closeEnv)
		handlers := map[string]fasthttp.RequestHandler{}
		for _, f := range []*faas.Function{
			c.step("one", n.Name), c.step("two", n.Name), c.step("three", n.Name), faas.Bundle(c.step("x", n.Name), c.step("y", n.Name)),
			faas.JSON("plain", func(context.Context, *int) (int, error) { return 1, nil }),
		} {
			handlers["/function/"+f.Name()] = workload.Handler(f.Instance(env))
		}
		listener := testkit.Listen(t)
		testkit.Run(t, func(ctx context.Context) error {
			return workload.Serve(ctx, listener, func(rc *fasthttp.RequestCtx) {
				if handle := handlers[string(rc.Path())]; handle != nil {
					handle(rc)
				}
			}, time.Minute)
		})
		c.config.Providers = append(c.config.Providers, provider.Config{Name: "at-" + n.Name, Node: n.Name, Kind: provider.OpenFaaS, URL: "http://" + listener.Addr().String()})
	}
	return c
}

func (c *continuum) step(name, node string) *faas.Function {
	return faas.Step(name, func(ctx context.Context, in []byte) ([]byte, error) {
		c.mu.Lock()
		hook := c.hook
		c.ran = append(c.ran, name+"@"+node)
		if c.mu.Unlock(); hook != nil {
			if err := hook(ctx, name); err != nil {
				return nil, err
			}
		}
		return append(in, " "+name...), nil
	})
}

// in sets what one step does first.
func (c *continuum) in(step string, hook func(context.Context) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hook = func(ctx context.Context, running string) error {
		if running != step {
			return nil
		}
		return hook(ctx)
	}
}

// wantRan checks the steps that have run since it was last called, and waits for their state to go.
func (c *continuum) wantRan(want string) {
	c.t.Helper()
	c.mu.Lock()
	got := strings.Join(c.ran, " ")
	if c.ran = nil; !strings.Contains(want, "@") {
		got = strings.NewReplacer("@a", "", "@b", "", "@cloud", "").Replace(got)
	}
	if c.mu.Unlock(); got != want {
		c.t.Errorf("ran %q, want %q", got, want)
	}
	for name, store := range c.stores {
		testkit.Await(c.t, "the clean-up of "+name, func() bool { return len(store.Keys()) == 0 })
	}
}

func (c *continuum) execute(p *Proxy, request RunRequest) Run {
	c.t.Helper()
	request.Workflow = "w"
	run, err := p.Execute(c.t.Context(), request)
	if err != nil {
		c.t.Fatal(err)
	}
	return run
}

func (c *continuum) proxy() *Proxy {
	p := open(c.t, c.config)
	listenFor(c.t, p)
	return p
}

func get[T any](t *testing.T, url string) (value T) {
	t.Helper()
	answer, _ := testkit.Post(url, "")
	if err := json.Unmarshal([]byte(strings.TrimPrefix(answer, "200 ")), &value); err != nil {
		t.Fatalf("%s: %v", answer, err)
	}
	return value
}

func TestAWorkflowRunsBesideItsStateAndEndsOnTheTail(t *testing.T) {
	c := newContinuum(t)
	url := serve(t, c.config)
	c.in("three", func(ctx context.Context) error {
		if info := faas.Info(ctx); info.Entity != "urn:tower" || info.Tenant != "hall" || info.Run == "" {
			return faas.Permanent(fmt.Errorf("the last step was told %+v", info))
		}
		return nil
	})
	headers := []string{host.HeaderIdempotencyKey, "k", host.HeaderEntity, "urn:tower", host.HeaderTenant, "hall"}
	id := testkit.Expect(t, "200 in one two three", url+"/workflow/w", "in", headers...).Get(HeaderRunID)
	c.wantRan("one@a two@a three@cloud")

	run := get[Run](t, url+"/runs/"+id)
	if s := run.Steps; run.Status != Done || len(s) != 3 || !s[1].Local || s[1].Elected != "a" || s[1].ReadBytes != 6 || s[2].Local || s[2].Provider != "at-cloud" || s[2].Ms <= 0 {
		t.Errorf("read back %+v", run)
	}
	if header := testkit.Expect(t, "200 in one two three", url+"/workflow/w", "other", headers...); header.Get(host.HeaderReplayed) == "" || header.Get(HeaderRunID) != id {
		t.Errorf("a duplicate got %v", header)
	}
	c.wantRan("")
	if runs := get[[]Run](t, url+"/runs?workflow=w"); len(runs) != 1 || runs[0].ID != id {
		t.Errorf("listed %+v", runs)
	}
	if warm := fmt.Sprint(get[map[string][]string](t, url+"/warm")); warm != "map[a:[one two] cloud:[three]]" {
		t.Errorf("warm are %s", warm)
	}
	if d := get[[]Decision](t, url+"/decisions?function=one")[0]; len(d.Options) != 3 || d.Options[1].TransferMs <= d.Options[0].TransferMs-1 || d.Options[2].TransferMs < 150 {
		t.Errorf("the policy saw %+v", d.Options)
	}
	testkit.Expect(t, `404 {"error":"no workflow is named \"v\"`, url+"/workflow/v", "")
	testkit.Expect(t, "404", url+"/runs/nonsense", "")
	testkit.Expect(t, `400 {"error":"bad state key`, url+"/workflow/w", "", host.HeaderStateKey, "nonsense")
}

func TestStateGoesToWhereTheNextStepIsWarm(t *testing.T) {
	for policy, want := range map[string]string{"joint": "b", "skylark": "b", "stateless": "cloud"} {
		c := newContinuum(t)
		c.config.Workflows[0].Policy, c.config.Workflows[0].Pin = policy, map[string]string{"one": "a", "two": "b"}
		p, start := c.proxy(), sync.OnceFunc(func() { time.Sleep(500 * time.Millisecond) })
		c.in("two", func(context.Context) error { start(); return nil })
		c.execute(p, RunRequest{})
		c.wantRan("one@a two@b three@cloud")
		if c.config.Workflows[0].Pin = map[string]string{"one": "a"}; policy != "stateless" {
			if err := p.Reload(c.config); err != nil {
				t.Fatal(err)
			}
		}
		if s := c.execute(p, RunRequest{}).Steps[1]; s.ReadFrom != c.stores[want].Addr() || s.Node != "b" || policy == "joint" && s.Elected != "b" {
			t.Errorf("%s: the second step is %+v; want it on b, reading from %s", policy, s, want)
		}
	}
}

func TestHowRunsEnd(t *testing.T) {
	c := newContinuum(t)
	p := c.proxy()
	c.in("two", func(context.Context) error { return faas.ErrSkip })
	if run := c.execute(p, RunRequest{}); run.Status != Skipped {
		t.Errorf("a skip gives %+v", run)
	}
	c.wantRan("one two")

	request := RunRequest{Workflow: "w", IdempotencyKey: "k"}
	c.in("two", func(context.Context) error { return faas.Permanent(errors.New("blurred")) })
	run, err := p.Execute(t.Context(), request)
	if failure, _ := errors.AsType[*Error](err); failure == nil || failure.Status != 422 || failure.NotRun || run.Status != Failed || run.Error != "step two: blurred" {
		t.Errorf("a refusal gives %+v, %v", run, err)
	}
	c.wantRan("one two")
	c.in("", nil)
	if run := c.execute(p, request); string(run.Output) != " one two three" {
		t.Errorf("a failed run, repeated, gives %+v", run)
	}
	c.wantRan("one two three")

	state, _ := skylark.Open(skylark.Config{Local: "redis://" + c.stores["a"].Addr(), Elect: c.elect.URL})
	defer state.Close()
	large := bytes.Repeat([]byte("x"), host.MaxInline)
	input, _ := state.Propagate(t.Context(), skylark.ChainID(""), skylark.FunctionID("camera"), large, skylark.Placement{})
	run = c.execute(p, RunRequest{InputKey: input.Keys.String()})
	key, _ := skylark.ParseKey(run.OutputKey)
	for key, size := range map[skylark.Key]int{key: len(large) + len(" one two three"), input.Keys[0]: len(large)} {
		if value, err := state.Fetch(t.Context(), key); len(value) != size || state.Delete(t.Context(), key) != nil {
			t.Errorf("the caller's %s has %d bytes, %v; want %d", key, len(value), err, size)
		}
	}
	c.wantRan("one two three")
}

func TestStepsThatCannotRun(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows = []Workflow{
		{Name: "bundled", Steps: []string{"one", "x-y", "two"}}, {Name: "not-a-step", Steps: []string{"one", "plain"}},
		{Name: "foreign", Steps: []string{"absent"}}, {Name: "nowhere", Steps: []string{"one", "two"}, Tail: "moon"},
	}
	p := c.proxy()
	for _, w := range []struct{ name, want, ran string }{
		{"bundled", "<nil> one x y two", "one x y two"}, {"not-a-step", "plain is not a step", "one"},
		{"foreign", "did not answer as a step does", ""}, {"nowhere", "give one node: moon", ""},
	} {
		if run, err := p.Execute(t.Context(), RunRequest{Workflow: w.name}); !strings.Contains(fmt.Sprint(err)+string(run.Output), w.want) {
			t.Errorf("%s gives %q, %v; want %q", w.name, run.Output, err, w.want)
		}
		c.wantRan(w.ran)
	}
}

func TestOnlyAChainsLastOutputCountsAsPassedOn(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0].Steps = []string{"x-y", "two"}
	steps := c.execute(c.proxy(), RunRequest{Body: []byte("in")}).Steps
	if steps[0].WroteBytes != 10 || steps[0].PassedBytes != 6 || steps[1].ReadBytes != 6 {
		t.Errorf("got %+v", steps)
	}
}

func TestARepeatedRunResumesOnAnotherReplica(t *testing.T) {
	c := newContinuum(t)
	c.config.Lease = time.Minute // so that nothing but the request takes it up
	first, second, request := c.proxy(), c.proxy(), RunRequest{Workflow: "w", IdempotencyKey: "k", Body: []byte("in")}
	ctx, giveUp := context.WithCancel(t.Context())
	c.in("two", func(context.Context) error { giveUp(); return errors.New("busy") })
	if run, err := first.Execute(ctx, request); err == nil || run.Status != Stopped || len(run.Steps) != 1 {
		t.Fatalf("got %+v, %v", run, err)
	}
	c.in("", nil)
	var duplicates sync.WaitGroup
	for _, p := range []*Proxy{second, second, first} {
		duplicates.Go(func() {
			if run, err := p.Execute(t.Context(), request); string(run.Output) != "in one two three" || run.Resumed != 1 {
				t.Errorf("got %+v, %v", run, err)
			}
		})
	}
	duplicates.Wait()
	c.wantRan("one two two three")
}

func TestARunThatLosesItsStateStartsOverWithOneEffect(t *testing.T) {
	c := newContinuum(t)
	p, lose := c.proxy(), true
	var counts []int
	c.hook = func(ctx context.Context, step string) error {
		switch {
		case step == "one":
			count, err := faas.State[int](ctx)
			if err == nil {
				counts = append(counts, *count)
				*count++
			}
			return err
		case step == "two" && lose:
			for _, store := range c.stores {
				store.FlushAll()
			}
			lose = false
			return errors.New("restarting")
		}
		return nil
	}
	for range 2 {
		if run := c.execute(p, RunRequest{Entity: "urn:m", Body: []byte("in")}); string(run.Output) != "in one two three" {
			t.Errorf("got %+v", run)
		}
	}
	if c.wantRan("one two one two three one two three"); !slices.Equal(counts, []int{0, 0, 1}) {
		t.Errorf("the first step found the counts %v; want one effect for each run", counts)
	}
}

func TestWithoutElectARunStaysWhereItIs(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0].Pin = map[string]string{"one": "a"}
	p := c.proxy()
	c.execute(p, RunRequest{}) // which is how the nodes come to know each other
	c.wantRan("one@a two@a three@cloud")
	c.elect.Close()
	if s := c.execute(p, RunRequest{}).Steps[1]; !s.Local || !strings.Contains(strings.Join(s.Notes, ";"), "for want of Elect") {
		t.Errorf("the second step is %+v", s)
	}
	c.wantRan("one@a two@a three@cloud")
}

func TestBadWorkflows(t *testing.T) {
	for cause, w := range map[string]Workflow{
		"cannot name a workflow": {Name: "a/b", Steps: []string{"a"}},
		"1 to 64 steps":          {Name: "w"},
		"listed twice":           {Name: "w", Steps: []string{"a", "a"}},
		"policy is":              {Name: "w", Steps: []string{"a"}, Policy: "nearest"},
		"not one of the steps":   {Name: "w", Steps: []string{"a"}, Pin: map[string]string{"b": "x"}},
		"none but the tail":      {Name: "w", Steps: []string{"a"}, Pin: map[string]string{"a": "x"}, Tail: "y"},
		"set state.redis":        {Name: "w", Steps: []string{"a"}},
	} {
		_, err := New(Config{Providers: at("http://127.0.0.1:1"), Workflows: []Workflow{w}})
		testkit.WantError(t, err, cause)
	}
}

func TestACopyGoesBeyondTheLimitIfItMust(t *testing.T) {
	c := newContinuum(t)
	c.config.Workflows[0].Copy, c.config.Workflows[0].MaxRTT = true, time.Millisecond
	s := c.execute(c.proxy(), RunRequest{}).Steps
	if keys, _ := skylark.ParseKeys(s[0].Key); len(keys) != 2 || keys[0].Storage != c.stores["a"].Addr() || s[0].Notes != nil || !s[1].Local {
		t.Errorf("got %+v", s)
	}
	c.wantRan("one two three")
}
