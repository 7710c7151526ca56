package dev

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/functions/alarm"
)

// maxIncidents bounds the summary's list of alarms; later ones are only counted.
const maxIncidents = 1000

// alarm takes the alarm function's answer, and reports it if it is news about one of the machines.
func (o *observer) alarm(answer []byte, now time.Time) {
	a, err := alarm.Parse(answer)
	m := o.machines[a.Source]
	if err != nil || m == nil || a.Incident < m.alarm.Incident {
		return
	}
	before := m.alarm
	defer o.escalated(m, before, now)
	if m.alarm = a; a.Incident == before.Incident && a.Status == before.Status && a.Cause == before.Cause {
		return
	}
	incident := Incident{Machine: m.Entity, Cause: a.Cause, RaisedAt: a.RaisedAt, ClearedAt: a.ClearedAt, PeakScore: a.PeakScore}
	where, why := "", string(a.Cause)
	if o.replay {
		incident.RaisedRow = new(o.ledger.rowBefore(a.RaisedAt))
		if a.ClearedAt != nil {
			incident.ClearedRow = new(o.ledger.rowBefore(*a.ClearedAt))
		}
		where = fmt.Sprintf(" at row %d", *cmp.Or(incident.ClearedRow, incident.RaisedRow))
	}
	if a.Cause == alarm.Anomaly {
		why = fmt.Sprintf("peak score %.2f", a.PeakScore)
	}
	o.print(now, fmt.Sprintf("%s  ALARM %s%s (incident %d, %s)", m.name(), a.Status, where, a.Incident, why))

	if a.Incident > before.Incident {
		if o.seen.Alarms++; len(o.seen.Incidents) < maxIncidents {
			o.seen.Incidents = append(o.seen.Incidents, incident)
		}
	} else if i := slices.IndexFunc(o.seen.Incidents, func(raised Incident) bool {
		return raised.Machine == m.Entity && raised.RaisedAt.Equal(a.RaisedAt)
	}); i >= 0 {
		o.seen.Incidents[i] = incident
	}
}
