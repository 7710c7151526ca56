//go:build unix

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/httpfaas"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
)

// beStep makes the test binary a step, which reports to the URL in it and adds its name to its input.
const beStep = "PIPIT_TEST_BE_STEP"

func init() {
	report := os.Getenv(beStep)
	if report == "" {
		return
	}
	name := report[strings.LastIndex(report, "/")+1:]
	httpfaas.Main(faas.Step(name, func(_ context.Context, in []byte) ([]byte, error) {
		testkit.Post(report, "")
		return append(in, " "+name...), nil
	}))
	os.Exit(0)
}

// cluster is real processes: a Redis on each of three nodes and one for the runs, the steps, and two proxies.
type cluster struct {
	t       *testing.T
	kill    map[string]func()
	stores  map[string]*redis.Client
	proxies []string

	// held hears of the first call of one step, which waits until the test ends.
	held  chan string
	mu    sync.Mutex
	calls map[string]int
}

func (c *cluster) start(name string, cmd *exec.Cmd, env ...string) {
	cmd.Env = append(os.Environ(), env...)
	ended := testkit.Start(c.t, cmd, new(testkit.Buffer))
	c.kill[name] = func() {
		_ = cmd.Process.Kill()
		<-ended
	}
}

func newCluster(t *testing.T, heldStep string) *cluster {
	program := testkit.Program(t, "redis-server")
	c := &cluster{t: t, kill: map[string]func(){}, stores: map[string]*redis.Client{}, held: make(chan string, 1), calls: map[string]int{}}
	address := map[string]string{}
	for _, node := range []string{"a", "b", "cloud", "home"} {
		address[node] = testkit.FreeAddress(t)
		host, port, _ := net.SplitHostPort(address[node])
		c.start("redis "+node, exec.Command(program, "--bind", host, "--port", port, "--save", "", "--dir", t.TempDir(), "--requirepass", "secret"))
		c.stores[node] = redis.NewClient(&redis.Options{Addr: address[node], Password: "secret", MaxRetries: -1, DialerRetries: 1})
		t.Cleanup(func() { _ = c.stores[node].Close() })
		testkit.Await(t, "Redis", func() bool { return c.stores[node].Ping(t.Context()).Err() == nil })
	}
	edge := func(from, to string, ms int) string {
		node := func(name string) string {
			return fmt.Sprintf(`{"node_name":%q,"node_ip":%q,"node_type":"Edge"}`, name, address[name])
		}
		return fmt.Sprintf(`{"source":%s,"target":%s,"latency":%d,"bandwidth":50}`, node(from), node(to), ms)
	}
	topology := file(t, "topology.json", `{"edges":[`+edge("a", "b", 10)+","+edge("b", "cloud", 50)+"]}")
	elect := "http://" + start(t, "elect", "--topology", topology, "--node", "a", "--listen", "127.0.0.1:0").address("starting the elect service")

	reports := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		node, step, _ := strings.Cut(r.URL.Path[1:], "/")
		c.mu.Lock()
		c.calls[step]++
		hold := step == heldStep && c.calls[step] == 1
		if c.mu.Unlock(); hold {
			c.held <- node
			<-t.Context().Done()
		}
	}))
	t.Cleanup(reports.Close)
	config := fmt.Sprintf("state: {redis: 'redis://:secret@%s', elect: '%s'}\nproxy: {lease: 2s}\n", address["home"], elect) +
		"workflows: [{name: w, steps: [one, two, three], tail: cloud, copy: true}]\nproviders:\n"
	for node, steps := range map[string][]string{"a": {"one", "two"}, "b": {"two"}, "cloud": {"three"}} {
		config += "- name: " + node + "\n  kind: http\n  urls:\n"
		for _, step := range steps {
			listen := testkit.FreeAddress(t)
			c.start(step+" "+node, exec.Command(os.Args[0]), beStep+"="+reports.URL+"/"+node+"/"+step, "PIPIT_LISTEN="+listen,
				"PIPIT_STATE_LOCAL=redis://:secret@"+address[node], "PIPIT_STATE_ELECT="+elect, "PIPIT_NODE="+node)
			testkit.AwaitAnswer(t, "200 OK", "http://"+listen+"/_/ready", "")
			config += "    " + step + ": http://" + listen + "\n"
		}
	}
	for i := range 2 {
		listen := testkit.FreeAddress(t)
		c.start(fmt.Sprint("proxy ", i), exec.Command(os.Args[0], "proxy", "--listen", listen, "--config", file(t, "pipit.yaml", config)), beMain+"=1")
		c.proxies = append(c.proxies, "http://"+listen)
		testkit.AwaitAnswer(t, "200 OK", c.proxies[i]+"/healthz", "")
	}
	return c
}

func (c *cluster) latest() (run proxy.Run) {
	var runs []proxy.Run
	if json.Unmarshal([]byte(strings.TrimPrefix(request(c.t, http.MethodGet, c.proxies[1]+"/runs?workflow=w", "", ""), "200 ")), &runs) == nil && len(runs) == 1 {
		run = runs[0]
	}
	return run
}

func TestKillingAPartInMidRunLosesNoRunAndLeavesNoState(t *testing.T) {
	t.Parallel()
	const want = "200 in one two three"
	for name, victims := range map[string][]string{
		"the proxy": {"proxy 0"}, "the proxy in the first step": {"proxy 0"}, "a function": {"two NODE"}, "a storage node": {"redis NODE", "two NODE"},
	} {
		t.Run(name, func(t *testing.T) {
			held, wantCopies, wantCalls := "two", int64(2), "map[one:1 three:1 two:2]"
			if name == "the proxy in the first step" {
				held, wantCopies, wantCalls = "one", 0, "map[one:2 three:1 two:1]"
			}
			c, answered := newCluster(t, held), make(chan string, 1)
			go func() {
				answer, _ := testkit.Post(c.proxies[0]+"/workflow/w", "in", host.HeaderIdempotencyKey, "k")
				answered <- answer
			}()
			node := <-c.held
			if copies := c.stores["a"].DBSize(t.Context()).Val() + c.stores["b"].DBSize(t.Context()).Val(); copies != wantCopies {
				t.Errorf("the first step's state has %d copies, want %d", copies, wantCopies)
			}
			for _, victim := range victims {
				c.kill[strings.Replace(victim, "NODE", node, 1)]()
			}
			if got := <-answered; (got == want) == (victims[0] == "proxy 0") {
				t.Errorf("the caller got %q", got)
			}
			testkit.Await(t, "the run's end, with no help from its caller", func() bool { return c.latest().Status == proxy.Done })
			if header := testkit.Expect(t, want, c.proxies[1]+"/workflow/w", "in", host.HeaderIdempotencyKey, "k"); header.Get(host.HeaderReplayed) == "" {
				t.Error("the repeated request was not a replay")
			}
			for _, n := range []string{"a", "b", "cloud"} {
				if name != "a storage node" || n != node {
					testkit.Await(t, "the clean-up of "+n, func() bool { left, err := c.stores[n].DBSize(t.Context()).Result(); return left == 0 && err == nil })
				}
			}
			if c.stores["home"].HExists(t.Context(), "pipit:v1:run:"+c.latest().ID, "body").Val() {
				t.Error("the request's body is left")
			}
			c.mu.Lock()
			defer c.mu.Unlock()
			if got := fmt.Sprint(c.calls); got != wantCalls {
				t.Errorf("the steps ran %s; want only the interrupted one twice", got)
			}
		})
	}
}
