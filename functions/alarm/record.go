package alarm

import (
	"context"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const recordVersion = 1

// record is what is stored under an alarm's id. A change is stored before the broker or
// the webhook hears of it, so whichever call comes next can finish what another began.
type record struct {
	Version int   `json:"version"`
	Alarm   Alarm `json:"alarm"`
	// Stamp numbers the alarm's changes, and Written is the one that the broker is known to hold.
	Stamp   ngsild.Stamp `json:"stamp"`
	Written uint64       `json:"written"`

	Watch      watch      `json:"watch,omitzero"`
	Escalation escalation `json:"escalation,omitzero"`
	Lookout    lookout    `json:"lookout,omitzero"`
	Outbox     outbox     `json:"outbox,omitzero"`

	// happened is what the present call has done, for the outbox.
	happened []Notice
}

// Event says what has happened to an alarm.
type Event string

// The events. A change is one of cause, while the alarm stands.
const (
	EventRaised       Event = "raised"
	EventChanged      Event = "changed"
	EventEscalated    Event = "escalated"
	EventWithheld     Event = "withheld"
	EventAcknowledged Event = "acknowledged"
	EventCleared      Event = "cleared"
)

func (r *record) announce(event Event) {
	r.Stamp.Seq++
	r.happened = append(r.happened, Notice{Event: event, Stamp: r.Stamp, Alarm: r.Alarm})
}

// pending reports whether the broker or the webhook has yet to hear of a change.
func (r *record) pending() bool { return r.Written != r.Stamp.Seq || len(r.Outbox.Waiting) > 0 }

// raise begins a new incident.
func (r *record) raise(a Alarm) {
	a.ID, a.Status, a.Incident = r.Alarm.ID, Raised, r.Alarm.Incident+1
	r.Alarm = a
	r.Alarm.Command = optional(r.Escalation.Last)
	r.announce(EventRaised)
}

func (r *record) clear(at time.Time) {
	r.Alarm.Status, r.Alarm.ClearedAt = Cleared, new(at.UTC())
	r.announce(EventCleared)
}

func (r *record) entity(ctx context.Context) (ngsild.Entity, error) {
	mapping, err := ngsild.NewMapping[Alarm]()
	if err != nil {
		return ngsild.Entity{}, err
	}
	e, err := mapping.Encode(r.Alarm)
	if err != nil {
		return e, err
	}
	e.Type = ResultType
	e.Attributes[ngsild.ResultStamp] = r.Stamp.Property(faas.Info(ctx).Traceparent)
	return e, nil
}
