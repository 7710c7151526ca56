package flow

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/pipit-fn/pipit/internal/telemetry"
)

// Metrics count runs, and outlast a [Runner]. Only configured workflows are ever run, so callers cannot add to them.
type Metrics struct {
	runs    *prometheus.CounterVec
	seconds *prometheus.HistogramVec
	// underWay includes the runs that were taken up without their callers.
	underWay prometheus.Gauge
}

// NewMetrics adds them to a registry.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	m := &Metrics{
		runs:     prometheus.NewCounterVec(prometheus.CounterOpts{Name: "pipit_proxy_runs_total", Help: "Goes at runs of workflows, by how they ended."}, []string{"workflow", "outcome"}),
		seconds:  telemetry.Seconds("pipit_proxy_run_seconds", "The time of a run that succeeded, with any wait to be taken up again.", "workflow"),
		underWay: prometheus.NewGauge(prometheus.GaugeOpts{Name: "pipit_proxy_runs_in_flight", Help: "Runs that are under way."}),
	}
	registry.MustRegister(m.runs, m.seconds, m.underWay)
	return m
}

// configure starts each workflow's counts at zero, or a first failure would be no increase.
func (m *Metrics) configure(old, next map[string]*definition) {
	for name := range old {
		if labels := (prometheus.Labels{"workflow": name}); next[name] == nil {
			m.runs.DeletePartialMatch(labels)
			m.seconds.Delete(labels)
		}
	}
	for name := range next {
		m.seconds.WithLabelValues(name)
		for _, status := range []Status{Done, Skipped, Stopped, Failed} {
			m.runs.WithLabelValues(name, string(status))
		}
	}
}

// count leaves out a run that another proxy has taken over.
func (m *Metrics) count(run *Run) {
	if run.Status != Running {
		m.runs.WithLabelValues(run.Workflow, string(run.Status)).Inc()
	}
	if run.Status.succeeded() {
		m.seconds.WithLabelValues(run.Workflow).Observe(run.Ended.Sub(run.Began).Seconds())
	}
}
