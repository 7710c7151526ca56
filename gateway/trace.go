package gateway

import (
	"log/slog"
	"time"

	"github.com/pipit-fn/pipit/runtime/host/trace"
)

// traceBatch begins the trace of each write that is about to count as stored.
func (f *feed) traceBatch(began time.Time) {
	for i := range f.batch {
		seq := f.stored + uint64(i) + 1
		f.tracer.StartWindow(f.machine.Entity, f.epoch.name, seq).Since(began).
			End(nil, slog.String("pipit.entity", f.machine.Entity), slog.String("pipit.epoch", f.epoch.name), slog.Uint64("pipit.seq", seq))
	}
}

// traceWrite adds the request that settled a write to its trace. The time before it was spent in the spool.
func (f *forwarder) traceWrite(p parcel, refusal error) trace.Context {
	span := f.tracer.Start(f.tracer.Window(p.entity, p.epoch, p.seq), trace.Client, "write", "to the broker").Since(p.read)
	span.End(refusal, slog.Int("pipit.bytes", len(p.json)))
	return span.Context
}
