package source

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pipit-fn/pipit/internal/listen"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// RoundTripsRoute is where each Elect of a cluster serves its [Kubernetes] source to the others.
const RoundTripsRoute = "/round-trips"

// maxProbes is how many nodes are measured at once.
const maxProbes = 16

// KubernetesConfig says how to find a cluster's nodes.
type KubernetesConfig struct {
	// URL is that of the API server.
	URL string
	// Account is the folder with the service account's token and ca.crt.
	Account string
	// Selector picks nodes by their labels. If it is empty, all take part.
	Selector string
	// Head is the name of this node.
	Head string
	// PeerPort is where the other nodes' Elects listen, or 0 not to ask them. PeerTLS says that they serve TLS.
	PeerPort uint16
	PeerTLS  bool
	Access
}

// Kubernetes is the nodes of a cluster, linked by measured round trips.
//
// It measures the links from the head. Those between other nodes are as their own
// Elects report them. Where neither end reports, there is no link, so a path leads
// through the head or another node, and its latency is an upper bound.
type Kubernetes struct {
	config   KubernetesConfig
	api      *kubeAPI
	peers    *http.Client
	connect  func(context.Context, netip.AddrPort) (time.Duration, error)
	hosts    []host              // as last listed
	contacts map[string]*contact // by name, for the hosts that are up
	own      atomic.Pointer[report]
}

// report is the round trips that a node has measured, in milliseconds by name.
type report struct {
	Node       string             `json:"node"`
	RoundTrips map[string]float64 `json:"roundTrips"`
}

// NewKubernetes checks the service account's files, and connects to nothing.
func NewKubernetes(config KubernetesConfig) (*Kubernetes, error) {
	api, err := newKubeAPI(config)
	if err != nil {
		return nil, err
	}
	config.Head = strings.ToLower(config.Head) // as every node's name is
	k := &Kubernetes{config: config, api: api, peers: newClient(config.TLS), connect: connect}
	k.peers.Timeout = 2 * probeTimeout
	k.own.Store(&report{Node: config.Head, RoundTrips: map[string]float64{}})
	return k, nil
}

// Read implements [Source]. While the API fails, the nodes that it last listed are still measured.
func (k *Kubernetes) Read(ctx context.Context) (*elect.Topology, error) {
	fault := k.relist(ctx)
	if k.contacts == nil {
		return nil, fault
	}
	k.measure(ctx)
	topology, err := elect.NewTopology(k.nodes(), k.links())
	return topology, cmp.Or(err, fault)
}

// ServeHTTP answers with the round trips from this node. It may be called during a Read.
func (k *Kubernetes) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	listen.Answer(w, http.StatusOK, k.own.Load())
}

func (k *Kubernetes) relist(ctx context.Context) (fault error) {
	nodes, err := k.api.list(ctx)
	if err != nil {
		return err
	}
	known := k.contacts
	k.hosts, k.contacts = nil, map[string]*contact{}
	for _, n := range nodes {
		h, err := n.host()
		k.hosts, fault = append(k.hosts, h), cmp.Or(fault, err)
		if !h.redis.IsValid() || !h.ready && h.name != k.config.Head { // the head is running, whatever is said of it
			continue
		}
		if k.contacts[h.name] = known[h.name]; known[h.name] == nil || known[h.name].address != h.redis {
			k.contacts[h.name] = &contact{address: h.redis}
		}
	}
	return fault
}

func (k *Kubernetes) measure(ctx context.Context) {
	var probes errgroup.Group
	probes.SetLimit(maxProbes)
	for name, c := range k.contacts {
		probes.Go(func() error {
			if c.measured(k.connect(ctx, c.address)); name == k.config.Head || k.config.PeerPort == 0 {
				return nil
			}
			c.reported(k.ask(ctx, name, c))
			return nil
		})
	}
	_ = probes.Wait() // each contact keeps its own failures
	own := &report{Node: k.config.Head, RoundTrips: map[string]float64{}}
	for name, c := range k.contacts {
		if trip, ok := c.roundTrip(); ok && name != k.config.Head {
			own.RoundTrips[name] = float64(trip) / float64(time.Millisecond)
		}
	}
	k.own.Store(own)
}

// ask fetches a peer's report.
func (k *Kubernetes) ask(ctx context.Context, name string, c *contact) (report, error) {
	if c.misses > 0 {
		return report{}, fmt.Errorf("%s is out of reach", name)
	}
	scheme := "http://"
	if k.config.PeerTLS {
		scheme = "https://"
	}
	url := scheme + netip.AddrPortFrom(c.address.Addr(), k.config.PeerPort).String() + RoundTripsRoute
	r, err := getJSON[report](ctx, k.peers, url, k.config.Token, 1<<20)
	if err == nil && (r.Node != name || len(r.RoundTrips) > maxNodes) {
		err = fmt.Errorf("%s is not the Elect of %s", url, name)
	}
	return r, err
}

// nodes lists those that are down too: a path to one fails for now, where an unknown name would be the caller's fault.
func (k *Kubernetes) nodes() []elect.Node {
	nodes := make([]elect.Node, len(k.hosts))
	for i, h := range k.hosts {
		c := k.contacts[h.name]
		nodes[i] = elect.Node{Name: h.name, Address: h.address(), Type: h.kind, Storage: c != nil && !c.refused}
	}
	return nodes
}

func (k *Kubernetes) links() (links []elect.Link) {
	for i, a := range k.hosts {
		for _, b := range k.hosts[:i] {
			if trip, ok := k.roundTrip(a.name, b.name); ok {
				bandwidth := min(cmp.Or(a.bandwidth, b.bandwidth), cmp.Or(b.bandwidth, a.bandwidth))
				links = append(links, elect.Link{Source: a.name, Target: b.name, Latency: trip / 2, Bandwidth: bandwidth})
			}
		}
	}
	return links
}

// roundTrip is the head's own measurement if it is one end, and else the mean of what the ends report.
func (k *Kubernetes) roundTrip(a, b string) (_ time.Duration, known bool) {
	if b == k.config.Head {
		a, b = b, a
	}
	switch {
	case k.contacts[a] == nil || k.contacts[b] == nil:
		return 0, false
	case a == k.config.Head:
		return k.contacts[b].roundTrip()
	}
	var sum, reports time.Duration
	for _, ends := range [][2]string{{a, b}, {b, a}} {
		ms := k.contacts[ends[0]].report.RoundTrips[ends[1]]
		if ms > 0 && ms <= 2*float64(probeTimeout.Milliseconds()) { // as a probe can measure
			sum, reports = sum+time.Duration(ms*float64(time.Millisecond)), reports+1
		}
	}
	return sum / max(reports, 1), reports > 0
}
