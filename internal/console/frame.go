package console

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// maxTrace is the samples of one sensor in one frame. A longer window is thinned.
const maxTrace = maxSamples / maxSensors / 2

// frame is one write of a machine.
type frame struct {
	stamp ngsild.Stamp

	N       int64   `json:"n"`
	End     float64 `json:"end"`
	Sensors []trace `json:"sensors"`
	// More counts the sensors that are left out.
	More int `json:"more,omitempty"`
}

// trace is one sensor's part of it. Each value holds until the next.
type trace struct {
	Name string `json:"name"`
	Unit string `json:"unit,omitempty"`
	// Start is that of its window. A single value has none.
	Start  float64   `json:"start,omitempty"`
	Times  []float64 `json:"times"`
	Values []reading `json:"values"`
	// Text is the last value, if that is no number.
	Text string `json:"text,omitempty"`
}

// reading is null in JSON if it is NaN, which stands for a bad sample.
type reading float64

func (r reading) MarshalJSON() ([]byte, error) {
	if math.IsNaN(float64(r)) {
		return []byte("null"), nil
	}
	return strconv.AppendFloat(nil, float64(r), 'g', -1, 64), nil
}

func (f frame) samples() (count int) {
	for _, t := range f.Sensors {
		count += len(t.Times)
	}
	return count
}

func frameOf(e ngsild.Entity) frame {
	f := frame{End: millis(e.ObservedAt()), Sensors: []trace{}}
	f.stamp, _ = e.Stamp()
	for _, name := range slices.Sorted(maps.Keys(e.Attributes)) {
		attribute := e.Attributes[name]
		t := trace{Name: name, Unit: attribute.UnitCode}
		var w ngsild.Window
		if _, single := attribute.Sub["sample"]; single {
			t.add(singleSample(attribute))
		} else if json.Unmarshal(attribute.Value, &w) == nil && w.Stamp == f.stamp && w.Slots > 0 {
			t.addWindow(w)
			f.End = max(f.End, millis(w.End))
		} else {
			continue
		}
		if len(f.Sensors) < maxSensors {
			f.Sensors = append(f.Sensors, t)
		} else {
			f.More++
		}
	}
	return f
}

func singleSample(a ngsild.Attribute) ngsild.Sample {
	s := ngsild.Sample{Time: a.ObservedAt}
	switch text := string(a.Value); {
	case text == "true":
		s.Value = 1
	case text == `"unknown"`:
		s.Quality = ngsild.NoData
	case text != "false" && json.Unmarshal(a.Value, &s.Value) != nil:
		s.Value, s.JSON = math.NaN(), text
	}
	return s
}

func (t *trace) addWindow(w ngsild.Window) {
	t.Start = millis(w.Start)
	held := w.At(w.Start)
	held.Time = w.Start
	t.add(held)
	samples := slices.DeleteFunc(w.Samples, func(s ngsild.Sample) bool { return !s.Time.After(w.Start) })
	for run := range slices.Chunk(samples, 1+len(samples)/(maxTrace/3)) {
		for _, s := range extremes(run) {
			t.add(s)
		}
	}
}

// extremes returns the lowest, the highest and the last of some samples, so that thinning loses no spike. A bad one counts as lowest.
func extremes(run []ngsild.Sample) (kept []ngsild.Sample) {
	low, high := 0, 0
	for i, s := range run {
		if !s.Usable() || s.Value < run[low].Value && run[low].Usable() {
			low = i
		}
		if s.Usable() && (s.Value > run[high].Value || !run[high].Usable()) {
			high = i
		}
	}
	for _, i := range slices.Compact([]int{min(low, high), max(low, high), len(run) - 1}) {
		kept = append(kept, run[i])
	}
	return kept
}

func (t *trace) add(s ngsild.Sample) {
	const longestText = 200
	value := reading(s.Value)
	if !s.Usable() {
		value = reading(math.NaN())
	}
	if t.Text = s.JSON; len(t.Text) > longestText {
		t.Text = "(a long value)"
	}
	t.Times, t.Values = append(t.Times, millis(s.Time)), append(t.Values, value)
}
