package flow

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/skylark"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// plan is the next step of a run, ready to be called.
type plan struct {
	Call
	sites []Site
	notes []string
}

// sites returns, by step, the providers that may run each that remains.
func (x *execution) sites() [][]Site {
	sites := make([][]Site, len(x.Steps))
	for step := len(x.record.Steps); step < len(x.Steps); step++ {
		node := x.NodeOf(step)
		sites[step] = slices.DeleteFunc(x.runner.scheduler.Sites(x.Steps[step]), func(s Site) bool { return node != "" && !strings.EqualFold(s.Node, node) })
	}
	return sites
}

// checkSites finds a step that can run nowhere, before the earlier ones are spent on it.
func (x *execution) checkSites() error {
	sites := x.sites()
	for step := len(x.record.Steps); step < len(x.Steps); step++ {
		if len(sites[step]) > 0 {
			continue
		}
		err := fmt.Errorf("no provider has a URL for the step %s", x.Steps[step])
		if node := x.NodeOf(step); node != "" {
			err = fmt.Errorf("the step %s must run on the node %s, but no provider that may serve it is there; give one node: %[2]s", x.Steps[step], node)
		}
		return &Error{http.StatusServiceUnavailable, len(x.record.Steps) == 0 && !x.record.Strays, err}
	}
	return nil
}

// input is what a step reads.
type input struct {
	key     string
	size    int
	bundled bool
	// from is the provider that wrote it, and elected the node that was chosen for its reader.
	from, elected string
}

func (x *execution) input() input {
	if done := x.record.Steps; len(done) > 0 {
		s := done[len(done)-1]
		return input{s.Key, s.PassedBytes, s.Bundled, s.Provider, s.Next}
	}
	const guess = 1 << 20 // the size of the caller's state is not known
	if x.record.InputKey != "" {
		return input{key: x.record.InputKey, size: guess}
	}
	return input{size: len(x.body)}
}

// plan gives the scheduler the cost of bringing the state to each provider, and the step's
// election the scheduler's costs for the step after. So both weigh the same things.
func (x *execution) plan(ctx context.Context, failed []string, again bool) (plan, error) {
	step, in, sites := len(x.record.Steps), x.input(), x.sites()
	p := plan{Call: Call{Function: x.Steps[step], Header: http.Header{}, Placed: in.elected != ""}, sites: sites[step]}
	reaches, err := x.survey(ctx, step, in, sites[step+1:], &p)
	if err != nil {
		p.notes = append(p.notes, "the step was placed without Elect: "+err.Error())
	}
	bring := outlook{}
	for _, reach := range reaches {
		bring[strings.ToLower(reach.Name)] = reach.BringMs
	}
	later := x.outlook(sites[step:], bring)
	for i, s := range p.sites {
		route := Route{Provider: s.Provider, Later: duration(later.at(s.Node)), Avoid: err != nil && in.from != "" && s.Provider != in.from} // without Elect, state stays where it was made
		if reaches != nil {
			reach := reaches[i]
			route.Bring, route.Onward = duration(reach.BringMs), duration(reach.OnwardMs)
			route.Avoid = !reach.Reachable || x.Policy == joint && in.key != "" && duration(reach.RTTMs) > x.MaxRTT
		}
		p.Routes = append(p.Routes, route)
	}
	shun(p.Routes, failed)

	run := host.Run{ID: x.record.ID, Bundled: in.bundled, Last: x.isLast(step), Again: again}
	if run.Placement, err = json.Marshal(x.placement(step+1, sites, bring)); err != nil {
		return p, err
	}
	header, err := run.Header()
	for name, value := range map[string]string{
		host.HeaderRun: header, host.HeaderStateKey: in.key, host.HeaderIdempotencyKey: x.record.ID,
		host.HeaderTenant: x.record.Tenant, host.HeaderEntity: x.record.Entity, host.HeaderTrigger: x.record.Trigger,
	} {
		if value != "" {
			p.Header.Set(name, value)
		}
	}
	if in.key == "" {
		p.Body = x.body
	}
	return p, err
}

// shun avoids the providers at which the step has failed, and no others if those are all that is left.
func shun(routes []Route, failed []string) {
	fresh := slices.ContainsFunc(routes, func(r Route) bool { return !r.Avoid && !slices.Contains(failed, r.Provider) })
	for i, r := range routes {
		routes[i].Avoid = slices.Contains(failed, r.Provider) || r.Avoid && (fresh || len(failed) == 0)
	}
}

// survey returns the way from the input, or from the nearer of its copies, to each of the plan's
// sites, and then to the other nodes of later steps. It is nil without Elect.
func (x *execution) survey(ctx context.Context, step int, in input, later [][]Site, p *plan) (reaches []elect.Reach, err error) {
	a := x.runner.atlas
	if a == nil {
		return nil, nil
	}
	query := url.Values{
		"destination": {x.Tail}, "size": {strconv.Itoa(in.size)},
		"onward": {strconv.FormatInt(int64(min(x.onward(step)*float64(in.size), 1<<50)), 10)},
	}
	for _, s := range p.sites {
		query.Add("node", s.Node)
	}
	for _, s := range slices.Concat(later...) {
		if !slices.Contains(query["node"], s.Node) {
			query.Add("node", s.Node)
		}
	}
	source, origins := "from", []string{a.head}
	if keys, _ := skylark.ParseKeys(in.key); keys != nil { // a key that is given has been checked
		source, origins = "address", nil
		for _, key := range keys {
			origins = append(origins, key.Storage)
		}
	}
	for _, origin := range origins {
		query.Set(source, origin)
		placement, failure := a.ask(ctx, query)
		if failure != nil {
			err = failure
			continue
		}
		if x.record.Path == nil && x.Policy == random {
			x.record.Path = placement.Path
		}
		if placement.Stale && reaches == nil {
			p.notes = append(p.notes, "the topology is stale")
		}
		if reaches == nil {
			reaches = placement.Nodes
		}
		for i, reach := range placement.Nodes {
			if x.Tail == "" {
				reach.OnwardMs, reaches[i].OnwardMs = 0, 0
			}
			if reach.Storage {
				x.mayStoreAt(reach.Address)
			}
			if reach.Reachable && (!reaches[i].Reachable || reach.BringMs < reaches[i].BringMs) {
				reaches[i] = reach
			}
		}
	}
	if reaches != nil {
		return reaches, nil
	}
	return nil, err
}

// placement is what the election of a step's input is told. next is that step.
func (x *execution) placement(next int, sites [][]Site, bring outlook) skylark.Placement {
	p := skylark.Placement{Policy: x.Policy, Tail: x.Tail, MaxRTT: x.MaxRTT, Path: x.record.Path, Copy: x.Copy}
	if next == len(x.Steps) { // the run's output
		return p
	}
	p.Next, p.Last, p.Onward = x.Steps[next], x.isLast(next) && x.Tail != "", x.onward(next)
	later := x.outlook(sites[next:], bring)
	for _, s := range sites[next] {
		host := skylark.Host{Node: s.Node, CostMs: s.CostMs + later.at(s.Node), Warm: s.Warm}
		if i := slices.IndexFunc(p.Hosts, func(h skylark.Host) bool { return strings.EqualFold(h.Node, s.Node) }); i < 0 {
			p.Hosts = append(p.Hosts, host)
		} else if host.CostMs < p.Hosts[i].CostMs {
			p.Hosts[i] = host
		}
	}
	return p
}

func duration(ms float64) time.Duration {
	return time.Duration(min(max(ms, 0), float64(longestRun.Milliseconds())) * float64(time.Millisecond))
}
