package anomalyfit

import (
	"fmt"
	"math"
	"slices"
)

const (
	// resolution is the least change that a float32 always shows, as a share of the value.
	resolution = 1.0 / (1 << 23)
	// wild is how many times the usual range a value lies from it to pass for an error code.
	wild = 20
)

// doubt says what in a sensor's training values will dull the model to it, or is empty.
func doubt(name string, values []float64) string {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(sorted)
	tail := len(sorted) / 20
	low, high := sorted[tail], sorted[len(sorted)-1-tail]
	usual := high - low
	if usual == 0 {
		return "" // a switch, or a sensor at rest
	}
	if row := slices.IndexFunc(values, func(v float64) bool { return v < low-wild*usual || v > high+wild*usual }); row >= 0 {
		return fmt.Sprintf("the column %q has %g in data row %d, far from its usual %g to %g; if that is an error code, clear it, or the model will miss faults", name, values[row], row, low, high)
	}
	if usual < 10*resolution*math.Abs(high) {
		return fmt.Sprintf("the column %q varies by %.3g around %g, which a model's float32 can hardly tell; take its offset off", name, usual, high)
	}
	return ""
}
