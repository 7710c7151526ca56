package telemetry

import "github.com/pipit-fn/pipit/internal/spool"

// Spool adds the series of one, under the label spool.
func (s Scrape) Spool(name string, status spool.Status) {
	s = s.With("spool", name)
	s.Gauge("pipit_spool_limit_bytes", "The configured size.", float64(status.Limit))
	s.Gauge("pipit_spool_bytes", "The size on disk, with what has been delivered and can be freed.", float64(status.Bytes))
	s.Gauge("pipit_spool_waiting_bytes", "The part of it that cannot be freed yet.", float64(status.WaitingBytes))
	s.Counter("pipit_spool_refused_total", "Appends that failed.", status.Refused)
	s.Counter("pipit_spool_dropped_total", "Records that gave way to newer ones, and are lost.", status.Dropped)
	s.Flag("pipit_spool_failing", "Whether the last append failed.", status.Error != "")
	s.Flag("pipit_spool_damaged", "Whether its files were damaged when they were opened.", status.Damage != "")
}
