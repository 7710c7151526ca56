package command

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/pipit-fn/pipit/internal/uaclient"
)

const (
	checkEvery = time.Second
	// A PLC can take seconds over an encrypted login, but answers a read at once.
	dialTimeout, answerTimeout = 5 * time.Second, 2 * time.Second
)

// link is a machine's session for commands. Only the sender uses it.
type link struct {
	*machine
	session *uaclient.Session // or nil
	// prepared is set once the session has found every command's nodes.
	prepared bool
	// failure is why there is no session.
	failure error
}

// tend keeps the session ready while no command waits, and tells of what would stand in one's way.
func (l *link) tend(ctx context.Context) {
	if !l.check(ctx) || l.prepared {
		return
	}
	for _, spec := range l.Commands {
		if err := l.prepare(ctx, spec); err != nil {
			l.note(ctx, fmt.Errorf("the command %s would fail: %w", spec.Name, err))
			return
		}
	}
	l.prepared = true
	l.note(ctx, nil)
}

// check makes sure of a session that has just answered. A command that went into a
// connection that was dead already would end as unknown, when it could have waited.
func (l *link) check(ctx context.Context) bool {
	if l.session != nil && l.ping(ctx) {
		return true
	}
	dialing, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	l.session, l.failure = uaclient.Dial(dialing, l.Server)
	l.note(ctx, l.failure)
	return l.failure == nil
}

func (l *link) ping(ctx context.Context) bool {
	asking, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if l.failure = l.session.Ping(asking); l.failure != nil {
		l.close()
		l.note(ctx, l.failure)
	}
	return l.failure == nil
}

func (l *link) prepare(ctx context.Context, s Spec) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	if s.Node != "" {
		return l.session.Prepare(ctx, s.Node)
	}
	return l.session.PrepareCall(ctx, s.Object, s.Method)
}

func (l *link) send(ctx context.Context, j *job) ([]json.RawMessage, error) {
	if j.spec.Node != "" {
		return nil, l.session.Write(ctx, j.spec.Node, j.values[0])
	}
	return l.session.Call(ctx, j.spec.Object, j.spec.Method, j.values)
}

func (l *link) close() {
	if l.session != nil {
		l.session.Close()
	}
	l.session, l.prepared = nil, false
}

// note puts the link's state in the status, and logs a change for the worse.
func (l *link) note(ctx context.Context, problem error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	before := l.status
	if l.status.Connected, l.status.Problem = l.session != nil, ""; problem == nil {
		return
	}
	if l.status.Problem = problem.Error(); ctx.Err() == nil && (before.Problem == "" || before.Connected != l.status.Connected) {
		l.logger.Warn("the machine is not ready for commands", "error", problem)
	}
}
