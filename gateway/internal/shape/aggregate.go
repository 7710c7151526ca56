package shape

import (
	"math"
	"time"

	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Aggregate reduces a window to one value.
type Aggregate string

// The aggregates. Mean, RMS and StdDev weigh each value by how long it was in force,
// since OPC UA reports only changes. Count is the number of those.
const (
	Last   Aggregate = "last"
	Mean   Aggregate = "mean"
	Min    Aggregate = "min"
	Max    Aggregate = "max"
	RMS    Aggregate = "rms"
	StdDev Aggregate = "stddev"
	Count  Aggregate = "count"
)

// Aggregates lists them all.
var Aggregates = []Aggregate{Last, Mean, Min, Max, RMS, StdDev, Count}

// OPC UA's UncertainDataSubNormal and BadTypeMismatch.
const partlyBad, notANumber ngsild.Quality = 0x40A40000, 0x80740000

// Of returns the aggregate of a window's usable samples, as of its end. If others were in force too, it is uncertain.
func (a Aggregate) Of(w ngsild.Window) ngsild.Sample {
	last := w.Last()
	switch last.Time = w.End; a {
	case Last:
		return last
	case Count:
		return ngsild.Sample{Time: w.End, Value: float64(len(w.Samples))}
	}
	m := measure(w)
	if m.low > m.high || m.weight == 0 && a != Min && a != Max {
		if last.Quality.Good() {
			last.Quality = notANumber
		}
		return ngsild.Sample{Time: w.End, Quality: last.Quality}
	}
	result := ngsild.Sample{Time: w.End, Value: m.mean, Quality: m.quality}
	switch a {
	case Min:
		result.Value = m.low
	case Max:
		result.Value = m.high
	case RMS:
		result.Value = math.Sqrt(m.mean*m.mean + m.squares/m.weight)
	case StdDev:
		result.Value = math.Sqrt(m.squares / m.weight)
	}
	if a != Min && a != Max {
		result.Value = tidy(result.Value, max(-m.low, m.high))
	}
	return result
}

// moments are weighted by seconds. squares are the deviations' from the mean.
type moments struct {
	weight, mean, squares, low, high float64
	quality                          ngsild.Quality
}

func measure(w ngsild.Window) moments {
	m := moments{low: math.Inf(1), high: math.Inf(-1)}
	current, since := w.Held, w.Start
	for i, s := range w.Samples {
		if current != nil && (i > 0 || s.Time.After(since)) {
			m.add(*current, max(s.Time.Sub(since), 0))
		}
		if current = &w.Samples[i]; s.Time.After(since) {
			since = s.Time
		}
	}
	if current != nil {
		m.add(*current, w.End.Sub(since))
	}
	return m
}

func (m *moments) add(s ngsild.Sample, lasted time.Duration) {
	if !s.Usable() {
		m.quality = partlyBad
		return
	}
	if m.low, m.high = min(m.low, s.Value), max(m.high, s.Value); lasted == 0 {
		return
	}
	weight, deviation := lasted.Seconds(), s.Value-m.mean
	m.weight += weight
	m.mean += deviation * (weight / m.weight)
	m.squares += weight * deviation * (s.Value - m.mean)
}
