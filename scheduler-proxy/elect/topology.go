// Package elect chooses the node on which a workflow step stores its output, by
// the rule of Leonard Guelmino's Skylark (TU Wien, 2025), or together with the
// node on which the next step runs.
//
// A [Topology] is the network at one moment. [Topology.Elect] applies a [Policy]
// between the head node, where the step ran, and the tail node, where the workflow
// ends; [Topology.Place] tells a scheduler what moving the state costs. A [Service]
// does both, as a library or over HTTP, while its topology is replaced under it.
package elect

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"time"
)

// NodeType is a node's layer of the continuum.
type NodeType string

// The types, as a topology file spells them.
const (
	Cloud     NodeType = "Cloud"
	Edge      NodeType = "Edge"
	Satellite NodeType = "Sat"
)

// Node is a machine that runs functions.
type Node struct {
	// Name identifies it, whatever its case.
	Name string
	// Address is that of its Redis, as a state key holds it: host or host:port.
	Address string
	Type    NodeType
	// Storage is false if it runs no Redis. It is then never elected.
	Storage bool
	// Warm names the functions that need no cold start there. In a node that a
	// topology is given or returns it is shared, and must not be changed.
	Warm []string
}

// isWarm reports whether the function needs no cold start on n.
func (n Node) isWarm(function string) bool {
	return slices.ContainsFunc(n.Warm, func(warm string) bool { return strings.EqualFold(warm, function) })
}

// Link joins two nodes, in both directions.
type Link struct {
	Source, Target string
	// Latency is one way.
	Latency time.Duration
	// Bandwidth is in Mbit/s. If it is 0, [DefaultBandwidth] is assumed.
	Bandwidth float64
	// Until is when the link is expected to end, or zero if it stays.
	Until time.Time
}

// maxLatency keeps the sum along any path from overflowing.
const maxLatency = time.Hour

// Topology is the network at one moment. It never changes, so it is safe for concurrent use.
type Topology struct {
	nodes  []Node // in order of folded name; elsewhere a node is its index here
	links  []Link
	byName map[string]int32 // folded
	// byAddress is made on first use, since many topologies are replaced before that.
	byAddress func() map[string]int32
	warm      map[string]nodeBits // by folded function name
	graph     *graph
}

// NewTopology joins nodes by links. A link from a node to itself is ignored.
func NewTopology(nodes []Node, links []Link) (*Topology, error) {
	sorted, byName, err := sortByName(nodes)
	if err != nil {
		return nil, err
	}
	t := &Topology{
		nodes: sorted, links: make([]Link, 0, len(links)), byName: byName, warm: indexWarm(sorted),
		byAddress: sync.OnceValue(func() map[string]int32 { return indexAddresses(sorted) }),
	}
	ends := make([][2]int32, 0, len(links))
	for _, l := range links {
		source, hasSource := t.find(l.Source)
		target, hasTarget := t.find(l.Target)
		switch {
		case !hasSource || !hasTarget:
			return nil, fmt.Errorf("the link from %q to %q names a node that is not listed; list both ends", l.Source, l.Target)
		case l.Latency < 0 || l.Latency > maxLatency:
			return nil, fmt.Errorf("the link from %q to %q has a latency of %s; want 0 to %s", l.Source, l.Target, l.Latency, maxLatency)
		case l.Bandwidth < 0 || math.IsNaN(l.Bandwidth) || math.IsInf(l.Bandwidth, 0):
			return nil, fmt.Errorf("the link from %q to %q has a bandwidth of %v; want Mbit/s, or 0 if it is not known", l.Source, l.Target, l.Bandwidth)
		case source != target:
			l.Source, l.Target = sorted[source].Name, sorted[target].Name
			t.links, ends = append(t.links, l), append(ends, [2]int32{source, target})
		}
	}
	t.graph = newGraph(t.nodes, t.links, ends)
	return t, nil
}

// Nodes returns the nodes, in order of name.
func (t *Topology) Nodes() []Node { return slices.Clone(t.nodes) }

// Links returns the links, in the order in which they were given.
func (t *Topology) Links() []Link { return slices.Clone(t.links) }

// Node returns the node of that name, whatever its case.
func (t *Topology) Node(name string) (Node, bool) {
	i, ok := t.find(name)
	if !ok {
		return Node{}, false
	}
	return t.nodes[i], true
}

// neighbors returns the names of the nodes one link from a node, in order.
func (t *Topology) neighbors(node int32) []string {
	names := []string{}
	for _, a := range t.graph.arcsFrom(node) {
		names = append(names, t.nodes[a.to].Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}
