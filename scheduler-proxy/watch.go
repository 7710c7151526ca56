package proxy

import (
	"context"
	"maps"
	"slices"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/scheduler-proxy/internal/remote"
)

// watch passes on what a provider's platform says of warmth and load, until ctx ends.
func (p *Proxy) watch(ctx context.Context, t *table, index int) {
	u := &t.upstreams[index]
	functions := func() []string {
		p.mu.Lock()
		defer p.mu.Unlock()
		return slices.Collect(maps.Keys(t.routes))
	}
	u.client.Watch(ctx, functions, func(report remote.Report) {
		if report.Err != nil { // the last report soon lapses, and the proxy's own estimates take over
			if backoff.Notable(report.Failures) {
				p.logger.Warn("a provider's platform did not report", "provider", u.Name, "failures", report.Failures, "error", report.Err)
			}
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		now := p.now()
		if report.CPU >= 0 {
			t.site.ReportCPU(now, index, report.CPU, report.ValidFor)
		}
		for name, warm := range report.Warm {
			if r := t.routes[name]; r != nil {
				r.dispatch.ReportWarmth(now, index, warm, report.ValidFor)
			}
		}
	})
}
