package elect

import (
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	// maxCandidates is the most nodes that an election returns.
	maxCandidates = 4
	// DefaultMaxRTT is the API's limit, that of Skylark's published experiments. The
	// prototype's clients send none, and without one [Skylark] would be [Stateless].
	DefaultMaxRTT = 60 * time.Millisecond
	// DefaultColdStart is the API's time for a function to start where it is not warm.
	DefaultColdStart = 400 * time.Millisecond
)

var (
	// ErrUnknownPolicy means that no policy has that name. The API answers 400.
	ErrUnknownPolicy = errors.New("unknown policy")
	// ErrNoStorage means that no node that the policy allows has storage. The API answers 503.
	ErrNoStorage = errors.New("no storage")
)

// Policy is a rule of election.
type Policy string

const (
	// Skylark considers the path's storage nodes within the round-trip limit. It
	// elects the one nearest the tail on which the next function is warm, or failing
	// that the one nearest the tail.
	Skylark Policy = "skylark"
	// Random is a baseline that elects any storage node on the run's first path, whatever the limit.
	Random Policy = "random"
	// Stateless is a baseline that elects the tail, whatever the limit.
	Stateless Policy = "stateless"
	// Joint chooses the state's node and the next function's together, for the least
	// time to write, read, run, and send the result on to the tail.
	Joint Policy = "joint"
)

// PolicyNamed returns the policy of that name, whatever its case.
func PolicyNamed(name string) (Policy, error) {
	if policy := Policy(fold(name)); slices.Contains([]Policy{Skylark, Random, Stateless, Joint}, policy) {
		return policy, nil
	}
	return "", unknownPolicy(name)
}

func unknownPolicy(name string) error {
	return fmt.Errorf("%w %q; want skylark, random, stateless or joint", ErrUnknownPolicy, name)
}

// Request describes the state to be placed. Its numbers have no defaults: zero means zero.
type Request struct {
	// From names the head. A [Service] takes an empty name for its own.
	From string
	// Destination names the tail. An empty name means the nearest cloud node, or the
	// head if it reaches none.
	Destination string
	// Function is the one that reads the state next, if that is known.
	Function string
	// Hosts are the nodes that can run it. Those that the topology lacks are ignored.
	// If any are left, they say where it is warm, in place of the topology's marks.
	Hosts []Host
	// MaxRTT limits the round trips of writing and reading the state.
	MaxRTT time.Duration

	// Size is the state's, and Onward that of what goes on to the tail after the
	// next function, in bytes. Like the next three fields, they are for [Joint].
	Size, Onward int64
	// Last says that the next function runs on the tail.
	Last bool
	// ColdStart is what running it costs where it is not warm, if there are no hosts.
	ColdStart time.Duration
	// Now is compared with the ends of links. A [Service] takes zero for the present;
	// to a [Topology] it is so long ago that no link ends in time to matter.
	Now time.Time

	// Path names the nodes of the run's first path, for [Random]. If the topology
	// lists none of them, the present path serves.
	Path []string
	// Rand is the source of chance for [Random], or nil for the shared one.
	Rand *rand.Rand
}

// Host is a node that can run the next function.
type Host struct {
	Name string
	// Cost is how long the scheduler expects the function to take there, any cold start included.
	Cost time.Duration
	Warm bool
}

// Election is the answer to a [Request].
type Election struct {
	// Node is the elected one.
	Node
	// Host names the node on which the next function should run. Only [Joint] sets it.
	Host string
	// Stale is set by a [Service] whose topology is out of date.
	Stale bool

	nodes  []Node
	ranked [maxCandidates]int32
	count  int
}

// Candidates yields up to four storage nodes, the best first, starting with the elected one. The
// next serves if one is down, or for a second copy.
func (e Election) Candidates() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for _, i := range e.ranked[:e.count] {
			if !yield(e.nodes[i]) {
				return
			}
		}
	}
}

// Elect ranks the nodes that should store the state.
func (t *Topology) Elect(policy Policy, request Request) (Election, error) {
	r, err := t.route(request.From, request.Destination, policy == Joint)
	if err != nil {
		return Election{}, err
	}
	b := ballot{route: r, request: request}
	switch policy {
	case Skylark:
		err = b.skylark()
	case Random:
		err = b.random()
	case Stateless:
		err = b.stateless()
	case Joint:
		err = b.joint()
	default:
		err = unknownPolicy(string(policy))
	}
	if err != nil {
		return Election{}, err
	}
	e := Election{Node: t.nodes[b.ranking.best[0].node], Host: b.host, nodes: t.nodes, count: b.ranking.len}
	for i := range e.count {
		e.ranked[i] = b.ranking.best[i].node
	}
	return e, nil
}

// ballot is an election under way. A policy that returns no error has ranked a node.
type ballot struct {
	route
	request Request
	ranking ranking
	host    string
}

// mayStore reports whether a node has storage within the limit of the head.
func (b *ballot) mayStore(node int32) bool {
	return b.graph.storage[node] && b.to(node).within(b.request.MaxRTT)
}
