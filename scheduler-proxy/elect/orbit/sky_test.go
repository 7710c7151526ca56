package orbit

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

var graz = Site{Name: "Graz", Latitude: 47.07, Longitude: 15.44, Type: elect.Cloud, Address: "127.0.0.21"}

// swarm returns satellites in random orbits, low and high, round and eccentric.
func swarm(seed uint64, n int) []Elements {
	random := rand.New(rand.NewPCG(seed, 0))
	sets := make([]Elements, n)
	for i := range sets {
		sets[i] = Elements{
			Name: fmt.Sprint("SAT ", i), Number: i, Epoch: epoch, Inclination: 40 + 60*random.Float64(), AscendingNode: 360 * random.Float64(),
			MeanAnomaly: 360 * random.Float64(), Eccentricity: 0.002 * random.Float64(), MeanMotion: 14.5 + random.Float64(), Drag: 1e-4,
		}
		if i%50 == 49 {
			sets[i].Eccentricity, sets[i].MeanMotion = 0.25, 8
		}
	}
	return sets
}

func starlink(tb testing.TB) Config {
	return Config{
		Satellites: must(ParseElements(shared(tb, "starlink.tle"))), Address: "{name}.invalid",
		Sites: must(ParseSites("ground_stations.yml", shared(tb, "ground_stations.yml"))),
	}
}

// allPairs is findNeighbors without the grid.
func allPairs(bodies []body, reach float64) []neighbors {
	everyone := make([]member, len(bodies))
	for i, b := range bodies {
		everyone[i] = member{b.position, i}
	}
	all := make([]neighbors, len(bodies))
	for i, b := range bodies {
		s := newSearch(i, b, reach)
		s.consider(everyone)
		all[i] = s.found
	}
	return all
}

func TestTheGridFindsWhatAllPairsDo(t *testing.T) {
	for seed, n := range []int{0, 1, 12, 100, 1000} {
		for _, reach := range []float64{300, 1500, 5000, 30000} {
			c := must(New(Config{Satellites: swarm(uint64(seed), n), Radios: Radios{Range: reach}}))
			if got, want := must(c.At(epoch)).Topology.Links(), must(c.at(epoch, allPairs)).Topology.Links(); !slices.Equal(got, want) {
				t.Errorf("%d satellites within %v km: the %d links differ from the %d of all pairs", n, reach, len(got), len(want))
			}
		}
	}
}

// ring returns satellites spread along the equator.
func ring(n int) (sets []Elements) {
	for i := range n {
		sets = append(sets, Elements{Name: fmt.Sprint("SAT ", i), Number: i, Epoch: epoch, MeanAnomaly: 360 * float64(i) / float64(n), MeanMotion: 15.06})
	}
	return sets
}

func TestARingIsLinkedAsFarAsItSees(t *testing.T) {
	// 550 km up, the air hides what is more than 5,000 km away.
	for _, c := range []struct {
		satellites int
		reach      float64
		links      int
	}{{12, 5000, 12}, {12, 3500, 0}, {9, 9000, 9}, {8, 9000, 0}} {
		sky := must(must(New(Config{Satellites: ring(c.satellites), Radios: Radios{Range: c.reach, SpaceBandwidth: 7}})).At(epoch))
		if got := len(sky.Topology.Links()); got != c.links {
			t.Errorf("%+v: got %d links", c, got)
		}
		chord := 2 * 6925 * math.Sin(math.Pi/float64(c.satellites))
		for _, l := range sky.Topology.Links() {
			if math.Abs(l.Latency.Seconds()*299792-chord) > 20 || l.Bandwidth != 7 || !l.Until.IsZero() {
				t.Errorf("%+v: got %+v over %.0f km", c, l, chord)
			}
		}
	}
}

func TestASiteSeesTheSatelliteAboveIt(t *testing.T) {
	below := Site{Name: "below", Longitude: -siderealAngle(epoch) / degree, Type: elect.Edge} // the first of a ring
	sky := must(must(New(Config{Satellites: ring(4), Sites: []Site{below, graz}})).At(epoch))
	links := sky.Topology.Links()
	if len(links) != 1 || links[0].Latency.Round(100*time.Microsecond) != 1800*time.Microsecond || links[0].Bandwidth != 30 {
		t.Fatalf("got %+v", links)
	}
	// At 25 degrees it is 8.4 degrees of its orbit away, and it gains 3.5 a minute on the ground.
	if left := links[0].Until.Sub(epoch); (left - 143*time.Second).Abs() > 3*time.Second {
		t.Errorf("it sets after %v", left)
	}
}

// checkUntil compares the end of each link with the geometry that SGP4 gives on either side of it.
func checkUntil(t *testing.T, config Config, slack time.Duration) {
	c := must(New(config))
	satellites, sites := map[string]*satellite{}, map[string]Site{}
	for i, el := range config.Satellites {
		satellites[el.Name] = c.satellites[i]
	}
	for _, site := range config.Sites {
		sites[site.Name] = site
	}
	possible := func(l elect.Link, moment time.Time) bool {
		if satellites[l.Target] == nil {
			l.Source, l.Target = l.Target, l.Source
		}
		p, _, _ := satellites[l.Target].At(moment)
		if site, ok := sites[l.Source]; ok {
			h := site.horizon(moment)
			return math.Asin(p.minus(h.position).unit().dot(h.up)) >= 25*degree
		}
		q, _, _ := satellites[l.Source].At(moment)
		line := q.minus(p)
		lowest := p.plus(line.times(min(max(-p.dot(line)/line.dot(line), 0), 1)))
		return line.length() <= 5000 && lowest.length() >= airRadius
	}
	var ending, wrong int
	links := must(c.At(epoch)).Topology.Links()
	for _, l := range links {
		end := epoch.Add(steps * step)
		if !l.Until.IsZero() {
			end = l.Until
			ending++
		}
		if !possible(l, epoch) || end.Sub(epoch) > slack && !possible(l, end.Add(-slack)) || !l.Until.IsZero() && possible(l, end.Add(slack)) {
			wrong++
		}
	}
	t.Logf("%d links, of which %d end and %d are over %v off", len(links), ending, wrong, slack)
	if ending < len(links)/4 || wrong > len(links)/100 { // a link that grazes its limit can be off by any time
		t.Fail()
	}
}

func TestLinksEndWhenTheySay(t *testing.T) {
	t.Run("swarm", func(t *testing.T) {
		checkUntil(t, Config{Satellites: swarm(1, 600), Sites: []Site{graz, {Name: "Sydney", Latitude: -33.9, Longitude: 151.2}}}, 3*time.Second)
	})
	t.Run("Starlink", func(t *testing.T) { checkUntil(t, starlink(t), 3*time.Second) })
}

// latencies returns the least from a node to each that it reaches.
func latencies(t *elect.Topology, from string) map[string]time.Duration {
	least, links := map[string]time.Duration{from: 0}, t.Links()
	for bettered := true; bettered; {
		bettered = false
		for _, l := range links {
			for _, ends := range [][2]string{{l.Source, l.Target}, {l.Target, l.Source}} {
				here, reached := least[ends[0]]
				if there, known := least[ends[1]]; reached && (!known || here+l.Latency < there) {
					least[ends[1]], bettered = here+l.Latency, true
				}
			}
		}
	}
	return least
}

func TestStarlinkIsWellConnected(t *testing.T) {
	c := must(New(starlink(t)))
	for hour := range 3 {
		sky := must(c.At(epoch.Add(time.Duration(hour) * time.Hour)))
		nodes, least := len(sky.Topology.Nodes()), latencies(sky.Topology, "Graz")
		t.Logf("%d of %d nodes reached by %d links, %d decayed; %v to Sydney", len(least), nodes, len(sky.Topology.Links()), sky.Decayed, least["Sydney"])
		const alongTheGround = 53 * time.Millisecond
		if len(least) != nodes || nodes+sky.Decayed != 6882+85 || least["Sydney"] < alongTheGround || least["Sydney"] > alongTheGround*3/2 {
			t.Fail()
		}
	}
}

func TestNodesGetTheirAddresses(t *testing.T) {
	sets := ring(3)
	sets[0].Name, sets[2].MeanMotion, sets[2].Drag = "SAT 0 [DTC]", 16.4, 0.1
	fixed := must(elect.NewTopology([]elect.Node{
		{Name: "sat 1", Address: "127.0.0.31", Type: elect.Satellite, Storage: true}, {Name: "SAT 2", Type: elect.Satellite},
		{Name: "plant", Address: "127.0.0.32", Type: elect.Edge, Storage: true}, {Name: "dish", Type: elect.Edge},
	}, []elect.Link{{Source: "plant", Target: "dish", Latency: time.Millisecond}, {Source: "plant", Target: "SAT 2"}}))
	for template, first := range map[string]string{"": "", "{name}.example:1{number}": "sat-0-dtc.example:10"} {
		c := must(New(Config{Satellites: sets, Sites: []Site{graz, {Name: "Dish", Latitude: 80}}, Address: template, Fixed: fixed}))
		sky := must(c.At(epoch.Add(24 * time.Hour)))
		var got []string
		for _, n := range sky.Topology.Nodes() {
			if got = append(got, n.Name+"="+n.Address); n.Storage != (n.Address != "") {
				t.Errorf("got %+v", n)
			}
		}
		if want := []string{"dish=", "Graz=127.0.0.21", "plant=127.0.0.32", "SAT 0 [DTC]=" + first, "sat 1=127.0.0.31"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if sky.Decayed != 1 || len(sky.Topology.Links()) != 1 {
			t.Errorf("got %d decayed, and the links %+v", sky.Decayed, sky.Topology.Links())
		}
	}
}

func TestAShiftedSkyKeepsTheCallersClock(t *testing.T) {
	const shift = -1000 * time.Hour
	config := Config{Satellites: swarm(2, 100)}
	then, later := must(must(New(config)).At(epoch)), must(must(New(config)).At(epoch.Add(-shift)))
	config.Shift = shift
	shifted := must(must(New(config)).At(epoch.Add(-shift)))
	same := slices.EqualFunc(then.Topology.Links(), shifted.Topology.Links(), func(a, b elect.Link) bool {
		return a.Latency == b.Latency && (a.Until.IsZero() && b.Until.IsZero() || a.Until.Sub(b.Until) == shift)
	})
	if !same || shifted.Outdated != 0 || later.Outdated != 100 {
		t.Errorf("the same links: %v; outdated: %d with the shift, %d without", same, shifted.Outdated, later.Outdated)
	}
}

func TestConfigErrorsNameTheirCause(t *testing.T) {
	for cause, config := range map[string]Config{
		"1 of the element sets cannot be used, so remove them: GEO": {Satellites: append(ring(2), Elements{Name: "GEO", MeanMotion: 1})},
		`are named "sat 1"`:                    {Satellites: ring(2), Sites: []Site{{Name: "sat 1"}}},
		`the address of SAT 0 is "{id}.space"`: {Satellites: ring(1), Address: "{id}.space"},
		"the range is -1":                      {Radios: Radios{Range: -1}},
		"the least elevation is 90":            {Radios: Radios{Range: 1, MinElevation: 90}},
		"the bandwidths are NaN":               {Radios: Radios{Range: 1, SpaceBandwidth: math.NaN()}},
	} {
		_, err := New(config)
		testkit.WantError(t, err, cause)
	}
}
