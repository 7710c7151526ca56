package bridge

import (
	"strings"

	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// startDelivery begins an event's span, as of its arrival. Its trace is told by the event itself, so
// it is the same after a restart, a fetch from the gateway or a replay.
func (b *Bridge) startDelivery(s *source, e event) trace.Span {
	var parent trace.Context
	if e.windowed {
		parent = b.config.Tracer.Window(s.entity, e.stamp.Epoch, e.stamp.Seq)
	} else if strings.Contains(e.body, `"traceparent"`) {
		for name, attribute := range (entity{raw: e.body}).attributes {
			if localName(name) == ngsild.ResultStamp {
				parent = trace.Parse(contentOf(attribute).Get("traceparent").Str)
			}
		}
	}
	return b.config.Tracer.Start(parent, trace.Consumer, "deliver", s.route.Name).Since(e.arrived)
}
