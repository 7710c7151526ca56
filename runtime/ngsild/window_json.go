package ngsild

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

const (
	windowVersion = 1
	// maxSlots bounds what Resample allocates for a window from the network.
	maxSlots = 100_000
)

// windowJSON is a window on the wire. Times are microseconds from Start.
type windowJSON struct {
	Version int `json:"version"`
	Stamp
	Start   time.Time     `json:"start"`
	End     time.Time     `json:"end"`
	Slots   int           `json:"slots"`
	Held    *heldJSON     `json:"held,omitempty"`
	Values  list[float64] `json:"values"`
	Times   list[int64]   `json:"times"`
	Quality list[Quality] `json:"quality"`
	// Exact repeats the held value and the values as text when a broker would
	// change one: Orion-LD keeps six decimals, and JSON has no NaN.
	Exact string `json:"exact,omitempty"`
}

type heldJSON struct {
	Value   *float64 `json:"value"`
	Time    int64    `json:"time"`
	Quality Quality  `json:"quality"`
}

// list also reads a bare element, to which brokers reduce an array of one.
type list[T any] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if data[0] == '[' && bytes.Contains(data, []byte("null")) { // which would read as 0
		return errors.New("a list of its samples has a null")
	}
	if data[0] == '[' || data[0] == 'n' {
		return json.Unmarshal(data, (*[]T)(l))
	}
	*l = make([]T, 1)
	return json.Unmarshal(data, &(*l)[0])
}

// MarshalJSON writes the value of a window's property.
func (w Window) MarshalJSON() ([]byte, error) {
	n := len(w.Samples)
	out := windowJSON{
		Version: windowVersion, Stamp: w.Stamp, Start: w.Start.UTC(), End: w.End.UTC(), Slots: w.Slots,
		Values: make([]float64, n), Times: make([]int64, n), Quality: make([]Quality, n),
	}
	var exact []byte
	changed := false
	encode := func(s Sample) (float64, int64, Quality) {
		exact = append(strconv.AppendFloat(exact, s.Value, 'g', -1, 64), ' ')
		if math.IsNaN(s.Value) || math.IsInf(s.Value, 0) {
			s.Value, changed = 0, true
		}
		changed = changed || math.Round(s.Value*1e6)/1e6 != s.Value
		return s.Value, s.Time.UnixMicro() - w.Start.UnixMicro(), s.Quality
	}
	if w.Held != nil {
		value, at, quality := encode(*w.Held)
		out.Held = &heldJSON{&value, at, quality}
	}
	for i, s := range w.Samples {
		out.Values[i], out.Times[i], out.Quality[i] = encode(s)
	}
	if changed {
		out.Exact = string(exact[:len(exact)-1])
	}
	return json.Marshal(out)
}

// UnmarshalJSON reads the value of a window's property.
func (w *Window) UnmarshalJSON(data []byte) error {
	var in windowJSON
	if data[0] != '{' {
		return fmt.Errorf("want a window of samples, got %s", excerpt(data))
	}
	if err := json.Unmarshal(data, &in); err != nil {
		return fmt.Errorf("window: %w", err)
	}
	if err := in.check(); err != nil {
		return err
	}
	at := func(offset int64) time.Time { return time.UnixMicro(in.Start.UnixMicro() + offset).UTC() }
	all := make([]Sample, 0, len(in.Values)+1)
	if in.Held != nil {
		all = append(all, Sample{Time: at(in.Held.Time), Value: *in.Held.Value, Quality: in.Held.Quality})
	}
	for i, value := range in.Values {
		all = append(all, Sample{Time: at(in.Times[i]), Value: value, Quality: in.Quality[i]})
	}
	if err := restoreExact(all, in.Exact); err != nil {
		return err
	}
	*w = Window{Stamp: in.Stamp, Start: in.Start, End: in.End, Slots: in.Slots, Samples: all}
	if in.Held != nil {
		w.Held, w.Samples = &all[0], all[1:]
	}
	return nil
}

func (in windowJSON) check() error {
	switch {
	case in.Version == 0:
		return errors.New(`want a window of samples, got an object without "version"`)
	case in.Version != windowVersion:
		return fmt.Errorf("the window has format version %d and this runtime reads %d; update the function", in.Version, windowVersion)
	case in.Slots < 1 || in.Slots > maxSlots:
		return fmt.Errorf("the window has %d slots; want 1 to %d", in.Slots, maxSlots)
	case !in.End.After(in.Start):
		return errors.New("the window does not end after its start")
	case in.Held != nil && in.Held.Value == nil:
		return errors.New("the window's held sample has no value")
	case len(in.Times) != len(in.Values) || len(in.Quality) != len(in.Values):
		return fmt.Errorf("the window has %d values, %d times and %d qualities", len(in.Values), len(in.Times), len(in.Quality))
	}
	return nil
}

func restoreExact(samples []Sample, exact string) error {
	if exact == "" {
		return nil
	}
	texts := strings.Fields(exact)
	if len(texts) != len(samples) {
		return fmt.Errorf("the window has %d values but %d exact ones", len(samples), len(texts))
	}
	for i, text := range texts {
		value, err := strconv.ParseFloat(text, 64)
		if err != nil {
			return fmt.Errorf("the window's exact value %q is not a number", text)
		}
		samples[i].Value = value
	}
	return nil
}
