package skylark

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/elector"
)

// Placement is what Elect is told of a value, besides its size. The zero one leaves all to Elect's defaults.
type Placement struct {
	// Policy is skylark, random, stateless or joint.
	Policy string `json:"policy,omitempty"`
	// Tail names the node where the workflow ends.
	Tail string `json:"tail,omitempty"`
	// MaxRTT limits the round trip to the storage node.
	MaxRTT time.Duration `json:"maxRTT,omitempty"`
	// Next is the function that reads the value. Last says that it runs on the tail.
	Next string `json:"next,omitempty"`
	Last bool   `json:"last,omitempty"`
	// Onward is the share of the value's size that is expected to go on to the tail after Next. 0 stands for all.
	Onward float64 `json:"onward,omitempty"`
	// Hosts are the nodes that can run Next.
	Hosts []Host `json:"hosts,omitempty"`
	// Path is the run's first, on which the policy random chooses.
	Path []string `json:"path,omitempty"`
	// Copy asks for a second copy, on another node.
	Copy bool `json:"copy,omitempty"`
}

// Host is a node as a scheduler sees it.
type Host struct {
	Node string `json:"node"`
	// CostMs is that of a call there, any cold start included.
	CostMs float64 `json:"ms"`
	Warm   bool    `json:"warm,omitempty"`
}

func (p Placement) query(size int) url.Values {
	query := url.Values{"size": {strconv.Itoa(size)}, "policy": {p.Policy}, "destination": {p.Tail}, "function": {p.Next}, "path": p.Path}
	if p.MaxRTT > 0 {
		query.Set("maxRTT", decimal(float64(p.MaxRTT)/float64(time.Millisecond)))
	}
	if p.Last {
		query.Set("last", "true")
	}
	if p.Onward > 0 {
		query.Set("onward", strconv.FormatInt(int64(min(p.Onward*float64(size), 1<<50)), 10))
	}
	for _, h := range p.Hosts {
		warmth := ",cold,"
		if h.Warm {
			warmth = ",warm,"
		}
		query.Add("host", decimal(h.CostMs)+warmth+h.Node)
	}
	return query
}

func decimal(x float64) string { return strconv.FormatFloat(x, 'f', -1, 64) }

// electClient has no Client if there is no Elect to ask.
type electClient struct {
	*elector.Client
	head string
}

func newElectClient(config Config) (*electClient, error) {
	client, err := elector.New(config.Elect, config.Token, config.TLS.CA)
	return &electClient{client, config.Head}, err
}

func refusal(a elector.Answer) error { return fmt.Errorf("it answered %d: %.300s", a.Status, a.Body) }

func (e *electClient) get(ctx context.Context, route string, query url.Values) (elector.Answer, error) {
	for name, values := range query {
		if !slices.ContainsFunc(values, func(value string) bool { return value != "" }) {
			delete(query, name) // the prototype refuses an empty one
		}
	}
	return e.Get(ctx, route, query)
}

// elect returns storage addresses, the best first, and the node that the next function should run on, if Elect chose one.
func (e *electClient) elect(ctx context.Context, size int, placement Placement) (addresses []string, host string, err error) {
	if e.Client == nil {
		return nil, "", nil
	}
	query := placement.query(size)
	query.Set("from", e.head)
	a, err := e.get(ctx, "storage-node", query)
	if err != nil {
		return nil, "", err
	}
	addresses = strings.Split(cmp.Or(a.Header.Get("X-Pipit-Candidates"), a.Body), ", ")
	if a.Status != http.StatusOK || slices.ContainsFunc(addresses, func(address string) bool { return !fitsKey(address) }) {
		return nil, "", refusal(a)
	}
	host, _ = url.QueryUnescape(a.Header.Get("X-Pipit-Host")) // it is only reported
	return addresses, host, nil
}

// lists reports whether the topology has a storage node at the address.
func (e *electClient) lists(ctx context.Context, address string) (bool, error) {
	if e.Client == nil || !fitsKey(address) {
		return false, nil
	}
	a, err := e.get(ctx, "node", url.Values{"address": {address}})
	switch {
	case err != nil:
		return false, err
	case a.Status == http.StatusOK && strings.Contains(a.Body, `"node_ip"`): // not a server that answers anything
		return true, nil
	case a.Status == http.StatusNotFound:
		return false, nil
	}
	return false, refusal(a)
}
