package elect

import (
	"fmt"
	"slices"
	"time"
)

// PlacementRequest asks what it costs to bring state to each of some nodes.
type PlacementRequest struct {
	// From names the node that holds the state. If it is empty, Address is that of
	// its storage, as in a key. A [Service] takes its own head if both are empty.
	From, Address string
	// Destination, Size, Onward and Now are as in a [Request].
	Destination  string
	Size, Onward int64
	Now          time.Time
	// Nodes names those that might run the next function.
	Nodes []string
}

// Placement is the answer to a [PlacementRequest].
type Placement struct {
	From string `json:"from"`
	Tail string `json:"tail"`
	// Path leads from the source to the tail, both included. It is empty if there is none.
	Path []string `json:"path"`
	// Stale is set by a [Service] whose topology is out of date.
	Stale bool `json:"stale"`
	// Nodes are in the order in which they were asked for.
	Nodes []Reach `json:"nodes"`
}

// Reach is what it costs to run the next function on one node, in the times that
// [Joint] adds up. A time for which there is no path is [Never].
type Reach struct {
	// Name is spelt as it was asked for.
	Name string `json:"name"`
	// Address is empty if the topology does not list the node.
	Address string `json:"address,omitempty"`
	Storage bool   `json:"storage"`
	// Reachable is true if a path leads here from the source, of that many Hops and
	// with a round trip of RTTMs.
	Reachable bool    `json:"reachable"`
	Hops      int     `json:"hops"`
	RTTMs     float64 `json:"rttMs"`
	// BringMs is the time to bring the state here.
	BringMs float64 `json:"bringMs"`
	// OnwardMs is the time to send the onward bytes from here to the tail.
	OnwardMs float64 `json:"onwardMs"`
}

// Place tells a scheduler what it costs to bring state to each node.
func (t *Topology) Place(request PlacementRequest) (Placement, error) {
	if request.From == "" && request.Address != "" {
		source, ok := t.nodeAt(request.Address)
		if !ok {
			return Placement{}, fmt.Errorf("%w: %s", ErrUnknownHead, noNodeAt(request.Address))
		}
		request.From = source.Name
	}
	r, err := t.route(request.From, request.Destination, true)
	if err != nil {
		return Placement{}, err
	}
	p := Placement{From: t.nodes[r.head].Name, Tail: t.nodes[r.tail].Name, Path: []string{}, Nodes: make([]Reach, len(request.Nodes))}
	for _, node := range slices.Backward(r.appendPath(nil)) {
		p.Path = append(p.Path, t.nodes[node].Name)
	}
	now, never := instantOf(request.Now), inMilliseconds(Never)
	for i, name := range request.Nodes {
		reach := &p.Nodes[i]
		*reach = Reach{Name: name, RTTMs: never, BringMs: never, OnwardMs: never}
		node, listed := t.find(name)
		if !listed {
			continue
		}
		reach.Address, reach.Storage = t.nodes[node].Address, t.nodes[node].Storage
		reach.OnwardMs = inMilliseconds(r.onward(node).transfer(max(request.Onward, 0), now))
		if w := r.to(node); w.exists() {
			reach.Reachable, reach.Hops, reach.RTTMs = true, int(w.stops-1), inMilliseconds(w.rtt)
			reach.BringMs = inMilliseconds(w.transfer(max(request.Size, 0), now))
		}
	}
	return p, nil
}

func noNodeAt(address string) string {
	return fmt.Sprintf(`the topology lists no storage node at %q; "address" takes a node_ip`, address)
}
