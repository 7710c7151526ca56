// The tests of runtime/host/trace are here, as the runtime may not import the collector.
package tracetest_test

import (
	"context"
	"encoding/pem"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/internal/tracetest"
	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/host"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

const (
	traceID, parentID = "4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"
	sampled           = "00-" + traceID + "-" + parentID + "-01"
	unsampled         = "00-" + traceID + "-" + parentID + "-00"
)

var quiet = slog.New(slog.DiscardHandler)

func TestATraceparentIsReadAsTheStandardSays(t *testing.T) {
	for text, want := range map[string]string{
		sampled: sampled, unsampled: unsampled, sampled[:53] + "03": sampled, sampled[:53] + "02": unsampled,
		"cc" + sampled[2:]: sampled, "cc" + sampled[2:] + "-more": sampled,
		"": "", sampled[:54]: "", sampled + "-more": "", "cc" + sampled[2:] + "x": "", "ff" + sampled[2:]: "", strings.ToUpper(sampled): "",
		strings.Replace(sampled, traceID, strings.Repeat("0", 32), 1): "", strings.Replace(sampled, parentID, strings.Repeat("0", 16), 1): "",
		strings.Replace(sampled, "4b", "4g", 1): "", strings.ReplaceAll(sampled, "-", "_"): "",
	} {
		if got := trace.Parse(text).String(); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestASpanArrivesWhole(t *testing.T) {
	for _, compression := range []string{"none", "gzip"} {
		c := tracetest.New(t)
		tracer := c.Tracer("unused", quiet, "OTEL_EXPORTER_OTLP_COMPRESSION="+compression, "OTEL_BSP_SCHEDULE_DELAY=600000",
			"OTEL_SERVICE_NAME=press", "OTEL_RESOURCE_ATTRIBUTES=site=hall%202, service.name=other")
		began := time.Now().Add(-time.Hour)
		span := tracer.Start(trace.Parse(sampled), trace.Client, "call", "pump").Since(began)
		span.End(errors.New("bad \xff"), slog.Int("n", -3), slog.Uint64("seq", 7), slog.Bool("yes", true), slog.Bool("no", false),
			slog.Float64("ms", 1.5), slog.String("long", "x"+strings.Repeat("é", 1000)), slog.String("empty", ""))
		tracer.Named("gateway").Start(span.Context, trace.Server, "serve", "pump").End(nil)
		tracer.Close()

		got := c.Ancestry(c.Await("gateway: serve pump"), parentID)
		s := got[0]
		if fmt.Sprint(got) != "[press: call pump (bad \uFFFD) gateway: serve pump]" || s.Trace != traceID || s.GetKind().String() != "SPAN_KIND_CLIENT" ||
			s.GetStartTimeUnixNano() != uint64(began.UnixNano()) || time.Duration(s.GetEndTimeUnixNano()-s.GetStartTimeUnixNano()) < time.Hour {
			t.Errorf("got %v, of which the first is %v", got, s.Span)
		}
		if len(s.Values["long"]) > 520 {
			t.Errorf("a text of %d bytes was sent", len(s.Values["long"]))
		}
		delete(s.Values, "long")
		delete(s.Values, "host.name")
		if got, want := fmt.Sprint(s.Values), "map[ms:1.5 n:-3 no:false seq:7 service.name:press site:hall 2 yes:true]"; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestSamplers(t *testing.T) {
	c := tracetest.New(t)
	for _, test := range []struct {
		sampler                  string
		least, most              int // of 4,000 new traces
		underSampled, underOther bool
	}{
		{"", 4000, 4000, true, false},
		{"always_on", 4000, 4000, true, true},
		{"always_off", 0, 0, false, false},
		{"parentbased_always_off", 0, 0, true, false},
		{"parentbased_traceidratio", 800, 1200, true, false}, // seven standard deviations
	} {
		env := []string{"OTEL_TRACES_SAMPLER=" + test.sampler, "OTEL_TRACES_SAMPLER_ARG=0.25"}
		tracer, other := c.Tracer("a", quiet, env...), c.Tracer("b", quiet, env...)
		kept := func(parent string) bool { return tracer.Start(trace.Parse(parent), trace.Server, "", "").Recording() }
		roots, windows := 0, 0
		for seq := range uint64(4000) {
			if kept("") {
				roots++
			}
			first := tracer.StartWindow("urn:a", "e", seq)
			next := other.Start(other.Window("urn:a", "e", seq), trace.Consumer, "", "")
			if first.Recording() {
				windows++
			}
			if first.Recording() != next.Recording() || !first.Attr().Equal(next.Attr()) {
				t.Fatalf("%s: two services disagree on a window: %s, %s", test.sampler, first, next)
			}
		}
		if min(roots, windows) < test.least || max(roots, windows) > test.most || kept(sampled) != test.underSampled || kept(unsampled) != test.underOther {
			t.Errorf("%q keeps %d traces and %d windows; under a parent %v and %v", test.sampler, roots, windows, kept(sampled), kept(unsampled))
		}
	}
}

func TestWrongVariablesTurnTracesOffAndSayWhy(t *testing.T) {
	c := tracetest.New(t)
	for variable, want := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=": "", "OTEL_SDK_DISABLED=TRUE": "", "OTEL_TRACES_EXPORTER=none": "",
		"OTEL_EXPORTER_OTLP_ENDPOINT=secret:4318":      "must look like http://",
		"OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=grpc":      "want http/protobuf",
		"OTEL_EXPORTER_OTLP_HEADERS=Bearer secret":     "must look like name=value",
		"OTEL_EXPORTER_OTLP_HEADERS=a=secret%0Ab":      "must look like name=value",
		"OTEL_EXPORTER_OTLP_CERTIFICATE=trace_test.go": "no certificate",
		"OTEL_EXPORTER_OTLP_CLIENT_KEY=absent.pem":     "and its key",
		"OTEL_BSP_MAX_QUEUE_SIZE=0":                    "from 1 to",
		"OTEL_TRACES_SAMPLER=xray":                     "want parentbased_always_on or",
		"OTEL_TRACES_SAMPLER_ARG=NaN":                  "from 0 to 1",
	} {
		var log testkit.Buffer
		tracer := c.Tracer("a", log.Logger(), "OTEL_TRACES_SAMPLER=traceidratio", variable)
		if got := log.String(); tracer != nil || !strings.Contains(got, want) || want == "" && got != "" || strings.Contains(got, "secret") {
			t.Errorf("%s: got %v and the log %q", variable, tracer, got)
		}
	}
}

func TestABatchIsSentAgainOverTLSWithItsHeaders(t *testing.T) {
	t.Parallel()
	c := tracetest.New(t)
	var requests atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if requests.Add(1) == 1 || r.Header.Get("Authorization") != "Basic a+b==" {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		http.StripPrefix("/own", c).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	dir := t.TempDir()
	testkit.Write(t, dir, "ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	c.Tracer("a", quiet, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+server.URL+"/own/v1/traces", "OTEL_EXPORTER_OTLP_CERTIFICATE="+filepath.Join(dir, "ca.pem"),
		"OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20a+b==").Start(trace.Context{}, trace.Server, "serve", "x").End(nil)
	c.Await("a: serve x")
}

func TestACollectorThatHangsHoldsUpNoSpan(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-release }))
	defer server.Close()
	defer close(release)
	var log testkit.Buffer
	tracer := tracetest.New(t).Tracer("a", log.Logger(), "OTEL_EXPORTER_OTLP_ENDPOINT="+server.URL+"?key=secret", "OTEL_EXPORTER_OTLP_TIMEOUT=1000000", "OTEL_BSP_MAX_QUEUE_SIZE=10")
	for range 1000 {
		tracer.Start(trace.Context{}, trace.Server, "serve", "x").End(nil)
	}
	if _, dropped := tracer.Counts(); dropped < 1000-2*10 {
		t.Errorf("only %d were dropped, with a queue and a batch of ten", dropped)
	}
	tracer.Close()
	if exported, dropped := tracer.Counts(); exported != 0 || dropped != 1000 || strings.Count(log.String(), "cannot be exported") != 1 || strings.Contains(log.String(), "secret") {
		t.Errorf("%d were exported and %d dropped, with the log %s", exported, dropped, &log)
	}
}

func invoke(instance host.Instance, traceparent string) host.Response {
	return instance.Invoke(context.Background(), host.Request{Body: []byte("0"), Header: func(name string) string {
		if name == trace.Header {
			return traceparent
		}
		return ""
	}})
}

func TestAFunctionLogsAndPassesOnItsCallersTrace(t *testing.T) {
	c := tracetest.New(t)
	fn := faas.JSON("tell", func(ctx context.Context, _ int) (string, error) {
		faas.Logger(ctx).Info("called")
		return faas.Info(ctx).Traceparent, nil
	})
	for _, tracer := range []*trace.Tracer{nil, c.Tracer("tell", quiet)} {
		var log testkit.Buffer
		got, want := invoke(fn.Instance(host.Env{Tracer: tracer, Logger: log.Logger()}), sampled), sampled
		if tracer != nil {
			want = strings.Replace(sampled, parentID, c.Await("tell: serve tell").ID, 1)
		}
		if !strings.Contains(string(got.Body), want) || !strings.Contains(log.String(), "trace_id="+traceID) {
			t.Errorf("got %s, want %s; the log is %s", got.Body, want, &log)
		}
	}
}

// BenchmarkCall is a call of a function that does nothing. When it is sampled, the export to loopback is part of it.
func BenchmarkCall(b *testing.B) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	defer server.Close()
	fn := faas.JSON("noop", func(context.Context, int) (int, error) { return 0, nil })
	for _, test := range []struct{ name, endpoint, parent string }{{"off", "", ""}, {"unsampled", server.URL, unsampled}, {"sampled", server.URL, sampled}} {
		b.Run(test.name, func(b *testing.B) {
			env := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": test.endpoint}
			tracer := trace.Open("noop", func(name string) string { return env[name] }, quiet)
			defer tracer.Close()
			instance := fn.Instance(host.Env{Tracer: tracer})
			for b.ReportAllocs(); b.Loop(); {
				invoke(instance, test.parent)
			}
		})
	}
}
