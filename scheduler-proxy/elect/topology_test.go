package elect

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestNewTopologyRefusesNonsense(t *testing.T) {
	_, err := NewTopology([]Node{{Name: "a"}, {Name: "A"}}, nil)
	testkit.WantError(t, err, "two nodes are named")
	for cause, link := range map[string]Link{
		"not listed":        {Target: "c"},
		"latency of -1ns":   {Target: "b", Latency: -1},
		"bandwidth of -1":   {Target: "b", Bandwidth: -1},
		"bandwidth of NaN":  {Target: "b", Bandwidth: math.NaN()},
		"bandwidth of +Inf": {Target: "b", Bandwidth: math.Inf(1)},
	} {
		link.Source = "a"
		_, err = NewTopology([]Node{{Name: "a"}, {Name: "b"}}, []Link{link})
		testkit.WantError(t, err, cause)
	}
}

func TestParseReadsBackWhatIsEncoded(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		w := randomWorld(random)
		w.nodes = append(w.nodes, Node{Name: "without an address", Type: Satellite})
		for i := range w.links {
			w.links[i].Latency = time.Duration(random.Int64N(int64(time.Hour)))
		}
		topology := mustBuild(t, w.nodes, w.links)
		text, err := json.Marshal(topology)
		if err != nil || !same(mustParse(t, string(text)), topology) {
			t.Fatalf("seed %d: %v\n%v\n%s", seed, err, w, text)
		}
	}
}

func TestAnAddressHasSeveralSpellings(t *testing.T) {
	topology := mustBuild(t, []Node{
		{Name: "a", Address: "127.0.0.1"}, {Name: "b", Address: "127.0.0.1", Storage: true}, {Name: "c", Address: "127.0.0.1:6380", Storage: true},
		{Name: "d", Address: "::1", Storage: true}, {Name: "e", Address: "Redis.test:6379", Storage: true}, {Name: "f", Address: "127.0.0.2"},
	}, nil)
	for address, want := range map[string]string{
		"127.0.0.1": "b", "127.0.0.1:6379": "b", "127.0.0.1:6380": "c", "::1": "d", "[::1]": "d", "[0::1]:6379": "d", "redis.TEST": "e",
		"127.0.0.1:6381": "", "127.0.0.2": "", "[::1]:6380": "", "": "",
	} {
		if got, ok := topology.nodeAt(address); got.Name != want || ok != (want != "") {
			t.Errorf("%q: got %q, want %q", address, got.Name, want)
		}
	}
}

// The worlds of the brute-force tests are too small, and their latencies too alike, to fill the queue.
func TestTreesAgreeWithBellmanFord(t *testing.T) {
	for seed := range uint64(60) {
		random := rand.New(rand.NewPCG(seed, 0))
		nodes, links, ends := make([]Node, 300), make([]Link, 500), make([][2]int, 500)
		want := make([]time.Duration, len(nodes))
		for i := range nodes {
			nodes[i].Name, want[i] = fmt.Sprintf("%03d", i), unlimited/2
		}
		least, spread := pick(random, 0, time.Microsecond, ms), pick(random, ms, 20*ms, 59*time.Minute)
		for i := range links {
			ends[i] = [2]int{random.IntN(len(nodes)), random.IntN(len(nodes))}
			latency := least + time.Duration(random.Int64N(int64(spread))>>random.IntN(8)).Truncate(time.Microsecond)
			links[i] = Link{Source: nodes[ends[i][0]].Name, Target: nodes[ends[i][1]].Name, Latency: latency}
		}
		want[0] = 0
		for before := []time.Duration(nil); !slices.Equal(before, want); {
			before = slices.Clone(want)
			for i, l := range links {
				a, b := &want[ends[i][0]], &want[ends[i][1]]
				*a, *b = min(*a, *b+2*l.Latency), min(*b, *a+2*l.Latency)
			}
		}
		for i, got := range mustBuild(t, nodes, links).graph.tree(0).ways {
			if got.exists() != (want[i] < unlimited/2) || got.exists() && got.rtt != want[i] {
				t.Fatalf("seed %d, node %d: got %+v, want %s", seed, i, got, want[i])
			}
		}
	}
}

func TestTheTreesAreBoundedAndShared(t *testing.T) {
	nodes, links := make([]Node, 40), []Link{}
	for i := range nodes {
		nodes[i].Name = fmt.Sprintf("%02d", i)
		links = append(links, Link{Source: nodes[max(i-1, 0)].Name, Target: nodes[i].Name, Latency: ms})
	}
	g := mustBuild(t, nodes, links).graph
	g.trees.limit = 5
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for i := range int32(400) {
				if root := i % 40; g.tree(root).ways[0].rtt != time.Duration(root)*2*ms {
					t.Errorf("the tree of %d is wrong", root)
				}
			}
		})
	}
	group.Wait()
	kept := 0
	for i := range g.trees.byRoot {
		if g.trees.byRoot[i].Load() != nil {
			kept++
		}
	}
	if first, second := g.tree(7), g.tree(7); kept != 5 || first != second {
		t.Errorf("%d trees are kept, want 5; the same tree twice: %t", kept, first == second)
	}
}
