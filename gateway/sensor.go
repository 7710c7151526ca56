package gateway

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/gateway/internal/shape"
	"github.com/pipit-fn/pipit/internal/sensorname"
	"github.com/pipit-fn/pipit/internal/uaclient"
)

const (
	defaultSampling = 100 * time.Millisecond
	// MinSampling is the shortest sampling interval: times are kept to the microsecond.
	MinSampling = 100 * time.Microsecond
)

// Sensor is a variable of any scalar type, or an array.
type Sensor struct {
	Node      string `yaml:"node" json:"node"`
	Attribute string `yaml:"attribute" json:"attribute"`
	// Sampling is how often the server looks at the variable. The default is 100ms.
	Sampling time.Duration `yaml:"sampling" json:"-"`
	// Unit is a UN/CEFACT code such as KEL.
	Unit string `yaml:"unit" json:"unit,omitempty"`
	// A number is multiplied by Scale, and then Offset is added.
	Scale  *float64 `yaml:"scale" json:"scale,omitempty"`
	Offset float64  `yaml:"offset" json:"offset,omitempty"`
	// Deadband leaves out a scaled value that is no further than this from the last that was kept.
	Deadband float64 `yaml:"deadband" json:"deadband,omitempty"`
	// Aggregate, if set, writes one plain value in place of each window.
	Aggregate Aggregate `yaml:"aggregate" json:"aggregate,omitempty"`
}

// Aggregate is last, mean, min, max, rms, stddev or count.
type Aggregate = shape.Aggregate

// Validate reports the first thing wrong with the sensor.
func (s Sensor) Validate() error {
	switch {
	case s.sampling() < MinSampling || s.sampling() > 24*time.Hour:
		return fmt.Errorf("sampling is %s; want %s to 24h", s.Sampling, MinSampling)
	case s.Scale != nil && *s.Scale == 0:
		return errors.New("scale is 0, which would erase the values")
	case s.Deadband < 0:
		return fmt.Errorf("deadband is %g; want a distance, in the sensor's unit", s.Deadband)
	case s.Aggregate != "" && !slices.Contains(shape.Aggregates, s.Aggregate):
		return fmt.Errorf("aggregate is %q; want one of %s", s.Aggregate, shape.Aggregates)
	}
	return cmp.Or(uaclient.CheckNode(s.Node), sensorname.Check(s.Attribute))
}

func (s Sensor) sampling() time.Duration {
	return cmp.Or(s.Sampling, defaultSampling).Truncate(time.Microsecond)
}
