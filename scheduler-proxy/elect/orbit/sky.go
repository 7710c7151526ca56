package orbit

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// MaxAge is how far from its epoch an element set is trusted. Drag and
// manoeuvres put a low satellite tens of km or more off its course by then.
const MaxAge = 7 * 24 * time.Hour

// Sky is a constellation at one moment.
type Sky struct {
	Topology *elect.Topology
	// Decayed counts the satellites that are left out because they have come down.
	Decayed int
	// Outdated counts the element sets that are more than [MaxAge] from their epoch.
	Outdated int
}

// At returns the sky at a moment. That and each link's Until are on the caller's clock.
//
// A satellite links to the nearest in range and in sight on each of its four sides, and
// to every site that it is high enough above. A link's latency is that of light. Its
// Until is when it stops being possible, if that is within a quarter of an hour.
func (c *Constellation) At(now time.Time) (Sky, error) { return c.at(now, findNeighbors) }

func (c *Constellation) at(now time.Time, find func(bodies []body, reach float64) []neighbors) (sky Sky, err error) {
	s := scene{
		now: now, orbitTime: now.Add(c.shift), radios: c.radios,
		bodies: make([]body, 0, len(c.satellites)), nodes: make([]elect.Node, 0, len(c.nodes)),
		links: make([]elect.Link, 0, 4*len(c.satellites)+len(c.fixed)),
	}
	decayed := map[string]bool{}
	for i, model := range c.satellites {
		if s.orbitTime.Sub(model.epoch).Abs() > MaxAge {
			sky.Outdated++
		}
		if position, velocity, err := model.At(s.orbitTime); err != nil {
			decayed[strings.ToLower(c.nodes[i].Name)] = true
		} else {
			s.bodies, s.nodes = append(s.bodies, body{position, velocity}), append(s.nodes, c.nodes[i])
		}
	}
	ground := c.nodes[len(c.satellites):]
	s.nodes, s.tracks = append(s.nodes, ground...), forecast(s.bodies)
	s.linkSatellites(find(s.bodies, c.radios.Range))
	for i, site := range c.sites {
		s.linkSite(ground[i].Name, site)
	}
	for _, link := range c.fixed {
		if !decayed[strings.ToLower(link.Source)] && !decayed[strings.ToLower(link.Target)] {
			s.links = append(s.links, link)
		}
	}
	sky.Decayed = len(decayed)
	sky.Topology, err = elect.NewTopology(s.nodes, s.links)
	return sky, err
}

// scene gathers the links of one moment. Its bodies, tracks and first nodes are the satellites in flight.
type scene struct {
	now, orbitTime time.Time
	radios         Radios
	bodies         []body
	tracks         []track
	nodes          []elect.Node
	links          []elect.Link
}

func (s *scene) linkSatellites(all []neighbors) {
	for i, own := range all {
		for _, j := range own {
			if j < 0 || j < i && slices.Contains(all[j][:], i) {
				continue // none, or linked from the other end
			}
			a, b := &s.tracks[i], &s.tracks[j]
			s.links = append(s.links, elect.Link{
				Source: s.nodes[i].Name, Target: s.nodes[j].Name, Latency: lightTime(a[0], b[0]), Bandwidth: s.radios.SpaceBandwidth,
				Until: until(s.now, func(k int) float64 { return min(s.radios.Range, sightRange(a[k], b[k])) - a[k].minus(b[k]).length() }),
			})
		}
	}
}

func (s *scene) linkSite(name string, site Site) {
	var horizons [steps + 1]horizon
	for k := range horizons {
		horizons[k] = site.horizon(s.orbitTime.Add(time.Duration(k) * step))
	}
	here, sinElevation := horizons[0], math.Sin(s.radios.MinElevation*degree)
	level := here.position.dot(here.up)
	for i := range s.bodies {
		p := s.bodies[i].position
		if p.dot(here.up) < level || here.margin(p, sinElevation) < 0 { // the first test is the cheaper
			continue
		}
		s.links = append(s.links, elect.Link{
			Source: name, Target: s.nodes[i].Name, Latency: lightTime(here.position, p), Bandwidth: s.radios.GroundBandwidth,
			Until: until(s.now, func(k int) float64 { return horizons[k].margin(s.tracks[i][k], sinElevation) }),
		})
	}
}

func lightTime(a, b vector) time.Duration {
	const lightSpeed = 299792.458 // km/s
	return time.Duration(a.minus(b).length() / lightSpeed * float64(time.Second))
}
