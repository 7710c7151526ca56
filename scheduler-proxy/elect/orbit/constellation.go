package orbit

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// Radios says which links are possible, and what they carry.
type Radios struct {
	// Range is the longest link between satellites, in km.
	Range float64
	// MinElevation is the lowest that a site can look, in degrees.
	MinElevation float64
	// SpaceBandwidth, between satellites, and GroundBandwidth are in Mbit/s, or 0 if they are not known.
	SpaceBandwidth, GroundBandwidth float64
}

// DefaultRadios has the bandwidths of Skylark's testbed.
var DefaultRadios = Radios{Range: 5000, MinElevation: 25, SpaceBandwidth: 90, GroundBandwidth: 30}

// Config describes a constellation.
type Config struct {
	Satellites []Elements
	Sites      []Site
	// Radios default to [DefaultRadios], as a whole.
	Radios Radios
	// Address is that of each satellite's Redis. In it, {number} stands for the catalogue
	// number, and {name} for the name as a DNS label. Without it they have no storage.
	Address string
	// Fixed adds nodes, and links that never end. Its nodes replace the satellites
	// and sites of the same names, which keep their places.
	Fixed *elect.Topology
	// Shift is added to the caller's clock to give the time of the orbits.
	Shift time.Duration
}

// Constellation gives the topology at any moment. It is safe for concurrent use.
type Constellation struct {
	satellites []*satellite
	sites      []Site
	nodes      []elect.Node // of the satellites, then the sites, then the rest
	fixed      []elect.Link
	radios     Radios
	shift      time.Duration
}

// New checks a configuration and prepares each orbit.
func New(config Config) (*Constellation, error) {
	c := &Constellation{sites: slices.Clone(config.Sites), radios: cmp.Or(config.Radios, DefaultRadios), shift: config.Shift}
	if err := c.radios.check(); err != nil {
		return nil, err
	}
	var refused []error
	for _, el := range config.Satellites {
		s, err := newSatellite(el)
		if err != nil {
			refused = append(refused, err)
		}
		c.satellites = append(c.satellites, s)
		c.nodes = append(c.nodes, elect.Node{Name: el.Name, Type: elect.Satellite, Address: address(config.Address, el)})
	}
	if len(refused) > 0 {
		return nil, fmt.Errorf("%d of the element sets cannot be used, so remove them: %w", len(refused), errors.Join(refused[:min(len(refused), 5)]...))
	}
	for _, site := range config.Sites {
		c.nodes = append(c.nodes, elect.Node{Name: site.Name, Type: site.Type, Address: site.Address})
	}
	places := make(map[string]int, len(c.nodes))
	for i, n := range c.nodes {
		if _, taken := places[strings.ToLower(n.Name)]; taken {
			return nil, fmt.Errorf("two satellites or sites are named %q; rename one", n.Name)
		}
		if n.Address != "" && !elect.IsAddress(n.Address) {
			return nil, fmt.Errorf("the address of %s is %q; want an IP address or a host name, with a port or without", n.Name, n.Address)
		}
		places[strings.ToLower(n.Name)], c.nodes[i].Storage = i, n.Address != ""
	}
	if config.Fixed != nil {
		c.merge(config.Fixed, places)
	}
	return c, nil
}

func (c *Constellation) merge(fixed *elect.Topology, places map[string]int) {
	for _, n := range fixed.Nodes() {
		if i, ok := places[strings.ToLower(n.Name)]; ok {
			c.nodes[i] = n
		} else {
			c.nodes = append(c.nodes, n)
		}
	}
	c.fixed = fixed.Links()
}

func (r Radios) check() error {
	switch {
	case !(r.Range > 0 && r.Range <= 50_000):
		return fmt.Errorf("the range is %v; want km, above 0 and up to 50000", r.Range)
	case !(r.MinElevation >= 0 && r.MinElevation < 90):
		return fmt.Errorf("the least elevation is %v; want degrees, from 0 to under 90", r.MinElevation)
	case !(min(r.SpaceBandwidth, r.GroundBandwidth) >= 0) || math.IsInf(r.SpaceBandwidth+r.GroundBandwidth, 1):
		return fmt.Errorf("the bandwidths are %v and %v; want Mbit/s, 0 or more", r.SpaceBandwidth, r.GroundBandwidth)
	}
	return nil
}
