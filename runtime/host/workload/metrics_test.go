//go:build unix

package workload_test

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestMetricsCountCallsButNotProbes(t *testing.T) {
	p := serve(t, "max_inflight=1")
	p.awaitProbe("200")
	p.call("go").gets("200")
	p.send("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: 1\r\n\r\n{").gets("400")
	held := p.call("hold")
	p.await("holding in a call")
	p.call("go").gets("429")
	got := p.get("/_/metrics").answer()
	for _, want := range []string{
		`calls_total{function="waiter",outcome="ok"} 1`, `outcome="rejected"} 1`, `outcome="refused"} 1`, `outcome="failed"} 0`,
		`calls_in_flight{function="waiter"} 1`, `le="32.768"} 3`, `le="+Inf"} 3`, `call_seconds_count{function="waiter"} 3`,
	} {
		if !strings.Contains(got, want+"\n") {
			t.Errorf("%s is not in:\n%s", want, got)
		}
	}
	p.release()
	held.gets("200")
}

func TestTheEnvironmentChoosesTheLogsFormatAndLevel(t *testing.T) {
	t.Parallel()
	var line struct{ Msg, Function string }
	if text := start(t, "PIPIT_LOG_FORMAT=JSON").await("listening"); json.Unmarshal([]byte(text), &line) != nil || line.Function != "waiter" {
		t.Errorf("got %s", text)
	}
	if text := start(t, "PIPIT_LOG_LEVEL=warning", "PIPIT_WAITER_START=fail").await(""); !strings.Contains(text, "no model") {
		t.Errorf("its first line is %s", text)
	}
	p := start(t, "PIPIT_LOG_LEVEL=loud")
	p.await(`the log level is "loud"`)
	p.exits(1)
}
