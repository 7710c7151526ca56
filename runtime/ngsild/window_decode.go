package ngsild

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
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
	Gap     string        `json:"gap"`
	Held    *heldJSON     `json:"held"`
	Values  list[float64] `json:"values"`
	Times   list[int64]   `json:"times"`
	Quality list[Quality] `json:"quality"`
	// Exact repeats the held value and the values as text when a broker would
	// change one: Orion-LD keeps six decimals, and JSON has no NaN.
	Exact string `json:"exact"`
	// Data is an array with the [Sample.JSON] of each, or null. It is text, so that a broker leaves it alone.
	Data string `json:"data"`
}

type heldJSON struct {
	Value   *float64 `json:"value"`
	Time    int64    `json:"time"`
	Quality Quality  `json:"quality"`
}

// list also reads a bare element, to which brokers reduce an array of one.
type list[T float64 | int64 | Quality] []T

func (l *list[T]) UnmarshalJSON(data []byte) error {
	if *l = nil; data[0] == 'n' {
		return nil
	} else if data[0] != '[' {
		data = fmt.Appendf(nil, "[%s]", data)
	}
	*l = make([]T, 0, bytes.Count(data, []byte(","))+1)
	for part := range parts(data) {
		var n T
		var err error
		switch into := any(&n).(type) {
		case *float64:
			*into, err = strconv.ParseFloat(string(part), 64)
		case *int64:
			*into, err = strconv.ParseInt(string(part), 10, 64)
		case *Quality:
			var code uint64
			code, err = strconv.ParseUint(string(part), 10, 32)
			*into = Quality(code)
		}
		if err != nil {
			return fmt.Errorf("a list of its samples has a %s, which is no %T", excerpt(part), T(0))
		}
		*l = append(*l, n)
	}
	return nil
}

// UnmarshalJSON reads the value of a window's property.
func (w *Window) UnmarshalJSON(data []byte) error {
	var in windowJSON
	if data = bytes.TrimLeft(data, space); len(data) == 0 || data[0] != '{' {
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
	if err := cmp.Or(restoreExact(all, in.Exact), restoreData(all, in.Data)); err != nil {
		return err
	}
	*w = Window{Stamp: in.Stamp, Start: in.Start, End: in.End, Slots: in.Slots, Gap: in.Gap, Samples: all}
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

func restoreData(samples []Sample, data string) error {
	if data == "" {
		return nil
	}
	var values []json.RawMessage
	if json.Unmarshal([]byte(data), &values) != nil || len(values) != len(samples) {
		return fmt.Errorf("the window's data is not an array of %d values", len(samples))
	}
	for i, value := range values {
		if string(value) != "null" {
			samples[i].JSON = string(value)
		}
	}
	return nil
}
