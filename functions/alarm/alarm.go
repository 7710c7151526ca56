// Package alarm raises and clears an NGSI-LD alarm from the verdicts of the anomaly function.
//
// It is raised after raiseAfter anomalous windows in a row (3 by default), and
// cleared after clearAfter normal ones (5), so that a score near the threshold does
// not make it flap. An unknown verdict changes nothing.
package alarm

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// The function's name, and the type of the entities that it writes.
const (
	Name       = "alarm"
	ResultType = "Alarm"
)

// Status says whether an alarm stands.
type Status string

// The statuses.
const (
	Raised  Status = "raised"
	Cleared Status = "cleared"
)

// Finding is what the function reads of an anomaly result.
type Finding struct {
	ID        string       `ngsi:"id"`
	Machine   string       `ngsi:"resultOf,relationship"`
	Stamp     ngsild.Stamp `ngsi:"resultStamp"`
	Verdict   string       `ngsi:"verdict"`
	Score     *float64     `ngsi:"score"`
	WindowEnd time.Time    `ngsi:"windowEnd"`
}

// Alarm is written to the broker when it is raised and when it clears.
type Alarm struct {
	Machine string `ngsi:"machine,relationship" json:"machine"`
	Status  Status `ngsi:"status" json:"status"`
	// Incident counts the machine's alarms, from 1.
	Incident int `ngsi:"incident" json:"incident"`
	// RaisedAt and ClearedAt are the ends of the windows that decided it.
	RaisedAt  time.Time  `ngsi:"raisedAt" json:"raisedAt"`
	ClearedAt *time.Time `ngsi:"clearedAt" json:"clearedAt"`
	PeakScore float64    `ngsi:"peakScore" json:"peakScore"`
}

// Function is the function to deploy.
var Function = New()

// New returns a copy of the function that holds settings of its own.
func New() *faas.Function {
	h := new(hysteresis)
	return faas.OnEntity(Name, h.handle, faas.ResultType(ResultType), faas.OnStart(h.start))
}

type hysteresis struct{ raiseAfter, clearAfter int }

func (h *hysteresis) start(ctx context.Context) error {
	var raiseErr, clearErr error
	h.raiseAfter, raiseErr = count(ctx, "raiseAfter", 3)
	h.clearAfter, clearErr = count(ctx, "clearAfter", 5)
	return errors.Join(raiseErr, clearErr)
}

func count(ctx context.Context, setting string, fallback int) (int, error) {
	text := faas.Setting(ctx, setting)
	if text == "" {
		return fallback, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%s is %q; want a positive number of windows", setting, text)
	}
	return n, nil
}

type state struct {
	Alarm Alarm        `json:"alarm"`
	Last  ngsild.Stamp `json:"last"`
	// Against counts the windows in a row that speak against the present status.
	Against int `json:"against"`
	// Peak is the highest score since the machine was last found normal with no alarm.
	Peak float64 `json:"peak"`
}

// standing returns the alarm that the broker holds, if any. Were it not taken over
// when Redis has lost the state, one that is raised would never clear.
func standing(ctx context.Context, id string) (Alarm, error) {
	e, err := faas.Broker(ctx).Entity(ctx, id)
	if errors.Is(err, ngsild.ErrNotFound) {
		return Alarm{}, nil
	} else if err != nil {
		return Alarm{}, fmt.Errorf("reading the last alarm: %w", err)
	}
	mapping, err := ngsild.NewMapping[Alarm]()
	if err != nil {
		return Alarm{}, err
	}
	a, err := mapping.Decode(e)
	if err != nil { // which must not keep the next one from being raised
		faas.Logger(ctx).Warn("the last alarm cannot be read, and will be replaced", "error", err)
		return Alarm{}, nil
	}
	return a, nil
}

func (h *hysteresis) handle(ctx context.Context, f Finding) (Alarm, error) {
	s, err := faas.State[state](ctx)
	if err != nil {
		return Alarm{}, err
	}
	if f.Stamp.Epoch == s.Last.Epoch && f.Stamp.Seq <= s.Last.Seq {
		return Alarm{}, faas.ErrSkip // later windows have been counted already
	}
	if s.Last.Epoch == "" {
		if s.Alarm, err = standing(ctx, f.ID+":"+Name); err != nil {
			return Alarm{}, err
		}
		if s.Alarm.Status == Raised {
			s.Peak = s.Alarm.PeakScore
		}
	}
	s.Last = f.Stamp
	switch f.Verdict {
	case "anomalous", "normal":
	case "unknown":
		return Alarm{}, faas.ErrSkip
	default:
		return Alarm{}, faas.Permanent(fmt.Errorf("the verdict is %q; want normal, anomalous or unknown", f.Verdict))
	}

	anomalous, raised := f.Verdict == "anomalous", s.Alarm.Status == Raised
	if !anomalous && !raised {
		s.Peak = 0
	} else if f.Score != nil {
		s.Peak = max(s.Peak, *f.Score)
	}
	if s.Against++; anomalous == raised {
		s.Against = 0
	}
	switch {
	case !raised && s.Against >= h.raiseAfter:
		s.Alarm = Alarm{Machine: f.Machine, Status: Raised, Incident: s.Alarm.Incident + 1, RaisedAt: f.WindowEnd, PeakScore: s.Peak}
	case raised && s.Against >= h.clearAfter:
		s.Alarm.Status, s.Alarm.ClearedAt, s.Alarm.PeakScore, s.Peak = Cleared, &f.WindowEnd, s.Peak, 0
	default:
		return Alarm{}, faas.ErrSkip
	}
	s.Against = 0
	return s.Alarm, nil
}
