package anomaly

import (
	"fmt"
	"math"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// readWindows returns the sensors' windows, which all cover the same span, or else says which is missing.
func readWindows(machine ngsild.Entity, sensors []string) (_ []ngsild.Window, missing string, _ error) {
	newest, _ := machine.Stamp()
	windows := make([]ngsild.Window, len(sensors))
	for i, sensor := range sensors {
		attribute, ok := machine.Attributes[sensor]
		if !ok {
			return nil, fmt.Sprintf("the model needs the sensor %s, which the machine lacks", sensor), nil
		}
		w := &windows[i]
		if err := w.UnmarshalJSON(attribute.Value); err != nil {
			return nil, "", fmt.Errorf("sensor %s: %w", sensor, err)
		}
		if _, named := machine.Attributes[ngsild.WindowStamp]; w.Epoch != newest.Epoch || w.Seq < newest.Seq && named && !machine.Partial() {
			return nil, fmt.Sprintf("the sensor %s is no longer written", sensor), nil
		}
		// An error, not a verdict: some brokers notify a write attribute by attribute,
		// and a verdict would be replayed for the whole one, which has the same key.
		if w.Seq != newest.Seq || w.Slots != windows[0].Slots {
			return nil, "", fmt.Errorf("the windows do not line up: %s has number %d of %d slots, and the newest is number %d", sensor, w.Seq, w.Slots, newest.Seq)
		}
	}
	return windows, "", nil
}

// toColumns returns each sensor's reading in each slot, with NaN for a slot that
// had an unusable sample, and describes one such sample if there is any.
func toColumns(windows []ngsild.Window, sensors []string) (columns [][]float64, bad string) {
	for i, w := range windows {
		column := make([]float64, w.Slots)
		check := func(slot int, s ngsild.Sample) {
			if !s.Usable() {
				column[slot] = math.NaN()
				bad = fmt.Sprintf("the sensor %s read %v with status 0x%08X", sensors[i], s.Value, uint32(s.Quality))
			}
		}
		for slot, s := range w.Resample() {
			column[slot] = s.Value
			check(slot, s)
		}
		for _, s := range w.Samples { // one may have been replaced within its slot, or be late for it
			slot := int(float64(w.Slots) * float64(s.Time.Sub(w.Start)) / float64(w.End.Sub(w.Start)))
			check(min(max(slot, 0), w.Slots-1), s)
		}
		columns = append(columns, column)
	}
	return columns, bad
}
