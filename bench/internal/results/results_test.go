package results_test

import (
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/bench/internal/results"
	"github.com/pipit-fn/pipit/internal/broker"
	"github.com/pipit-fn/pipit/internal/testkit"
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

func TestOnlyWhatTheBrokerStoresCounts(t *testing.T) {
	server := httptest.NewServer(results.Watch(broker.New(broker.Options{})))
	defer server.Close()
	result := func(id string, second int, verdict string) string {
		return fmt.Sprintf(`{"id":%q,"type":"AnomalyResult","verdict":{"value":%q},"windowStart":{"value":"2026-01-01T00:00:0%dZ"},"windowEnd":{"value":"2026-01-01T00:00:0%dZ"}}`,
			id, verdict, second, second+1)
	}
	for _, step := range []struct {
		batch            []string
		status           string
		scored, unjudged int
	}{
		{[]string{result("urn:a", 0, "unknown"), result("urn:b", 0, "normal")}, "201", 2, 0},
		{[]string{result("urn:a", 1, "normal"), result("no id", 1, "normal")}, "207", 2, 0},
		{[]string{result("urn:a", 1, "normal"), result("urn:b", 1, "unknown")}, "204", 4, 1},
	} {
		testkit.Expect(t, step.status, server.URL+"/ngsi-ld/v1/entityOperations/upsert", "["+strings.Join(step.batch, ",")+"]", "Content-Type", "application/json")
		testkit.Expect(t, fmt.Sprintf(`200 {"Scored":%d,"Unjudged":%d,"Holes":0,`, step.scored, step.unjudged), server.URL+"/results", "")
	}
}
