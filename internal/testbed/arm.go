package testbed

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// design is one way to place a workflow of four steps.
type design struct {
	name, policy string
	// places has the first three steps' nodes. Without them, the scheduler chooses.
	places []int
	// proxyAt is the node of its proxy.
	proxyAt int
}

// publishedPlaces are the first, third and fifth satellites.
var publishedPlaces = []int{0, 2, 4}

// designs has ours, then the published ones, and then the harder baselines.
var designs = []design{
	{"joint", "joint", nil, head},
	{"stateless", "stateless", publishedPlaces, head},
	{"random", "random", publishedPlaces, head},
	{"skylark", "skylark", publishedPlaces, head},
	{"stateless, scheduled", "stateless", nil, head},
	{"all in the cloud", "stateless", []int{cloud, cloud, cloud}, cloud},
}

// arm is a design with a proxy and sandboxes of its own, so that it learns nothing from the others.
type arm struct {
	design
	testbed *Testbed
	proxy   *proxy.Proxy
	// url is where the head reaches the workflow.
	url    string
	client *http.Client
}

const workflowName = "experiment"

// startArms starts every design. steps makes a fresh copy of the workflow's functions.
func (t *Testbed) startArms(steps func() []*faas.Function) (arms []*arm, stop func(), err error) {
	ctx, cancel := context.WithCancel(t.ctx)
	var running sync.WaitGroup
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}
	stop = func() {
		client.CloseIdleConnections()
		cancel()
		running.Wait()
	}
	for _, d := range designs {
		a := &arm{design: d, testbed: t, client: client}
		if err := a.start(ctx, &running, steps); err != nil {
			stop()
			return nil, nil, err
		}
		arms = append(arms, a)
	}
	return arms, stop, nil
}

func (a *arm) start(ctx context.Context, running *sync.WaitGroup, steps func() []*faas.Function) (err error) {
	t := a.testbed
	if a.proxy, err = t.newProxy(a.design, steps); err != nil {
		return err
	}
	listener, err := listen.Loopback()
	if err != nil {
		return err
	}
	running.Go(func() { _ = a.proxy.Serve(ctx, listener) }) // a run would report its failure
	address, err := t.relay(t.network, head, a.proxyAt, listener.Addr().String())
	a.url = "http://" + address + "/workflow/" + workflowName
	return err
}

func (t *Testbed) newProxy(d design, steps func() []*faas.Function) (*proxy.Proxy, error) {
	w := proxy.Workflow{Name: workflowName, Tail: names[cloud], MaxRTT: t.sped(maxRTT), Policy: d.policy, Pin: map[string]string{}}
	config := proxy.Config{
		State:  proxy.State{Redis: t.home.url(t.home.address), Elect: t.nodes[d.proxyAt].electURL, Nodes: t.nodes[d.proxyAt].reach},
		Logger: t.Logger,
	}
	for i, f := range steps() {
		w.Steps, config.Functions = append(w.Steps, f.Name()), append(config.Functions, proxy.Function{Name: f.Name(), Timeout: callTimeout})
		if i < len(d.places) {
			w.Pin[f.Name()] = names[d.places[i]]
		}
	}
	for i, n := range t.nodes {
		address, err := t.host(n.env, steps())
		if err == nil {
			address, err = t.relay(t.network, d.proxyAt, i, address)
		}
		if err != nil {
			return nil, err
		}
		config.Providers = append(config.Providers, provider.Config{Name: names[i], Kind: provider.OpenFaaS, URL: "http://" + address})
	}
	config.Workflows = []proxy.Workflow{w}
	return proxy.New(config)
}

// outcome is one run, as its caller and the network saw it.
type outcome struct {
	proxy.Run
	latency time.Duration
	// The rest leave out the hand-over to the last step. A violation is a write or a read beyond the round-trip limit.
	reads, local, hops, violations int
}

func (a *arm) run(ctx context.Context, input []byte) (outcome, error) {
	began := time.Now()
	id, err := a.post(ctx, input)
	o := outcome{latency: time.Since(began)}
	if err == nil {
		o.Run, err = a.proxy.FindRun(ctx, id)
	}
	if err != nil {
		return o, fmt.Errorf("%s: %w", a.name, err)
	}
	// The emulated network is the judge, not Elect. Ways between satellites never change, and any to the cloud breaks the limit.
	t, run := a.testbed, o.Run
	for i := 1; i < len(run.Steps)-1; i++ {
		writer, reader, storage := slices.Index(names, run.Steps[i-1].Node), slices.Index(names, run.Steps[i].Node), slices.Index(names, skylark.Canonical(run.Steps[i].ReadFrom))
		write, read := t.network.Way(writer, storage), t.network.Way(reader, storage)
		if o.reads, o.hops = o.reads+1, o.hops+read.Hops; reader == storage {
			o.local++
		}
		if 2*max(write.Delay, read.Delay) > t.sped(maxRTT) {
			o.violations++
		}
	}
	return o, nil
}

// post sends an input from the head, waits for the answer, and returns the run's id.
func (a *arm) post(ctx context.Context, input []byte) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, a.url, bytes.NewReader(input))
	if err != nil {
		return "", err
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", resp.Status, body)
	}
	return resp.Header.Get(proxy.HeaderRunID), err
}
