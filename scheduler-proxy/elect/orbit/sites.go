package orbit

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/goccy/go-yaml/ast"

	"github.com/pipit-fn/pipit/internal/textfile"
	"github.com/pipit-fn/pipit/scheduler-proxy/elect"
)

// Site is a node on the ground that links to the satellites above it.
type Site struct {
	Name string
	// Latitude and Longitude are in degrees north and east.
	Latitude, Longitude float64
	Type                elect.NodeType
	// Address is that of its Redis. Without one it has no storage.
	Address string
}

// ParseSites reads a YAML list of sites in the form of the Stardust simulator, to
// which it adds Address. The path is for its errors.
func ParseSites(path string, data []byte) ([]Site, error) {
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	file, err := textfile.ParseYAML(path, text)
	if err != nil {
		return nil, err
	}
	var sites []Site
	for _, document := range file.Docs {
		switch body := document.Body.(type) {
		case nil, *ast.DirectiveNode:
		case *ast.SequenceNode:
			for _, item := range body.Values {
				site, at, err := parseSite(item)
				if err != nil {
					return nil, fmt.Errorf("%s:%d: %w", path, at.GetToken().Position.Line, err)
				}
				sites = append(sites, site)
			}
		default:
			return nil, fmt.Errorf("%s:%d: want a list of sites, with a dash before each", path, body.GetToken().Position.Line)
		}
	}
	if len(sites) == 0 {
		return nil, fmt.Errorf("%s holds no sites", path)
	}
	return sites, nil
}

// parseSite also returns the place of its error.
func parseSite(item ast.Node) (Site, ast.Node, error) {
	mapping, ok := item.(*ast.MappingNode)
	if !ok {
		return Site{}, item, errors.New("want a site, such as {Name: Graz, Lat: 47.07, Lon: 15.44}")
	}
	site := Site{Latitude: math.NaN(), Longitude: math.NaN(), Type: elect.Edge}
	seen := map[string]bool{}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken().Value
		switch pair.Value.(type) {
		case *ast.NullNode:
			continue
		case *ast.StringNode, *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode:
		default:
			return Site{}, pair, fmt.Errorf("%s must be one plain value", key)
		}
		if seen[strings.ToLower(key)] {
			return Site{}, pair, fmt.Errorf("%s is given twice; start each site with a dash", key)
		}
		seen[strings.ToLower(key)] = true
		value := strings.Join(strings.Fields(pair.Value.GetToken().Value), " ") // no-break spaces become plain
		if err := site.set(key, value); err != nil {
			return Site{}, pair, err
		}
	}
	if site.Name == "" || math.IsNaN(site.Latitude+site.Longitude) {
		return Site{}, item, errors.New("a site needs a Name, a Lat and a Lon")
	}
	return site, nil, nil
}

func (s *Site) set(key, value string) (err error) {
	switch strings.ToLower(key) {
	case "name":
		s.Name = value
	case "lat":
		s.Latitude, err = parseDegrees(key, value, 90)
	case "lon":
		s.Longitude, err = parseDegrees(key, value, 180)
	case "address":
		s.Address = value
	case "computingtype":
		if strings.EqualFold(value, string(elect.Cloud)) {
			s.Type = elect.Cloud
		} else if !strings.EqualFold(value, string(elect.Edge)) {
			err = fmt.Errorf("%s is %q; want Cloud or Edge", key, value)
		}
	case "protocol", "router": // the simulator's own
	default:
		err = fmt.Errorf("unknown key %q; want Name, Lat, Lon, ComputingType or Address", key)
	}
	return err
}

func parseDegrees(key, value string, most float64) (float64, error) {
	x, err := strconv.ParseFloat(value, 64)
	if err != nil || !(math.Abs(x) <= most) {
		return 0, fmt.Errorf("%s is %q; want degrees from -%v to %[3]v, with a decimal point", key, value, most)
	}
	return x, nil
}
