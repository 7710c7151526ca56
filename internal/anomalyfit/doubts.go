package anomalyfit

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/pipit-fn/pipit/internal/recording"
)

const (
	// resolution is the least change that a float32 always shows, as a share of the value.
	resolution = 1.0 / (1 << 23)
	// wild is how many times the usual range a value lies from it to pass for an error code.
	wild = 20
)

// labelLike matches the headings that are as often a label as a sensor.
var labelLike = regexp.MustCompile(`(?i)class|target|fault|fail|attack|alarm|event|flag|normal|^y$`)

// doubts says what in the first rows of a recording may weaken or mislead the model.
func doubts(r *recording.Recording, rows int) (notes []string) {
	var still []string
	for _, sensor := range r.Sensors {
		values := series(sensor.Values[:rows]).known()
		slices.Sort(values)
		switch kinds := len(slices.Compact(values)); {
		case kinds == 1:
			still = append(still, fmt.Sprintf("%q", sensor.Name))
		case kinds == 0: // Fit refuses it
		case kinds <= 2 || kinds <= 10 && labelLike.MatchString(sensor.Name):
			notes = append(notes, fmt.Sprintf("the column %q has only %d values and is used as a sensor; if it is a label, leave it out with --ignore", sensor.Name, kinds))
		default:
			if note := doubt(sensor.Name, sensor.Values[:rows]); note != "" {
				notes = append(notes, note)
			}
		}
	}
	if still != nil {
		notes = append(notes, fmt.Sprintf("any change of %s will be anomalous, as these rows show none; leave a label or a setpoint out with --ignore", strings.Join(still, ", ")))
	}
	for _, label := range r.Labels {
		if row := slices.IndexFunc(label.Values[:rows], func(v float64) bool { return v > 0 }); row >= 0 && label.MarksAnomalies() {
			notes = append(notes, fmt.Sprintf("the label %q marks data row %d, but all of the first %d rows are learnt as normal", label.Name, row, rows))
		}
	}
	return notes
}

// doubt says what in a sensor's training values will dull the model to it, or is empty.
func doubt(name string, values series) string {
	sorted := values.known()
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
