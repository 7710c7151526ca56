package ngsild

import "time"

// Quality is a sample's OPC UA status code. Zero is good.
type Quality uint32

// NoData is the quality of a sensor that has not reported yet
// (BadWaitingForInitialData).
const NoData Quality = 0x80320000

// Good reports whether the code is neither uncertain nor bad.
func (q Quality) Good() bool { return q>>30 == 0 }

// Sample is one value that a sensor reported.
type Sample struct {
	// Time is the source's, to the microsecond.
	Time time.Time
	// Value is a number, 0 or 1 for a boolean, and NaN for anything else.
	Value   float64
	Quality Quality
	// JSON is the value if Value cannot hold it: text, a time, an array, or an integer past 2^53.
	JSON string
}

// Usable reports whether the sample is a finite number of good quality.
func (s Sample) Usable() bool { return s.Quality.Good() && finite(s.Value) }

// Window is what one sensor reported from Start up to, but not including, End.
// The windows of a machine that share a Stamp cover the same span.
//
// OPC UA reports only changes, so a window may hold any number of samples, or
// none. [Window.Resample] gives one value for each slot.
type Window struct {
	Stamp
	Start, End time.Time
	// Slots is the number of sampling intervals in the span.
	Slots int
	// Gap, if set, says why samples may be missing since the window before.
	Gap string
	// Held is the value in force at Start, or nil if the sensor had none yet.
	Held *Sample
	// Samples are in order of time. One that reached the gateway after its own
	// window had left is in the next, with a time before Start.
	Samples []Sample
}

// At returns the sample in force at t. Before the sensor's first report its
// quality is [NoData].
func (w Window) At(t time.Time) Sample {
	return w.advance(w.initial(), new(int), t)
}

// Last returns the sample in force at the end of the window.
func (w Window) Last() Sample { return w.At(w.End) }

// Resample returns the sample in force at the end of each slot, so that the
// windows of different sensors line up.
func (w Window) Resample() []Sample {
	values := make([]Sample, w.Slots)
	current, next := w.initial(), 0
	for i := range values {
		step := w.End.Sub(w.Start) / time.Duration(w.Slots)
		current = w.advance(current, &next, w.Start.Add(step*time.Duration(i+1)-1))
		values[i] = current
	}
	return values
}

func (w Window) initial() Sample {
	if w.Held == nil {
		return Sample{Quality: NoData}
	}
	return *w.Held
}

// advance moves *next past the samples up to t, and returns the one then in force.
func (w Window) advance(current Sample, next *int, t time.Time) Sample {
	for ; *next < len(w.Samples) && !w.Samples[*next].Time.After(t); *next++ {
		current = w.Samples[*next]
	}
	return current
}
