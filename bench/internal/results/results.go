// Package results follows the anomaly function's results on their way into the broker.
package results

import (
	"encoding/json"
	"time"

	"github.com/pipit-fn/pipit/functions/anomaly"
)

// longest is the last millisecond that is told apart.
const longest = 60_000

// Tally counts them. It is not safe for concurrent use.
type Tally struct {
	// Scored counts the windows with a result, Unjudged those without a score that
	// are not a machine's first, and Holes the results that did not begin where the last ended.
	Scored, Unjudged, Holes int
	// ByMs counts the results by the milliseconds since their window's end.
	ByMs map[int]int

	ends map[string]time.Time
}

// Add reads an upsert's body.
func (t *Tally) Add(upsert []byte, now time.Time) {
	var entities []struct {
		ID, Type               string
		Verdict                struct{ Value anomaly.Verdict }
		WindowStart, WindowEnd struct{ Value time.Time }
	}
	if t.ends == nil {
		t.ends, t.ByMs = map[string]time.Time{}, map[int]int{}
	}
	_ = json.Unmarshal(upsert, &entities) // what is not read shows as missing
	for _, e := range entities {
		last, end := t.ends[e.ID], e.WindowEnd.Value
		if e.Type != anomaly.ResultType || !end.After(last) {
			continue
		}
		if !last.IsZero() && !e.WindowStart.Value.Equal(last) {
			t.Holes++
		}
		if !last.IsZero() && e.Verdict.Value == anomaly.Unknown {
			t.Unjudged++
		}
		t.Scored++
		t.ends[e.ID] = end
		t.ByMs[min(max(int(now.Sub(end).Milliseconds()), 0), longest)]++
	}
}

// Within returns the milliseconds in which a share of the results came.
func (t *Tally) Within(share float64) (ms int) {
	for n := t.ByMs[0]; float64(n) < share*float64(t.Scored) && ms < longest; n += t.ByMs[ms] {
		ms++
	}
	return ms
}
