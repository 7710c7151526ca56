package dev

import (
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
	"github.com/pipit-fn/pipit/gateway/command"
	"github.com/pipit-fn/pipit/internal/machine"
	"github.com/pipit-fn/pipit/internal/uaserver"
)

// escalation outwaits the caster's short faults, which give fewer than ten anomalous windows.
const escalation = "slow after 10, halt after 20"

// connectDrive puts the drive on the machine's server, has the alarm use it unless
// that is configured otherwise, and returns its commands for the gateway.
func (s *stack) connectDrive(drive *machine.Drive) []command.Spec {
	const setpoint, halt = "SpeedSetpoint", "Halt"
	s.server.OnWrite(setpoint, drive.SetSpeed)
	s.server.OnCall(halt, 0, func([]float64) ([]float64, error) { drive.Halt(); return nil, nil })

	settings := s.ownSettings(alarm.Name)
	if _, configured := settings["escalate"]; !configured {
		settings["escalate"] = escalation
	}
	return []command.Spec{
		{Name: "slow", Node: uaserver.NodeID(setpoint), Argument: command.Argument{Value: new("1.2")}},
		{Name: "speed", Node: uaserver.NodeID(setpoint), Argument: command.Argument{Min: new(0.5), Max: new(2.0)}},
		{Name: "halt", Object: uaserver.NodeID("Machine"), Method: uaserver.NodeID(halt), Stops: true},
	}
}

// moved tells what a machine's drive has done.
func (o *observer) moved(at time.Time, entity, news string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.print(at, o.machines[entity].name()+"  "+news)
}

// escalated tells of a command that the alarm has issued or withheld since before.
func (o *observer) escalated(m *watched, before alarm.Alarm, now time.Time) {
	changed := func(from, to *string) bool { return to != nil && (from == nil || *from != *to) }
	if changed(before.Command, m.alarm.Command) {
		o.print(now, m.name()+"  ALARM commands "+*m.alarm.Command)
	}
	if changed(before.Withheld, m.alarm.Withheld) {
		o.print(now, m.name()+"  ALARM withholds its commands: "+*m.alarm.Withheld)
	}
}

// commands returns each machine's latest, with their outcomes.
func (s *stack) commands() []command.Ended {
	latest := []command.Ended{}
	if status := s.gateway.Status().Commands; status != nil {
		for _, m := range status.Machines {
			latest = append(latest, m.Latest...)
		}
	}
	return latest
}
