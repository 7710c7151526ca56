package gateway

import (
	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/telemetry"
)

// measure restates [Gateway.Status] as metrics.
func (g *Gateway) measure(s telemetry.Scrape) {
	status := g.Status()
	s.Spool("gateway", status.Spool)
	s.Flag("pipit_gateway_broker_failing", "Whether the last write to the broker failed.", status.BrokerError != "")
	for _, m := range status.Machines {
		s := s.With("machine", m.Entity)
		s.Flag("pipit_gateway_connected", "Whether the machine's samples arrive.", m.Connected)
		s.Gauge("pipit_gateway_bad_sensors", "Sensors whose last sample was not good.", float64(len(m.BadSensors)))
		s.Counter("pipit_gateway_samples_total", "Changes that the server reported.", m.Samples)
		s.Counter("pipit_gateway_gaps_total", "Times at which samples may be missing.", m.Gaps)
		s.Gauge("pipit_gateway_windows_waiting", "Windows that the broker does not have yet.", float64(m.Waiting))
		s.Counters("pipit_gateway_windows_total", "Windows, by what became of them.", "outcome", telemetry.Counts{
			"written": m.Written, "rejected": m.Rejected, "unstored": m.Unstored, "unreadable": m.Unreadable,
		})
	}
	if status.Commands != nil {
		measureCommands(s, *status.Commands)
	}
}

func measureCommands(s telemetry.Scrape, status command.Status) {
	s.Spool("commands", status.Journal)
	for _, m := range status.Machines {
		s := s.With("machine", m.Entity)
		s.Flag("pipit_gateway_commands_ready", "Whether the machine and its commands' nodes can be reached.", m.Connected && m.Problem == "")
		for _, result := range []command.Result{command.Done, command.Refused, command.Expired, command.Failed, command.Unknown} {
			s.With("outcome", string(result)).Counter("pipit_gateway_commands_total", "Commands, by how they ended.", m.Outcomes[result])
		}
	}
}
