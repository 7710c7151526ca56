package alarm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Action is what an operator does to an alarm.
type Action string

// The actions. To clear an alarm also acknowledges it.
const (
	Acknowledge Action = "acknowledge"
	Clear       Action = "clear"
)

// Command is an operator's. A repeated one changes nothing.
type Command struct {
	Action Action `json:"action"`
	// Alarm is the alarm's id.
	Alarm string `json:"alarm"`
	// Incident, unless it is 0, keeps a late command from taking effect on a later incident.
	Incident int    `json:"incident,omitempty"`
	By       string `json:"by,omitempty"`
	Note     string `json:"note,omitempty"`
}

func decodeCommand(data []byte) (*Command, error) {
	const longestText = 2000
	c, decoder := new(Command), json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(c); err != nil {
		return nil, fmt.Errorf("a command has action, alarm, incident, by and note: %w", err)
	}
	switch {
	case c.Action != Acknowledge && c.Action != Clear:
		return nil, fmt.Errorf("the action is %.100q; want %s or %s", c.Action, Acknowledge, Clear)
	case len(c.By)+len(c.Note) > longestText:
		return nil, fmt.Errorf("by and note have %d bytes; the limit is %d", len(c.By)+len(c.Note), longestText)
	}
	if err := ngsild.CheckID(c.Alarm); err != nil {
		return nil, fmt.Errorf("the command's alarm: %w", err)
	}
	return c, nil
}

func (k *keeper) obey(ctx context.Context, c Command) (ngsild.Entity, error) {
	r, _, err := k.apply(ctx, c.Alarm, func(r *record, now time.Time) error { return r.obey(c, now) })
	if err != nil {
		return ngsild.Entity{}, err
	}
	return r.entity(ctx)
}

func (r *record) obey(c Command, now time.Time) error {
	a := &r.Alarm
	switch {
	case a.Incident == 0:
		return faas.Permanent(fmt.Errorf("there is no alarm %s; the broker lists them as entities of type %s", c.Alarm, ResultType))
	case c.Incident != 0 && c.Incident != a.Incident:
		return faas.Permanent(fmt.Errorf("%s is at incident %d, not %d", c.Alarm, a.Incident, c.Incident))
	}
	unseen, clears := a.AcknowledgedAt == nil, c.Action == Clear && a.stands()
	if unseen || clears {
		a.Note = cmp.Or(optional(c.Note), a.Note)
	}
	if unseen {
		a.AcknowledgedAt, a.AcknowledgedBy = new(now.UTC()), optional(c.By)
	}
	switch {
	case clears:
		a.ClearedBy, a.PeakScore = optional(c.By), max(a.PeakScore, r.Watch.Peak)
		r.Watch.dismiss()
		r.Escalation.Windows = 0
		r.clear(now)
	case unseen:
		if a.Status == Raised {
			a.Status = Acknowledged
		}
		r.announce(EventAcknowledged)
	}
	return nil
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}
