package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/pipit-fn/pipit/internal/backoff"
	"github.com/pipit-fn/pipit/internal/uaclient"
	"github.com/pipit-fn/pipit/runtime/host/trace"
)

const (
	// grace is how long the command in flight may still take once a stop waits behind it, or the gateway is stopping.
	grace = time.Second
	// redialAfter is short, as a command may be waiting for the machine.
	redialAfter = 100 * time.Millisecond
	// maxOutputBytes keeps a method's outputs from filling the journal.
	maxOutputBytes = 2048
)

// serve sends the machine's commands one at a time until ctx ends. Between them it keeps
// a session ready, so that a command need not wait for a login, and a fault is known early.
func (m *machine) serve(ctx context.Context) {
	l := &link{machine: m}
	defer l.close()
	for ctx.Err() == nil {
		j := m.next(l.failure)
		if j == nil {
			l.tend(ctx)
			select {
			case <-m.queued:
			case <-time.After(checkEvery):
			case <-ctx.Done():
			}
		} else if !m.attempt(ctx, l, j) {
			backoff.Sleep(ctx, redialAfter)
		}
	}
}

// next ends the jobs that are overdue, and returns the first of the others.
func (m *machine) next(unreachable error) *job {
	why := "the commands before it took too long"
	if unreachable != nil {
		why = "the machine could not be reached: " + unreachable.Error()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	now := m.now() // which watches the clock even while no command comes
	for _, j := range m.queue {
		if j.spec.Stops && now.Sub(j.IssuedAt) >= j.deadline.Sub(now) { // lest it expire while older ones move the machine
			m.supersedeOlder(j)
		}
	}
	for _, j := range slices.Clone(m.queue) {
		if outcome, over := m.overdue(j, why); over {
			m.finish(j, outcome)
		}
	}
	if len(m.queue) == 0 {
		return nil
	}
	return m.queue[0]
}

// attempt returns false if the job has certainly not run, and still waits.
func (m *machine) attempt(ctx context.Context, l *link, j *job) (finished bool) {
	// It waits for its time of issue, so that all that has run was issued before the next start, should the journal be lost.
	if early := -m.since(j.IssuedAt); early > 0 && !backoff.Sleep(ctx, min(early, maxAhead)) || !l.check(ctx) {
		return false
	}
	if err := l.prepare(ctx, j.spec); err != nil {
		if !l.ping(ctx) { // it was the connection, not the server's word
			return false
		}
		m.end(j, Outcome{Status: Failed, Cause: err.Error()})
		return true
	}
	m.end(j, m.send(ctx, l, j))
	return true
}

// send is called once for a job, whatever comes of it.
func (m *machine) send(ctx context.Context, l *link, j *job) Outcome {
	hurried, hurry := context.WithCancel(ctx)
	defer hurry()
	until, instead := m.intend(j, hurry)
	if instead != nil {
		return *instead
	}
	ctx, stopWaiting := backoff.Linger(hurried, grace)
	defer stopWaiting()
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	span := m.tracer.Start(j.span.Context, trace.Client, "send", "to the machine")
	outputs, err := l.send(ctx, j)
	span.End(err)
	switch {
	case err == nil:
		return done(outputs)
	case errors.Is(err, uaclient.ErrRefused):
		return Outcome{Status: Failed, Cause: err.Error()}
	}
	l.close() // so that it cannot arrive after the next one
	return Outcome{Status: Unknown, Cause: "the machine did not confirm the command, which may have run: " + err.Error()}
}

func (m *machine) since(t time.Time) time.Duration {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.now().Sub(t)
}

// intend stores that the job is about to be sent. It returns the deadline by the monotonic clock, or else the job's outcome.
func (m *machine) intend(j *job, hurry context.CancelFunc) (until time.Time, instead *Outcome) {
	m.logger.Info("about to send a command", "command", j.Name, "id", j.ID, "from", j.Entity, "values", fmt.Sprintf("%s", j.values), j.span.Attr())
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.hurry = hurry; slices.ContainsFunc(m.queue[1:], func(next *job) bool { return next.spec.Stops }) {
		hurry()
	}
	j.Sent = true
	m.supersedeOlder(j)
	if err := m.store(j.entry); err != nil {
		return until, new(refusal("the gateway cannot write its journal, so it could not keep the command from running twice: %v", err))
	}
	until = time.Now().Add(j.deadline.Sub(m.now()))
	if outcome, over := m.overdue(j, "the machine's server or the gateway's disk was slow"); over {
		return until, &outcome
	}
	return until, nil
}

func (m *machine) end(j *job, o Outcome) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.finish(j, o)
}

// finish is called with m.mu held.
func (m *machine) finish(j *job, o Outcome) {
	m.queue, m.hurry = slices.DeleteFunc(m.queue, func(other *job) bool { return other == j }), nil
	m.supersedeOlder(j)
	m.conclude(j.entry, o)
	_ = m.store(j.entry)
}

func done(outputs []json.RawMessage) Outcome {
	o, size := Outcome{Status: Done}, 0
	for _, output := range outputs {
		o.Outputs, size = append(o.Outputs, toText(output)), size+len(output)
	}
	if size > maxOutputBytes {
		o.Outputs, o.Cause = nil, fmt.Sprintf("its outputs are left out, as they have %d bytes and the limit is %d", size, maxOutputBytes)
	}
	return o
}
