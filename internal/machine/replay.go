package machine

import (
	"time"

	"github.com/pipit-fn/pipit/internal/recording"
)

// Replay returns a machine that plays each row of a recording once. The rows are
// evenly spaced, whatever their own times, so that a window is always the same rows.
func Replay(r *recording.Recording, period time.Duration) Machine {
	m := Machine{Entity: "urn:ngsi-ld:Machine:replay", Period: period}
	for _, name := range r.Attributes() {
		m.Sensors = append(m.Sensors, Sensor{Variable: name, Attribute: name})
	}
	m.Scans = func(yield func(Scan) bool) {
		for row := range r.Rows() {
			values := make([]float64, len(r.Sensors))
			for i, sensor := range r.Sensors {
				values[i] = sensor.Values[row]
			}
			if !yield(Scan{Values: values}) {
				return
			}
		}
	}
	return m
}
