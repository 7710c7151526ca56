package bridge_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
)

func (r *rig) awaitMetric(line string) {
	r.t.Helper()
	testkit.Await(r.t, line, func() bool { return strings.Contains(r.request("GET", "/metrics", "").Body.String(), "\n"+line+"\n") })
}

func TestABrokerThatGoesAwayShowsInTheMetrics(t *testing.T) {
	r := newRig(t).start()
	r.awaitMetric("pipit_bridge_unsubscribed 0")
	r.brokerAway.Store(true)
	r.awaitMetric("pipit_bridge_unsubscribed 1")
	r.brokerAway.Store(false)
	r.awaitMetric("pipit_bridge_unsubscribed 0")
}

func TestDamagedDeadLettersShowInTheMetrics(t *testing.T) {
	r := newRig(t).start()
	r.answerWith(always(http.StatusUnprocessableEntity))
	r.notify(series("urn:a", "e", 1, 3)...)
	r.settle(3)
	r.awaitMetric(`pipit_spool_damaged{spool="letters"} 0`)
	r.stop()
	files, _ := filepath.Glob(filepath.Join(r.config.Data, "bridge", "letters", "*")) // the pattern is well-formed
	for _, file := range files {
		data, err := os.ReadFile(file)
		r.must(err)
		r.must(os.WriteFile(file, []byte(strings.Replace(string(data), `"flow"`, `"flaw"`, 1)), 0o600))
	}
	r.start().awaitMetric(`pipit_spool_damaged{spool="letters"} 1`)
}
