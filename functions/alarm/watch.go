package alarm

import (
	"context"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// Finding is what the function reads of an anomaly result. One that it has had
// before is a reminder to look at the clock.
type Finding struct {
	ID          string       `ngsi:"id"`
	Machine     string       `ngsi:"resultOf,relationship"`
	Stamp       ngsild.Stamp `ngsi:"resultStamp"`
	Verdict     string       `ngsi:"verdict"`
	Score       *float64     `ngsi:"score"`
	Reason      *string      `ngsi:"reason"`
	WindowStart *time.Time   `ngsi:"windowStart"`
	WindowEnd   time.Time    `ngsi:"windowEnd"`
}

const normal, anomalous, unknown = "normal", "anomalous", "unknown"

func (k *keeper) weigh(ctx context.Context, f Finding) (ngsild.Entity, error) {
	if f.Verdict != normal && f.Verdict != anomalous && f.Verdict != unknown {
		return ngsild.Entity{}, faas.Permanent(fmt.Errorf("the verdict is %q; want normal, anomalous or unknown", f.Verdict))
	}
	r, wrote, err := k.apply(ctx, f.ID+":"+Name, func(r *record, now time.Time) error {
		r.weigh(f, k.rules, now)
		r.Escalation.join(faas.Info(ctx).Traceparent)
		return nil
	})
	if err != nil {
		return ngsild.Entity{}, err
	} else if !wrote {
		return ngsild.Entity{}, faas.ErrSkip
	}
	return r.entity(ctx)
}

// watch follows a machine's verdicts.
type watch struct {
	Last ngsild.Stamp `json:"last"`
	// Heard is when the last window came, and Judged the last with a score. They are by
	// the function's clock, as the machine's may be wrong.
	Heard  time.Time `json:"heard"`
	Judged time.Time `json:"judged"`
	// Spans are the lengths of the last two windows, as one that is cut short says nothing of the next.
	Spans [2]time.Duration `json:"spans"`

	Anomalous bool `json:"anomalous"`
	// Against counts the windows in a row that speak against Anomalous.
	Against int `json:"against"`
	// Peak is the highest score since the machine was last found normal with no alarm.
	Peak float64 `json:"peak"`

	// Blind is Silence or Unknown, until Sighted has counted enough scores in a row.
	Blind   Cause `json:"blind"`
	Sighted int   `json:"sighted"`
	// Excused is set from an operator's clearing of such an alarm until the next score.
	Excused bool `json:"excused"`
}

// resume returns the watch that goes with an alarm, for when only the broker remembers that.
func resume(a Alarm) watch {
	switch {
	case !a.stands() || a.Cause == Fire:
		return watch{}
	case a.Cause == Anomaly:
		return watch{Anomalous: true, Peak: a.PeakScore}
	}
	return watch{Blind: a.Cause, Peak: a.PeakScore}
}

// dismiss forgets why an alarm stood, when an operator clears it.
func (w *watch) dismiss() {
	w.Excused, w.Blind, w.Anomalous, w.Against, w.Peak = w.Blind != "", "", false, 0, 0
}

func (w *watch) patience(rules rules) time.Duration {
	const least, windows = 30 * time.Second, 3
	if rules.silentAfter > 0 {
		return rules.silentAfter
	}
	return max(least, windows*max(w.Spans[0], w.Spans[1]))
}

func (r *record) weigh(f Finding, rules rules, now time.Time) {
	w, wasAnomalous := &r.Watch, r.Watch.Anomalous
	at, isNew := now, f.Stamp.Epoch != w.Last.Epoch || f.Stamp.Seq > w.Last.Seq || w.Heard.IsZero()
	if isNew {
		w.take(f, rules, now)
		at = f.WindowEnd
	}
	if patience := w.patience(rules); now.Sub(w.Judged) > patience && !w.Excused {
		if w.Blind, w.Sighted, w.Against = Unknown, 0, 0; now.Sub(w.Heard) > patience {
			w.Blind = Silence
		}
	}
	// An anomaly is an incident of its own, or it would hide behind an acknowledged silence.
	if w.Anomalous && !wasAnomalous {
		if w.Blind = ""; r.Alarm.stands() {
			r.clear(at)
		}
	}

	cause, reason := w.Blind, f.Reason
	if cause == "" && w.Anomalous {
		cause = Anomaly
	}
	if cause != Unknown {
		reason = nil
	}
	switch a := &r.Alarm; {
	case !a.stands() && cause != "":
		r.raise(Alarm{Source: f.Machine, Cause: cause, Reason: reason, RaisedAt: at.UTC(), PeakScore: w.Peak})
	case !a.stands():
	case cause == "":
		a.PeakScore, w.Peak = max(a.PeakScore, w.Peak), 0
		r.clear(at)
	case cause != a.Cause:
		a.Cause, a.Reason, a.PeakScore = cause, reason, max(a.PeakScore, w.Peak)
		r.announce(EventChanged)
	}
	if isNew {
		r.escalate(f, rules, now)
	}
}

// take counts a new window. An unknown verdict says neither that the machine is well nor that it is not.
func (w *watch) take(f Finding, rules rules, now time.Time) {
	if w.Heard.IsZero() || now.Sub(w.Heard) > w.patience(rules) {
		w.Judged = now // a model needs some windows after a gap
	}
	if w.Last, w.Heard = f.Stamp, now; f.WindowStart != nil {
		w.Spans = [2]time.Duration{f.WindowEnd.Sub(*f.WindowStart), w.Spans[0]}
	}
	if f.Verdict == unknown {
		w.Sighted = 0
		return
	}
	w.Judged, w.Excused = now, false
	if w.Sighted = min(w.Sighted+1, rules.clearAfter); w.Sighted == rules.clearAfter {
		w.Blind = ""
	}

	found := f.Verdict == anomalous
	if !found && !w.Anomalous {
		w.Peak = 0
	} else if f.Score != nil {
		w.Peak = max(w.Peak, *f.Score)
	}
	if w.Against++; found == w.Anomalous {
		w.Against = 0
	}
	if found && w.Against >= rules.raiseAfter || !found && w.Against >= rules.clearAfter {
		w.Anomalous, w.Against = found, 0
	}
}
