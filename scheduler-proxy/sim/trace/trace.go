// Package trace reads recorded workloads for the simulator: calls and durations in
// the format of the Azure Functions 2019 data set, and lambda-perf's start-up times.
package trace

import (
	"path/filepath"
	"time"
)

// Trace is a workload. Everything is in its file's order, so that runs can be repeated.
type Trace struct {
	// Functions has at least one, and all have the same number of minutes.
	Functions []Function
	// StartUps has the measured start-up times of each Lambda runtime, where each memory
	// size, processor and packaging counts as a runtime. Neither it nor an element is empty.
	StartUps [][]time.Duration
}

// Function is one row of invocations.csv, with its durations.
type Function struct {
	// Calls has the number of calls in each minute.
	Calls []int

	percentiles percentiles
}

// Duration returns how long a call takes at a quantile from 0 to 1, interpolated
// linearly between the recorded percentiles. A quantile beyond that range gives the nearer end.
func (f Function) Duration(quantile float64) time.Duration { return f.percentiles.at(quantile) }

// Load reads invocations.csv, durations.csv and lambda-cold-starts.json, each of up
// to 16 MiB, from a folder. Every function that has calls listed must have durations.
func Load(dir string) (*Trace, error) {
	durations, err := readDurations(filepath.Join(dir, "durations.csv"))
	if err != nil {
		return nil, err
	}
	functions, err := readInvocations(filepath.Join(dir, "invocations.csv"), durations)
	if err != nil {
		return nil, err
	}
	startUps, err := readStartUps(filepath.Join(dir, "lambda-cold-starts.json"))
	if err != nil {
		return nil, err
	}
	return &Trace{Functions: functions, StartUps: startUps}, nil
}

// milliseconds converts a time from the files, if it lies between zero and a day.
func milliseconds(ms float64) (time.Duration, bool) {
	const day = 24 * 60 * 60 * 1000
	return time.Duration(ms * float64(time.Millisecond)).Round(time.Microsecond), ms >= 0 && ms <= day
}
