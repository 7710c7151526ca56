package testbed

import (
	"time"

	"github.com/pipit-fn/pipit/internal/netem"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// The published figures, before they are sped up. How long the cloud's link stays was not published.
const (
	satelliteDelay, satelliteBandwidth = 10 * time.Millisecond, 90
	cloudDelay, cloudBandwidth         = 50 * time.Millisecond, 30
	maxRTT                             = 60 * time.Millisecond
	cloudLinkLasts                     = 30 * time.Second
)

func (t *Testbed) sped(d time.Duration) time.Duration { return time.Duration(float64(d) / t.Speed) }

// links returns those of a moment, at which the cloud sees the satellite of that number. Its link is the last.
func (t *Testbed) links(moment int) []netem.Link {
	var links []netem.Link
	for i := range satellites - 1 {
		links = append(links, netem.Link{A: i, B: i + 1, Delay: t.sped(satelliteDelay), Bandwidth: satelliteBandwidth * t.Speed})
	}
	return append(links, netem.Link{A: moment % satellites, B: cloud, Delay: t.sped(cloudDelay), Bandwidth: cloudBandwidth * t.Speed})
}

func (t *Testbed) topology(links []netem.Link, until time.Time) *elect.Topology {
	var nodes []elect.Node
	for _, name := range names {
		nodes = append(nodes, elect.Node{Name: name, Address: name, Type: elect.Satellite, Storage: true})
	}
	var described []elect.Link
	for _, l := range links {
		described = append(described, elect.Link{Source: names[l.A], Target: names[l.B], Latency: l.Delay, Bandwidth: l.Bandwidth})
	}
	nodes[cloud].Type, described[len(links)-1].Until = elect.Cloud, until
	topology, _ := elect.NewTopology(nodes, described) // they are all listed
	return topology
}

func (t *Testbed) setMoment(moment int) {
	links := t.links(moment)
	topology := t.topology(links, time.Now().Add(t.sped(cloudLinkLasts)))
	t.network.SetLinks(links)
	for _, n := range t.nodes {
		n.elect.SetTopology(topology)
	}
}

// orbit goes to a moment, and on from there until it is stopped.
func (t *Testbed) orbit(moment int) (stop func()) {
	t.setMoment(moment)
	return t.repeat(t.sped(cloudLinkLasts), func() {
		moment++
		t.setMoment(moment)
	})
}
