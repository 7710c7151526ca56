// Package tracetest receives OTLP in tests, and decodes it with OpenTelemetry's own types.
package tracetest

import (
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/slim/otlp/collector/trace/v1"
	common "go.opentelemetry.io/proto/slim/otlp/common/v1"
	spans "go.opentelemetry.io/proto/slim/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/pipit-fn/pipit/internal/testkit"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// Collector keeps the spans that it is sent.
type Collector struct {
	URL string
	t   *testing.T

	mu    sync.Mutex
	spans []Span
}

// Span is one that has been received. Its ids are in hex.
type Span struct {
	*spans.Span
	Trace, ID, Parent string
	// Values has its attributes and its resource's.
	Values map[string]string
}

// String is the service and the name, and for one that failed the cause.
func (s Span) String() string {
	text := s.Values["service.name"] + ": " + s.GetName()
	if s.GetStatus().GetCode() == spans.Status_STATUS_CODE_ERROR {
		text += " (" + s.GetStatus().GetMessage() + ")"
	}
	return text
}

// New starts a collector on loopback.
func New(t *testing.T) *Collector {
	c := &Collector{t: t}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

// Env returns the variables that have a process export to it promptly.
func (c *Collector) Env() []string {
	return []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + c.URL, "OTEL_BSP_SCHEDULE_DELAY=5"}
}

// Tracer returns one that exports to it until the test ends. Further variables, as NAME=VALUE, override those of Env.
func (c *Collector) Tracer(service string, logger *slog.Logger, more ...string) *trace.Tracer {
	env := map[string]string{}
	for _, pair := range append(c.Env(), more...) {
		name, value, _ := strings.Cut(pair, "=")
		env[name] = value
	}
	tracer := trace.Open(service, func(name string) string { return env[name] }, logger)
	c.t.Cleanup(tracer.Close)
	return tracer
}

func (c *Collector) ServeHTTP(_ http.ResponseWriter, r *http.Request) {
	body, err := io.Reader(r.Body), error(nil)
	if r.Header.Get("Content-Encoding") == "gzip" {
		body, err = gzip.NewReader(body)
	}
	var request collector.ExportTraceServiceRequest
	if err == nil {
		data, cutOff := io.ReadAll(body)
		if cutOff != nil { // its sender was killed
			return
		}
		err = proto.Unmarshal(data, &request)
	}
	if err != nil || r.Method != http.MethodPost || r.URL.Path != "/v1/traces" || r.Header.Get("Content-Type") != "application/x-protobuf" {
		c.t.Errorf("%s %s is not OTLP: %v", r.Method, r.URL, err)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, s := range scope.GetSpans() {
				values := valuesOf(slices.Concat(resource.GetResource().GetAttributes(), s.GetAttributes()))
				c.spans = append(c.spans, Span{s, hex.EncodeToString(s.GetTraceId()), hex.EncodeToString(s.GetSpanId()), hex.EncodeToString(s.GetParentSpanId()), values})
			}
		}
	}
}

func valuesOf(attributes []*common.KeyValue) map[string]string {
	values := map[string]string{}
	for _, a := range attributes {
		switch v := a.GetValue().GetValue().(type) {
		case *common.AnyValue_StringValue:
			values[a.GetKey()] = v.StringValue
		case *common.AnyValue_BoolValue:
			values[a.GetKey()] = fmt.Sprint(v.BoolValue)
		case *common.AnyValue_IntValue:
			values[a.GetKey()] = fmt.Sprint(v.IntValue)
		case *common.AnyValue_DoubleValue:
			values[a.GetKey()] = fmt.Sprint(v.DoubleValue)
		}
	}
	return values
}

// Spans returns those received so far.
func (c *Collector) Spans() []Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.spans)
}

// Await returns the first span whose String starts with the text.
func (c *Collector) Await(text string) Span {
	c.t.Helper()
	return c.await(text, func(s Span) bool { return strings.HasPrefix(s.String(), text) })
}

// Ancestry returns the spans of a trace from one whose parent is top, which is "" for a root, down to s.
func (c *Collector) Ancestry(s Span, top string) []Span {
	c.t.Helper()
	if s.Parent == top || s.Parent == "" {
		return []Span{s}
	}
	parent := c.await("the parent of "+s.String(), func(p Span) bool { return p.Trace == s.Trace && p.ID == s.Parent })
	return append(c.Ancestry(parent, top), s)
}

func (c *Collector) await(what string, match func(Span) bool) (found Span) {
	c.t.Helper()
	testkit.Await(c.t, what, func() bool {
		all := c.Spans()
		i := slices.IndexFunc(all, match)
		if i >= 0 {
			found = all[i]
		}
		return i >= 0
	})
	return found
}
