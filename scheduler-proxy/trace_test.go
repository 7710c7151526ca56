package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/tracetest"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

const callerTrace, callerSpan = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"

func traceparent(span, flags string) string { return "00-" + callerTrace + "-" + span + "-" + flags }

func wantMetric(t *testing.T, url, line string) {
	t.Helper()
	if got, _ := testkit.Post(url+"/metrics", ""); !strings.Contains(got, "\n"+line+"\n") {
		t.Errorf("%s is not in:\n%s", line, got)
	}
}

func TestEachAttemptHasItsSpan(t *testing.T) {
	collector := tracetest.New(t)
	echo := server(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header.Values(trace.Header)) })
	config := Config{Providers: at(server(t, answering(503)), echo), Functions: []Function{{Name: "f", Idempotent: true, OneAtATime: true}}}
	testkit.Expect(t, "200 ["+traceparent(callerSpan, "01")+"]", serve(t, config)+"/function/f", "", "traceparent", traceparent(callerSpan, "01"))

	config.Tracer = collector.Tracer("proxy", slog.Default())
	url := serve(t, config) + "/function/f"
	got, _ := testkit.Post(url, "", "traceparent", traceparent(callerSpan, "01"))
	failed := collector.Await("proxy: attempt " + config.Providers[0].Name + " (Service Unavailable)")
	path := collector.Ancestry(collector.Await("proxy: attempt "+config.Providers[1].Name), callerSpan)
	if call, second := path[0], path[1]; call.String() != "proxy: call f" || call.Trace != callerTrace || failed.Parent != call.ID ||
		second.Values["pipit.reason"] != "failover" || got != "200 ["+traceparent(second.ID, "01")+"]" {
		t.Errorf("the provider saw %s, and the spans are %v", got, collector.Spans())
	}
	if got, _ := testkit.Post(url, "", "traceparent", traceparent(callerSpan, "00")); !strings.HasSuffix(got, "-00]") || strings.Count(got, callerTrace) != 1 {
		t.Errorf("a call that is not sampled went on with %s", got)
	}
}

func TestARunIsCountedAndStaysInItsTraceWhenItIsRepeated(t *testing.T) {
	collector, c := tracetest.New(t), newContinuum(t)
	c.config.Tracer = collector.Tracer("proxy", slog.Default())
	url, _ := listenFor(t, c.proxy())
	wantMetric(t, url, `pipit_proxy_runs_total{outcome="failed",workflow="w"} 0`)
	c.in("two", func(context.Context) error { return faas.Permanent(errors.New("no")) })
	testkit.Expect(t, "422", url+"/workflow/w", `""`, "Idempotency-Key", "k", "traceparent", traceparent(callerSpan, "01"))
	collector.Await("proxy: step two (step two: no)")

	seen := make(chan string, 1)
	c.in("three", func(ctx context.Context) error { seen <- faas.Info(ctx).Traceparent; return nil })
	testkit.Expect(t, "200", url+"/workflow/w", `""`, "Idempotency-Key", "k")
	path := collector.Ancestry(collector.Await("proxy: call three"), callerSpan)
	if got := <-seen; fmt.Sprint(path) != "[proxy: run w (step two: no) proxy: run w proxy: step three proxy: call three]" || !strings.Contains(got, callerTrace) {
		t.Errorf("the last step saw %s, under %v", got, path)
	}
	for _, line := range []string{`runs_total{outcome="failed",workflow="w"} 1`, `runs_total{outcome="done",workflow="w"} 1`, `run_seconds_count{workflow="w"} 1`} {
		wantMetric(t, url, "pipit_proxy_"+line)
	}
}

func TestAProxyWithoutItsProviderIsReadyAndSaysSo(t *testing.T) {
	providers := at(server(t, answering(503)))
	url := serve(t, Config{Providers: providers, Functions: []Function{{Name: "f"}}})
	ejected := `pipit_proxy_ejected{provider="` + providers[0].Name + `"} `
	wantMetric(t, url, ejected+"0")
	testkit.Await(t, "the ejection", func() bool {
		testkit.Expect(t, "503", url+"/function/f", "")
		got, _ := testkit.Post(url+"/metrics", "")
		return strings.Contains(got, ejected+"1")
	})
	testkit.Expect(t, "200", url+"/readyz", "")
}

func TestFailuresInARowLastUntilACallIsServed(t *testing.T) {
	var status atomic.Int64
	config := Config{Functions: []Function{{Name: "f", Attempts: 1}}, Providers: at(server(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set(host.HeaderInstance, "i")
		w.WriteHeader(int(status.Load()))
	}))}
	p, name := open(t, config), config.Providers[0].Name
	for _, step := range [][2]int64{{503, 1}, {503, 2}, {200, 0}, {503, 1}, {422, 0}} {
		status.Store(step[0])
		if _, err := p.Invoke(t.Context(), Request{Function: "f"}); err != nil {
			t.Fatal(err)
		} else if err := p.Reload(config); err != nil {
			t.Fatal(err)
		}
		line := fmt.Sprintf("pipit_proxy_failures_in_a_row{provider=%q} %d\n", name, step[1])
		if got := p.Status().FailuresInARow[name]; got != step[1] || !strings.Contains(metricsOf(t, p), line) {
			t.Errorf("after a %d the status has %d; want that and the metrics to have %s", step[0], got, line)
		}
	}
}
