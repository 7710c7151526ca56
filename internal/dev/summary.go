package dev

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/gateway/command"
)

// Summary sums up a run.
type Summary struct {
	// Samples is what the simulator produced: rows times sensors. For real
	// machines it is the changes that they reported to the gateway.
	Samples int64 `json:"samples"`
	// Windows were cut by the gateway. Each that arrived was Scored or judged Unknown.
	Windows int64 `json:"windows"`
	Scored  int64 `json:"scored"`
	Unknown int64 `json:"unknown"`
	// Lost is how many of the Samples did not reach the anomaly function.
	Lost int64 `json:"lost"`
	// Alarms counts those raised.
	Alarms    int64   `json:"alarms"`
	LatencyMs Latency `json:"latencyMs"`
	// Providers counts the windows that each one judged.
	Providers map[string]int64 `json:"providers"`
	Incidents []Incident       `json:"incidents"`
	// Commands are each machine's latest, oldest first.
	Commands []command.Ended `json:"commands"`
	// Function is the user's, if there is one.
	Function *Function `json:"function,omitempty"`
}

// Function counts the calls to the user's function, each attempt on its own.
type Function struct {
	Name   string `json:"name"`
	Calls  int64  `json:"calls"`
	Failed int64  `json:"failed"`
}

// Latency runs from the source time of a window's last sample to the broker's
// acknowledgement of its result. Cold starts are included.
type Latency struct {
	P50 float64 `json:"p50"`
	P99 float64 `json:"p99"`
}

// Incident is one alarm. In a replay it has the last rows, from 0, of the windows that decided it.
type Incident struct {
	Machine    string      `json:"machine"`
	Cause      alarm.Cause `json:"cause"`
	RaisedAt   time.Time   `json:"raisedAt"`
	ClearedAt  *time.Time  `json:"clearedAt,omitempty"`
	RaisedRow  *int        `json:"raisedRow,omitempty"`
	ClearedRow *int        `json:"clearedRow,omitempty"`
	PeakScore  float64     `json:"peakScore"`
}

func (s Summary) String() string {
	text := fmt.Sprintf("samples %d, windows %d, scored %d, unknown %d, lost %d, alarms %d, latency p50 %g ms, p99 %g ms",
		s.Samples, s.Windows, s.Scored, s.Unknown, s.Lost, s.Alarms, s.LatencyMs.P50, s.LatencyMs.P99)
	if f := s.Function; f != nil {
		text += fmt.Sprintf("\n%s: calls %d, failed %d", f.Name, f.Calls, f.Failed)
	}
	return text
}

// summary describes the run so far. Until it is over, samples on their way are not counted as lost.
func (s *stack) summary(over bool) Summary {
	o, totals, commands := s.observer, s.totals(), s.commands()
	o.mu.Lock()
	defer o.mu.Unlock()
	summary := o.seen
	summary.Providers, summary.Incidents = maps.Clone(summary.Providers), slices.Clone(summary.Incidents)
	if summary.Function != nil {
		summary.Function = new(*summary.Function)
	}
	summary.Samples, summary.Windows, summary.Commands = totals.Samples, totals.Windows, commands
	summary.LatencyMs = Latency{o.latency.percentile(50), o.latency.percentile(99)}
	if o.ledger != nil {
		summary.Samples, summary.Lost = o.ledger.count(over)
	} else if over {
		summary.Lost = totals.Samples - o.reached
	}
	return summary
}
