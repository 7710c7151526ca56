// Package machine simulates machines: the casting line, and the replay of a recording.
package machine

import (
	"context"
	"iter"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
)

// Machine is a set of sensors that are all read at a fixed period.
type Machine struct {
	// Entity is its NGSI-LD id.
	Entity  string
	Sensors []Sensor
	Period  time.Duration
	// Scans yields each reading of the sensors, in a new slice. NaN is a failed sensor.
	Scans iter.Seq[Scan]
	// Drive is nil if the machine takes no commands.
	Drive *Drive
}

// Sensor is an OPC UA variable's name, with the attribute and unit that it is written as.
type Sensor struct{ Variable, Attribute, Unit string }

// Scan is one reading of every sensor.
type Scan struct {
	Values []float64
	// Fault names the simulated fault that is under way, if any.
	Fault string
	// News says what the drive has just done, such as "restarts".
	News string
}

// Play hands each scan to emit when it is due, until the scans or ctx end or emit
// fails. The times that it gives are exact, even when emit falls behind them.
func (m Machine) Play(ctx context.Context, emit func(at time.Time, scan Scan) error) error {
	began, row := time.Now(), 0
	for scan := range m.Scans {
		elapsed := m.Period * time.Duration(row)
		if !backoff.Sleep(ctx, elapsed-time.Since(began)) {
			return ctx.Err()
		}
		if err := emit(began.Truncate(time.Microsecond).Add(elapsed), scan); err != nil {
			return err
		}
		row++
	}
	return nil
}
