package results_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/results"
)

func TestAMissingAndALateResultShow(t *testing.T) {
	var tally results.Tally
	at := func(second int) time.Time { return time.Unix(int64(second), 0).UTC() }
	for _, window := range [][2]int{{0, 1}, {1, 2}, {1, 9}, {3, 10}} { // its start, and when its result comes
		tally.Add(fmt.Appendf(nil, `[{"id":"urn:a","type":"AnomalyResult","windowStart":{"value":%q},"windowEnd":{"value":%q}}]`,
			at(window[0]).Format(time.RFC3339), at(window[0]+1).Format(time.RFC3339)), at(window[1]))
	}
	if tally.Scored != 3 || tally.Holes != 1 || tally.Within(0.5) != 0 || tally.Within(1) != 6000 {
		t.Errorf("got %+v", tally)
	}
}
