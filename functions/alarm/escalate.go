package alarm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/runtime/faas"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

// step is a command, with its values, that is due after so many anomalous windows.
type step struct {
	command string
	after   int
}

// parseSteps reads a setting such as "speed 1.2 after 10, halt after 20".
func parseSteps(text string) (steps []step, _ error) {
	if text == "" || text == "never" {
		return nil, nil
	}
	for item := range strings.SplitSeq(text, ",") {
		words, s := strings.Fields(item), step{}
		if n := len(words) - 2; n > 0 && words[n] == "after" {
			s.command = strings.Join(words[:n], " ")
			s.after, _ = strconv.Atoi(words[n+1]) // 0 is refused below
		}
		if s.after < 1 || slices.Index(words, "after") != len(words)-2 { // as when a comma is missing
			return nil, fmt.Errorf("escalate has %q; write it like: slow after 10, halt after 20", strings.TrimSpace(item))
		}
		if _, err := s.issue("urn:machine", "trial", time.Now(), time.Second).Entity(Name); err != nil {
			return nil, fmt.Errorf("escalate has %q, which is no command: %w", s.command, err)
		}
		if slices.ContainsFunc(steps, func(earlier step) bool { return earlier.after >= s.after || earlier.command == s.command }) {
			return nil, fmt.Errorf("escalate has %q; each step needs a command of its own, and more windows than the one before", strings.TrimSpace(item))
		}
		steps = append(steps, s)
	}
	return steps, nil
}

func (s step) issue(machine, id string, at time.Time, within time.Duration) ngsild.Command {
	words := strings.Fields(s.command)
	return ngsild.Command{Machine: machine, Name: words[0], Arguments: words[1:], ID: id, IssuedAt: at.UTC(), Deadline: at.Add(within).UTC()}
}

// escalation follows an anomaly until the machine is seen to be well. It outlasts an operator's
// clearing of the alarm, as a halted machine looks anomalous, and a second slow could start it.
type escalation struct {
	// Windows counts the anomalous ones that were not stale, and Counted is when the last of them came.
	Windows int       `json:"windows,omitempty"`
	Counted time.Time `json:"counted,omitzero"`
	// Normal counts the normal ones in a row, since the last command.
	Normal int `json:"normal,omitempty"`
	// Last is the command of the latest step taken.
	Last string `json:"last,omitempty"`
	// Unsent are the commands that the broker is not known to have.
	Unsent []ngsild.Command `json:"unsent,omitempty"`
}

// next returns false after the last step, and after one that the settings no longer have.
func (e escalation) next(steps []step) (step, bool) {
	i := slices.IndexFunc(steps, func(s step) bool { return s.command == e.Last })
	if i+1 == len(steps) || i < 0 && e.Last != "" {
		return step{}, false
	}
	return steps[i+1], true
}

// escalate counts a new window, which the alarm has been brought up to date with.
func (r *record) escalate(f Finding, rules rules, now time.Time) {
	e, a := &r.Escalation, &r.Alarm
	if f.Verdict == normal {
		if !r.Watch.Anomalous {
			e.Windows = 0
		}
		if e.Last != "" {
			e.Normal++
		}
		if e.Normal >= rules.clearAfter {
			e.Last, e.Normal = "", 0
		}
	}
	if f.Verdict != anomalous {
		return
	}
	e.Normal = 0
	next, ok := e.next(rules.steps)
	if !ok {
		return
	}
	raised := a.stands() && a.Cause == Anomaly
	// The other half is for the command's way to the machine. A clock that is ahead would hide a window's age.
	if age := now.Sub(f.WindowEnd); age.Abs() > rules.commandWithin/2 {
		if raised && a.Withheld == nil {
			r.withhold("a window's age is %s by the function's clock, so it is replayed or a clock is wrong", age.Round(time.Second/10))
		}
		return
	}
	if now.Sub(e.Counted) > r.Watch.patience(rules) {
		e.Windows = 0
	}
	if e.Windows, e.Counted = e.Windows+1, now; !raised || e.Windows < next.after {
		return
	}
	e.Last, a.Command, a.Withheld, a.PeakScore = next.command, &next.command, nil, max(a.PeakScore, r.Watch.Peak)
	r.announce(EventEscalated)
	at := f.WindowEnd
	if now.Before(at) {
		at = now
	}
	e.Unsent = append(e.Unsent, next.issue(a.Source, fmt.Sprintf("%s-%d", r.Stamp.Epoch, r.Stamp.Seq), at, rules.commandWithin))
}

// join puts new commands in the trace of the call that decided on them, even if a later one sends them.
func (e *escalation) join(traceparent string) {
	for i, c := range e.Unsent {
		e.Unsent[i].Traceparent = cmp.Or(c.Traceparent, traceparent)
	}
}

// withhold tells people that the machine may not be stopped for them.
func (r *record) withhold(format string, args ...any) {
	r.Alarm.Withheld = new(fmt.Sprintf(format, args...))
	r.announce(EventWithheld)
}

// dropExpired gives up the commands that the broker did not take in time.
func (r *record) dropExpired(now time.Time) {
	r.Escalation.Unsent = slices.DeleteFunc(r.Escalation.Unsent, func(c ngsild.Command) bool {
		expired := !now.Before(c.Deadline)
		if expired {
			r.withhold("the broker did not confirm the command %s before its deadline", c.Name)
		}
		return expired
	})
}

// issue hands the stored commands to the broker. A repeat has the same ids and deadlines.
func issue(ctx context.Context, r record) error {
	var sent []string
	var errs []error
	for _, c := range r.Escalation.Unsent {
		e, err := c.Entity(Name)
		if err == nil {
			err = faas.Broker(ctx).Replace(ctx, e)
		}
		if err == nil {
			sent = append(sent, c.ID)
		} else { // which must not hold up a halt that follows
			errs = append(errs, fmt.Errorf("issuing the command %s: %w", c.Name, err))
		}
	}
	if len(sent) > 0 {
		_, err := faas.Update(ctx, r.Alarm.ID, func(r *record) error {
			r.Escalation.Unsent = slices.DeleteFunc(r.Escalation.Unsent, func(c ngsild.Command) bool { return slices.Contains(sent, c.ID) })
			return nil
		})
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}
