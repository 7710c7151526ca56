// Package telemetry holds what the services share of their metrics and probes.
package telemetry

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"

	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// NewRegistry returns a service's, with the figures of its process and its tracer. At each scrape, read
// adds what the service counts anyway, so /metrics and /status agree and the work pays for neither twice.
func NewRegistry(tracer *trace.Tracer, read func(Scrape)) *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), reader(func(s Scrape) {
		exported, dropped := tracer.Counts()
		s.Counters("pipit_spans_total", "Spans of traces, by whether the collector took them.", "outcome", Counts{"exported": exported, "dropped": dropped})
		read(s)
	}))
	return registry
}

type reader func(Scrape)

func (reader) Describe(chan<- *prometheus.Desc) {} // its series come and go

func (r reader) Collect(to chan<- prometheus.Metric) { r(Scrape{to: to}) }

// Scrape takes series, all with the same labels. Their values must come from the configuration or the code, never from a caller.
type Scrape struct {
	to            chan<- prometheus.Metric
	names, values []string
}

// With returns a scrape whose series have one label more.
func (s Scrape) With(label, value string) Scrape {
	n := len(s.names)
	return Scrape{s.to, append(s.names[:n:n], label), append(s.values[:n:n], value)}
}

// Gauge adds a number that can fall.
func (s Scrape) Gauge(name, help string, value float64) {
	s.add(name, help, prometheus.GaugeValue, value)
}

// Flag adds a gauge that is 1 or 0.
func (s Scrape) Flag(name, help string, set bool) {
	value := 0.0
	if set {
		value = 1
	}
	s.Gauge(name, help, value)
}

// Counter adds a count since the start.
func (s Scrape) Counter(name, help string, value int64) {
	s.add(name, help, prometheus.CounterValue, float64(value))
}

// Counts are those of a label's values.
type Counts map[string]int64

// Counters adds a counter for each value of a label.
func (s Scrape) Counters(name, help, label string, counts Counts) {
	for value, count := range counts {
		s.With(label, value).Counter(name, help, count)
	}
}

func (s Scrape) add(name, help string, kind prometheus.ValueType, value float64) {
	desc := prometheus.NewDesc(name, help, s.names, nil)
	metric, err := prometheus.NewConstMetric(desc, kind, value, s.values...)
	if err != nil {
		metric = prometheus.NewInvalidMetric(desc, err)
	}
	s.to <- metric
}

// Seconds returns histograms by one label, with bounds that double from a millisecond to half a minute.
func Seconds(name, help, label string) *prometheus.HistogramVec {
	return prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(0.001, 2, 16)}, []string{label})
}
