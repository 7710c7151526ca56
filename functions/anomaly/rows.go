package anomaly

import (
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// unknownError is the reason why a window cannot be judged.
type unknownError string

func (e unknownError) Error() string { return string(e) }

func unknownf(format string, args ...any) error { return unknownError(fmt.Sprintf(format, args...)) }

func badSample(sensor string, s ngsild.Sample) error {
	return unknownf("the sensor %s read %v with status 0x%08X", sensor, s.Value, uint32(s.Quality))
}

// readWindows returns the sensors' windows, which all cover the same span.
func readWindows(machine ngsild.Entity, sensors []string) ([]ngsild.Window, error) {
	newest, _ := machine.Stamp()
	windows := make([]ngsild.Window, len(sensors))
	for i, sensor := range sensors {
		attribute, ok := machine.Attributes[sensor]
		if !ok {
			return nil, unknownf("the model needs the sensor %s, which the machine lacks", sensor)
		}
		w := &windows[i]
		if err := json.Unmarshal(attribute.Value, w); err != nil {
			return nil, fmt.Errorf("sensor %s: %w", sensor, err)
		}
		if w.Epoch != newest.Epoch {
			return nil, unknownf("the sensor %s is no longer written", sensor)
		}
		// An error, not a verdict: some brokers notify a write attribute by attribute,
		// and a verdict would be replayed for the whole one, which has the same key.
		if w.Seq != newest.Seq || w.Slots != windows[0].Slots {
			return nil, fmt.Errorf("the windows do not line up: %s has number %d of %d slots, and the newest is number %d", sensor, w.Seq, w.Slots, newest.Seq)
		}
	}
	return windows, nil
}

// history is the function's state: the last good rows, which fill up a window
// that is shorter than the model's.
type history struct {
	Stamp   ngsild.Stamp `json:"stamp"`
	End     time.Time    `json:"end"`
	Sensors []string     `json:"sensors"`
	Rows    [][]float64  `json:"rows"`
}

// extend returns a row for each slot of the windows, after the rows that led up to
// them with no gap. It then keeps the last few, unless the windows came late.
func (h *history) extend(windows []ngsild.Window, sensors []string, keep int) ([][]float64, error) {
	first := windows[0]
	var rows [][]float64
	if h.End.Equal(first.Start) && slices.Equal(h.Sensors, sensors) {
		rows = h.Rows
	}
	columns := make([][]ngsild.Sample, len(windows))
	for i, w := range windows {
		columns[i] = w.Resample()
	}
	var unusable error
	for slot := range first.Slots {
		row := make([]float64, len(columns))
		rows = append(rows, row)
		for i, column := range columns {
			s := column[slot]
			if row[i] = s.Value; !s.Usable() {
				rows, unusable = nil, badSample(sensors[i], s)
			}
		}
	}
	for i, w := range windows { // a bad sample may have been replaced within its slot
		if j := slices.IndexFunc(w.Samples, func(s ngsild.Sample) bool { return !s.Usable() }); j >= 0 && unusable == nil {
			unusable = badSample(sensors[i], w.Samples[j])
		}
	}
	if first.Epoch != h.Stamp.Epoch || first.Seq > h.Stamp.Seq {
		*h = history{first.Stamp, first.End, sensors, rows[max(0, len(rows)-keep):]}
	}
	return rows, unusable
}
