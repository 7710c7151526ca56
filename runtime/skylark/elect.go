package skylark

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/secure"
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

// electTimeout is short, as Elect is near and the state can do without it.
const electTimeout = time.Second

// electClient asks an Elect service, ours or the Skylark prototype's. A nil one has none to ask.
type electClient struct {
	base        *url.URL
	token, head string
	http        *http.Client
	failure     lapse
}

func newElectClient(config Config) (*electClient, error) {
	if config.Elect == "" {
		return nil, nil
	}
	base, err := url.Parse(config.Elect)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("the URL of Elect must look like http://HOST:8081")
	}
	trust, err := secure.Trust(config.TLS.CA)
	if err != nil {
		return nil, fmt.Errorf("the CA for Elect: %w", err)
	}
	return &electClient{base: base, token: config.Token, head: config.Head, http: &http.Client{
		Timeout: electTimeout, Transport: &http.Transport{TLSClientConfig: trust, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

func (e *electClient) close() {
	if e != nil {
		e.http.CloseIdleConnections()
	}
}

// answer is Elect's.
type answer struct {
	status int
	header http.Header
	body   string
}

func (a answer) refusal() error { return fmt.Errorf("it answered %d: %.300s", a.status, a.body) }

func (e *electClient) get(ctx context.Context, route string, query url.Values) (answer, error) {
	const maxAnswer = 4 << 10
	if e.failure.recent() {
		return answer{}, errLapsed
	}
	for name, values := range query {
		if !slices.ContainsFunc(values, func(value string) bool { return value != "" }) {
			delete(query, name) // the prototype refuses an empty one
		}
	}
	target := e.base.JoinPath(route)
	target.RawQuery = query.Encode()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return answer{}, err
	}
	if e.token != "" {
		req.Header.Set("Authorization", "Bearer "+e.token)
	}
	resp, err := e.http.Do(req)
	if err != nil {
		if failure, ok := errors.AsType[*url.Error](err); ok {
			if err = failure.Err; failure.Timeout() && ctx.Err() == nil {
				e.failure.note()
			}
		}
		return answer{}, err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	return answer{resp.StatusCode, resp.Header, strings.TrimSpace(string(secure.Redact(body, e.token)))}, err
}

// elect returns storage addresses, the best first, and the node that the next function should run on, if Elect chose one.
func (e *electClient) elect(ctx context.Context, size int, placement Placement) (addresses []string, host string, err error) {
	if e == nil {
		return nil, "", nil
	}
	query := placement.query(size)
	query.Set("from", e.head)
	a, err := e.get(ctx, "storage-node", query)
	if err != nil {
		return nil, "", err
	}
	addresses = strings.Split(cmp.Or(a.header.Get("X-Pipit-Candidates"), a.body), ", ")
	if a.status != http.StatusOK || slices.ContainsFunc(addresses, func(address string) bool { return !fitsKey(address) }) {
		return nil, "", a.refusal()
	}
	host, _ = url.QueryUnescape(a.header.Get("X-Pipit-Host")) // it is only reported
	return addresses, host, nil
}

// lists reports whether the topology has a storage node at the address.
func (e *electClient) lists(ctx context.Context, address string) (bool, error) {
	if e == nil || !fitsKey(address) {
		return false, nil
	}
	a, err := e.get(ctx, "node", url.Values{"address": {address}})
	switch {
	case err != nil:
		return false, err
	case a.status == http.StatusOK && strings.Contains(a.body, `"node_ip"`): // not a server that answers anything
		return true, nil
	case a.status == http.StatusNotFound:
		return false, nil
	}
	return false, a.refusal()
}
