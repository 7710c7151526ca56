package testbed

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/internal/netem"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/faasenv"
	"github.com/pipit-fn/pipit/runtime/skylark"
	proxy "github.com/pipit-fn/pipit/scheduler-proxy"
	"github.com/pipit-fn/pipit/scheduler-proxy/provider"
)

// BundleCase is some functions on one node, with their state in one Redis.
type BundleCase struct {
	Depth int `json:"depth"`
	Bytes int `json:"bytes"`
	// RTTMs is the round trip to the Redis, which is local if that is 0, and Speed the factor that its link is sped up by.
	RTTMs float64 `json:"rttMs"`
	Speed float64 `json:"speed"`
}

// BundleRow compares separate functions with the two kinds of bundle.
type BundleRow struct {
	BundleCase
	Separate BundleCost `json:"separate"`
	// Chain reads one value, and Parent one for each child, as the published bundles do. Both write one for each function.
	Chain  BundleCost `json:"chain"`
	Parent BundleCost `json:"parent"`
}

// BundleCost is that of running all the functions once. Reads and writes are counted at Redis.
type BundleCost struct {
	Ms     float64 `json:"ms"`
	Reads  float64 `json:"reads"`
	Writes float64 `json:"writes"`
}

// Bundles measures each case. Its link has the bandwidth of the cloud's.
func (t *Testbed) Bundles(ctx context.Context, cases []BundleCase, rounds int) (rows []BundleRow, _ error) {
	for _, c := range cases {
		t.progress("bundles: %d of %d bytes at %v ms", c.Depth, c.Bytes, c.RTTMs)
		row, err := t.bundle(ctx, c, rounds)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

func (t *Testbed) bundle(ctx context.Context, c BundleCase, rounds int) (BundleRow, error) {
	row, store := BundleRow{BundleCase: c}, t.nodes[cloud].store
	var steps []*faas.Function
	var stepNames []string
	value, members := randomBytes(c.Bytes), skylark.Bundle{}
	for i := range c.Depth {
		name := "step-" + strconv.Itoa(i+1)
		steps, stepNames, members[skylark.FunctionID(name)] = append(steps, passing(name)), append(stepNames, name), value
	}
	p, err := t.bundleProxy(c, store, append(steps, faas.Chain("chain", steps...), faas.Parent("parent", steps...)))
	if err != nil {
		return row, err
	}
	direct, err := skylark.Open(skylark.Config{Local: store.url(store.address), Address: names[cloud]})
	if err != nil {
		return row, err
	}
	defer direct.Close()
	for round := range rounds + 1 { // the first warms the functions
		for cost, functions := range map[*BundleCost][]string{&row.Separate: stepNames, &row.Chain: {"chain"}, &row.Parent: {"parent"}} {
			var input skylark.Receipt
			if chain, source := skylark.ChainID(""), skylark.FunctionID("source"); cost == &row.Parent {
				input, err = direct.PropagateBundle(ctx, chain, source, members, skylark.Placement{})
			} else {
				input, err = direct.Propagate(ctx, chain, source, value, skylark.Placement{})
			}
			if err != nil {
				return row, err
			}
			one, err := callInTurn(ctx, p, store, functions, input.Keys.String())
			if err = errors.Join(err, store.client.FlushAll(ctx).Err()); err != nil {
				return row, err
			} else if n := float64(rounds); round > 0 {
				cost.Ms, cost.Reads, cost.Writes = cost.Ms+one.Ms/n, cost.Reads+one.Reads/n, cost.Writes+one.Writes/n
			}
		}
	}
	return row, nil
}

// bundleProxy returns a proxy before the functions, on a node that reaches the store over the case's link.
func (t *Testbed) bundleProxy(c BundleCase, store *store, functions []*faas.Function) (_ *proxy.Proxy, err error) {
	address := store.address
	if c.RTTMs > 0 {
		network := netem.New(2)
		network.SetLinks([]netem.Link{{A: 0, B: 1, Delay: time.Duration(c.RTTMs / 2 / c.Speed * float64(time.Millisecond)), Bandwidth: cloudBandwidth * c.Speed}})
		t.running.Go(func() { network.Run(t.ctx) })
		if address, err = t.relay(network, 0, 1, address); err != nil {
			return nil, err
		}
	}
	env, err := t.open(faasenv.Config{Skylark: skylark.Config{Local: store.url(address), Address: names[cloud]}})
	if err != nil {
		return nil, err
	}
	if address, err = t.host(env, functions); err != nil {
		return nil, err
	}
	config := proxy.Config{Providers: []provider.Config{{Name: "node", Kind: provider.OpenFaaS, URL: "http://" + address}}, Logger: t.Logger}
	for _, f := range functions {
		config.Functions = append(config.Functions, proxy.Function{Name: f.Name(), Timeout: callTimeout})
	}
	p, err := proxy.New(config)
	if err == nil {
		t.running.Go(func() { p.Run(t.ctx) })
	}
	return p, err
}

// callInTurn passes a key from function to function.
func callInTurn(ctx context.Context, p *proxy.Proxy, store *store, functions []string, key string) (BundleCost, error) {
	readsBefore, writesBefore := store.traffic(ctx)
	began := time.Now()
	for _, name := range functions {
		resp, err := p.Invoke(ctx, proxy.Request{Function: name, Header: http.Header{host.HeaderStateKey: {key}}})
		if err != nil {
			return BundleCost{}, err
		} else if key = string(resp.Body); resp.Status != http.StatusOK {
			return BundleCost{}, fmt.Errorf("%s answered %d: %s", name, resp.Status, resp.Body)
		}
	}
	took := time.Since(began)
	reads, writes := store.traffic(ctx)
	return BundleCost{milliseconds(took), float64(reads - readsBefore), float64(writes - writesBefore)}, nil
}
