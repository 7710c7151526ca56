package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/gopcua/opcua/ua"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	defaultWindow   = 10
	defaultSampling = 100 * time.Millisecond
	// MinSampling is the shortest sampling interval: times are kept to the microsecond.
	MinSampling = 100 * time.Microsecond
	// maxUpsertBytes is Orion-LD's default limit on a request. The two sizes after
	// it are the most that a sensor and a sample add to one.
	maxUpsertBytes, sensorBytes, sampleBytes = 1 << 20, 450, 70
)

// Settings are the gateway's own.
type Settings struct {
	// URL is where the broker and the bridge reach it.
	URL string `yaml:"url"`
}

// Machine is an OPC UA server's sensors, and the entity that they are written to.
type Machine struct {
	Entity   string   `yaml:"entity"`
	Type     string   `yaml:"type"`
	Endpoint string   `yaml:"endpoint"`
	Security Security `yaml:"security"`
	// Window is how many of the fastest sensor's sampling intervals a window spans. The default is 10.
	Window  int      `yaml:"window"`
	Sensors []Sensor `yaml:"sensors"`
}

// Security says how the connection is protected.
type Security struct {
	// Mode must be "none" or empty.
	Mode string `yaml:"mode"`
}

// Sensor is a numeric or boolean variable.
type Sensor struct {
	Node      string `yaml:"node"`
	Attribute string `yaml:"attribute"`
	// Sampling is how often the server looks at the variable. The default is 100ms.
	Sampling time.Duration `yaml:"sampling"`
	// Unit is a UN/CEFACT code such as KEL.
	Unit string `yaml:"unit"`
}

// Validate reports the first thing wrong with the machine.
func (m Machine) Validate() error {
	endpoint, err := url.Parse(m.Endpoint)
	switch {
	case m.Entity == "" || m.Type == "":
		return errors.New("a machine needs an entity and a type")
	case err != nil || endpoint.Scheme != "opc.tcp" || endpoint.Hostname() == "":
		return errors.New("endpoint must look like opc.tcp://127.0.0.1:4840")
	case endpoint.User != nil:
		return errors.New("endpoint holds a login, but only anonymous connections are supported")
	case len(m.Sensors) == 0:
		return errors.New("a machine needs at least one sensor")
	case m.Window < 0:
		return fmt.Errorf("window is %d; want a positive number of samples", m.Window)
	case m.slots() > (maxUpsertBytes/len(m.Sensors)-sensorBytes)/sampleBytes:
		return fmt.Errorf("%d sensors in windows of %d could pass the broker's limit of 1 MiB a request; shorten the window or split the machine", len(m.Sensors), m.slots())
	}
	seen := map[string]bool{}
	for _, s := range m.Sensors {
		if err := s.Validate(); err != nil {
			return err
		}
		if seen[s.Attribute] {
			return fmt.Errorf("two sensors have the attribute %q", s.Attribute)
		}
		seen[s.Attribute] = true
	}
	return cmp.Or(ngsild.CheckID(m.Entity), m.Security.Validate())
}

// Validate refuses a mode that would otherwise silently go unencrypted.
func (s Security) Validate() error {
	if s.Mode != "" && !strings.EqualFold(s.Mode, "none") {
		return fmt.Errorf("the security mode %q is not supported; only none is", s.Mode)
	}
	return nil
}

// nodeForm is checked first, because gopcua takes any other text for a string id.
var nodeForm = regexp.MustCompile(`^(ns=\d+;)?[isgb]=.`)

// Validate reports the first thing wrong with the sensor.
func (s Sensor) Validate() error {
	if _, err := ua.ParseNodeID(s.Node); err != nil || !nodeForm.MatchString(s.Node) {
		return fmt.Errorf(`node %q is not a node id such as "ns=2;s=Temperature" or "ns=2;i=1001"`, s.Node)
	}
	if s.sampling() < MinSampling || s.sampling() > 24*time.Hour {
		return fmt.Errorf("sampling is %s; want %s to 24h", s.Sampling, MinSampling)
	}
	if ngsild.Reserved(s.Attribute) {
		return fmt.Errorf("the attribute %q is reserved for Pipit's own use", s.Attribute)
	}
	return ngsild.CheckName(s.Attribute)
}

func (s Sensor) sampling() time.Duration {
	return cmp.Or(s.Sampling, defaultSampling).Truncate(time.Microsecond)
}

func (m Machine) slots() int { return cmp.Or(m.Window, defaultWindow) }

// step is the length of a slot: the shortest sampling interval.
func (m Machine) step() time.Duration {
	step := m.Sensors[0].sampling()
	for _, s := range m.Sensors {
		step = min(step, s.sampling())
	}
	return step
}
