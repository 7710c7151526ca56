package anomaly_test

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/pipit-fn/pipit/functions/anomaly"
	"github.com/pipit-fn/pipit/internal/testkit"
)

func TestTheStoredHistory(t *testing.T) {
	const stored = `{"readings":{"heat":"AAAAAAAA8D+amZmZmZm5vw==","idle":""},"usual":{"heat":2}}`
	var h anomaly.History
	if err := json.Unmarshal([]byte(stored), &h); err != nil || !slices.Equal(h.Recent["heat"], anomaly.Readings{1, -0.1}) {
		t.Fatalf("got %v, %v", h, err)
	}
	if again, err := json.Marshal(h); string(again) != stored {
		t.Errorf("got %s, %v", again, err)
	}
	for _, damaged := range []string{"AAAA", "1.5 2.5"} {
		testkit.WantError(t, new(anomaly.Readings).UnmarshalText([]byte(damaged)), "not doubles")
	}
}
