package faas

import (
	"log/slog"
	"net/http"

	"github.com/pipit-fn/pipit/runtime/host"
)

// endSpan describes a call that has its answer. A skip is no failure.
func (c *call) endSpan(resp *host.Response, err error) {
	if !c.span.Recording() {
		return
	}
	if resp.Status == http.StatusNoContent {
		err = nil
	}
	attributes := []slog.Attr{
		slog.String("faas.invocation_id", c.id()), slog.Bool("faas.coldstart", resp.Cold), slog.Int("http.response.status_code", resp.Status),
		slog.String("pipit.entity", c.scope.Entity), slog.Bool("pipit.replayed", resp.Replayed),
	}
	if r := resp.Step; r != nil {
		attributes = append(attributes, slog.Float64("pipit.state.read_ms", r.ReadMs), slog.Float64("pipit.state.write_ms", r.WriteMs), slog.Bool("pipit.state.local", r.Local))
	}
	c.span.End(err, attributes...)
}
