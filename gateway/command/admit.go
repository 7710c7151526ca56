package command

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pipit-fn/pipit/internal/query"
	"github.com/pipit-fn/pipit/runtime/host/trace"
	"github.com/pipit-fn/pipit/runtime/ngsild"
)

const (
	// maxAhead is how far an issuer's clock may be ahead of the gateway's.
	maxAhead = 2 * time.Second
	// maxWaiting bounds a machine's queue. Commands that stop it have as many places more.
	maxWaiting = 32
)

// arrival is a command as it was read from the broker.
type arrival struct {
	ngsild.Command
	key       key
	malformed error
}

// job is a command that is to be sent.
type job struct {
	*entry
	spec     Spec
	values   []json.RawMessage
	deadline time.Time
}

// rank is the time before which other commands are superseded by this one. A stop wins a tie.
func (s Spec) rank(issuedAt time.Time) time.Time {
	if s.Stops {
		return issuedAt.Add(1)
	}
	return issuedAt
}

func (m *machine) spec(name string) (Spec, bool) {
	i := slices.IndexFunc(m.Commands, func(s Spec) bool { return s.Name == name })
	if i < 0 {
		return Spec{}, false
	}
	return m.Commands[i], true
}

// admit queues the new commands in the order of their issue, or gives them their outcome at once.
func (m *machine) admit(arrivals []arrival) {
	slices.SortStableFunc(arrivals, func(a, b arrival) int {
		first, _ := m.spec(a.Name)
		second, _ := m.spec(b.Name)
		return first.rank(a.IssuedAt).Compare(second.rank(b.IssuedAt))
	})
	m.mu.Lock()
	defer m.mu.Unlock()
	var ended []*entry
	for _, a := range arrivals {
		if m.journal.byKey[a.key] != nil {
			continue
		}
		e := &entry{key: a.key, IssuedAt: a.IssuedAt, Traceparent: trace.Parse(a.Traceparent).String()}
		m.beginSpan(e)
		m.journal.add(e)
		j, outcome := m.judge(a, e)
		if j == nil {
			m.conclude(e, outcome)
			ended = append(ended, e)
			continue
		}
		m.queue = append(m.queue, j)
		m.queued.raise()
		if j.spec.Stops && m.hurry != nil {
			m.hurry()
		}
	}
	if len(ended) > 0 {
		_ = m.store(ended...)
	}
}

// judge returns the job to queue, or else the command's outcome.
func (m *machine) judge(a arrival, e *entry) (*job, Outcome) {
	spec, listed := m.spec(a.Name)
	values, badValue := spec.values(a.Arguments)
	switch ahead := a.IssuedAt.Sub(m.now()); {
	case a.malformed != nil:
		return nil, refusal("%v", a.malformed)
	case !a.IssuedAt.After(m.journal.Floor):
		return nil, Outcome{Status: Unknown, Cause: fmt.Sprintf(
			"the gateway's journal goes back only to %s, so it cannot tell whether this older command has run, and does not send it", stamp(m.journal.Floor))}
	case !listed:
		return nil, refusal("the machine has no command %.64q; it has %s", a.Name, m.names())
	case badValue != nil:
		return nil, refusal("%v", badValue)
	case ahead > maxAhead:
		return nil, refusal("it was issued %s in the future; set the clocks of the gateway, the issuer and the machine", ahead.Round(time.Millisecond))
	}

	j := &job{e, spec, values, a.IssuedAt.Add(min(a.Deadline.Sub(a.IssuedAt), spec.life()))}
	outcome, over := m.overdue(j, "it reached the gateway too late; if it was not delayed, set the clocks of the gateway, the issuer and the machine")
	switch {
	case over:
		m.supersedeOlder(j)
		return nil, outcome
	case !spec.Stops && slices.ContainsFunc(m.queue, func(w *job) bool { return j.IssuedAt.Before(w.spec.rank(w.IssuedAt)) }):
		return nil, superseded
	case len(m.queue) >= maxWaiting && !spec.Stops, len(m.queue) >= 2*maxWaiting:
		return nil, refusal("%d commands are waiting for the machine already", len(m.queue))
	}
	return j, Outcome{}
}

var superseded = refusal("a command that was issued later has superseded it")

// supersedeOlder is called even for a command that has not run: after a halt that
// expired, a start from before it is still not wanted.
func (m *machine) supersedeOlder(j *job) {
	m.journal.Newest = later(m.journal.Newest, j.spec.rank(j.IssuedAt))
}

// overdue returns the outcome of a job that may no longer be sent.
func (m *machine) overdue(j *job, why string) (_ Outcome, over bool) {
	switch late := m.now().Sub(j.deadline); {
	case late >= 0:
		return Outcome{Status: Expired, Cause: fmt.Sprintf("its deadline was %s ago: %s", late.Round(time.Millisecond), why)}, true
	case !j.IssuedAt.After(m.clock.fellFrom):
		return refusal("the gateway's clock has been set back from %s, so it cannot tell the age of a command that was issued before then", stamp(m.clock.fellFrom)), true
	case j.IssuedAt.Before(m.journal.Newest) && !j.spec.Stops:
		return superseded, true
	}
	return Outcome{}, false
}

func (m *machine) names() string {
	names := make([]string, len(m.Commands))
	for i, s := range m.Commands {
		names[i] = s.Name
	}
	return strings.Join(names, ", ")
}

func refusal(format string, args ...any) Outcome {
	return Outcome{Status: Refused, Cause: fmt.Sprintf(format, args...)}
}

func stamp(t time.Time) string { return t.UTC().Format(query.TimeLayout) }

// arrivals returns an entity's commands. A malformed one without an id gets one, so that it is refused once.
func arrivals(e ngsild.Entity) (all []arrival) {
	const longest = 1024 // of what is remembered, and more than any listed command needs
	for c, err := range e.Commands() {
		if len(e.ID) <= longest && len(c.Name) <= longest {
			all = append(all, arrival{c, key{e.ID, c.Name, cmp.Or(c.ID, "?")}, err})
		}
	}
	return all
}
